"""Reading a socket only while its data has somewhere to go, and closing it however its task ends."""

import asyncio
import os
import socket
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from mitmproxy.connection import Connection
from mitmproxy.proxy import events
from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches.transport import TransportState, transport_of

# A quiet connection may stay open for ever, so TCP's own probes must find a peer that has vanished: in two minutes.
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}
# Probes go only while nothing is in flight. This gives up on an origin that has stopped acknowledging just as soon.
_ORIGIN_KEEPALIVE = _KEEPALIVE | {"TCP_USER_TIMEOUT": 120_000}
# How long a closed connection's peer has to take what is left for it.
_LINGER_SECONDS = 600
_LAST_READ_BYTES = 256 << 10
# A whole TLS record, which only a body fills.
_BULK_BYTES = 16 << 10

_stock_handle_connection = ConnectionHandler.handle_connection


@dataclass
class Reader:
    """Stands in for a reader, and runs the loop itself.

    mitmproxy's keeps its last piece alive while idle. It also waits for every writer of the client after each read, so
    one stalled upload stops all of an HTTP/2 client's streams.
    """

    handler: ConnectionHandler
    connection: Connection
    state: TransportState

    async def read(self, _: int) -> bytes:
        while data := await self.next_piece():
            await self.pass_on(data)
            del data
            await self.wait_for_receivers()
        return b""

    async def next_piece(self) -> bytes:
        state = self.state
        if state.is_paused:
            self._stop_prefetching()
            await state.resumed()
        if state.socket:
            state.socket.resume_reading()
        return cast(bytes, await state.reader.read(state.max_read_size))

    async def pass_on(self, data: bytes) -> None:
        state = self.state
        state.was_read_full = len(data) >= state.read_size
        if state.was_read_full or state.h2:
            state.expect_bulk(len(data) >= _BULK_BYTES)
        await self.handler.server_event(events.DataReceived(self.connection, data))
        state.notify()

    def receivers_behind(self) -> list[Connection]:
        """An HTTP/2 client's streams are paced one by one, in `backpressure`."""
        client = self.handler.client
        if self.connection is client:
            receivers = [client] if client.alpn == b"h2" else list(self.handler.transports)
        else:
            receivers = [] if client.alpn == b"h2" else [client]
        return [receiver for receiver in receivers if transport_of(receiver).needs_draining]

    async def wait_for_receivers(self) -> None:
        for receiver in self.receivers_behind():
            if (io := self.handler.transports.get(receiver)) and io.writer:
                transport_of(receiver).watch()
                self._stop_prefetching()
                try:
                    await io.writer.drain()
                except OSError as error:
                    if io.handler and receiver is self.handler.client:  # An origin may have answered before it hung up.
                        io.handler.cancel(f"Error sending data: {error}")

    def _stop_prefetching(self) -> None:
        if self.state.socket:
            self.state.socket.pause_reading()
        self.state.expect_bulk(False)
        self.state.watch()


async def handle_connection(self: ConnectionHandler, connection: Connection) -> None:
    io, state = self.transports[connection], transport_of(connection)
    state.reader = io.reader
    if isinstance(io.writer, asyncio.StreamWriter):  # In stock mitmdump it may be UDP or WireGuard.
        state.writer, state.socket = io.writer, cast(asyncio.Transport, io.writer.transport)
        state.expect_bulk(False)
        if connection is not self.client:
            _read_past_reset(state, state.socket)
        _keep_alive(
            state.socket.get_extra_info("socket"), _KEEPALIVE if connection is self.client else _ORIGIN_KEEPALIVE
        )
    io.reader = cast(asyncio.StreamReader, Reader(self, connection, state))
    try:
        await _stock_handle_connection(self, connection)
    finally:
        # mitmproxy skips its own closing if the task is cancelled twice.
        self.transports.pop(connection, None)
        _close(state, may_linger=connection is self.client or transport_of(self.client).is_relay)


def _read_past_reset(state: TransportState, transport: asyncio.Transport) -> None:
    """An origin may answer and hang up in the middle of an upload. asyncio would drop the answer at the next write."""
    protocol = transport.get_protocol()
    stock = protocol.connection_lost

    def connection_lost(error: Exception | None) -> None:
        if error:
            state.was_reset = True
            with suppress(OSError):
                if rest := os.read(transport.get_extra_info("socket").fileno(), _LAST_READ_BYTES):
                    state.reader.feed_data(rest)
        stock(None)

    vars(protocol)["connection_lost"] = connection_lost


def _keep_alive(sock: Any, options: dict[str, int]) -> None:
    with suppress(OSError):  # It has closed already.
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in options.items():
            if hasattr(socket, name):
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _close(state: TransportState, *, may_linger: bool) -> None:
    """asyncio keeps a closed socket open until all that was written to it has gone."""
    if state.h2:
        state.h2.discard_unsent()
        state.h2 = None
    state.clear_deadline()
    if state.socket:
        state.socket.close()
        if state.unsent() and may_linger:
            state.set_deadline(_LINGER_SECONDS)
            state.watch()
        elif state.unsent():
            state.cut()
    state.notify()
