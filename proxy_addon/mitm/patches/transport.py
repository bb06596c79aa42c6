"""Pausing a socket, measuring what waits to be sent on it, and timers that can fire early."""

import asyncio
from collections.abc import Sized
from dataclasses import dataclass
from typing import Any, cast

from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.server import ConnectionHandler

# With an HTTP/1 origin, each HTTP/2 request takes a connection. At mitmproxy's five, five event streams stall a site.
_CONNECTIONS_PER_ORIGIN = 32
# How much of a stream may wait for an HTTP/2 window before its sender is paused.
_BACKLOG = 1 << 20
_MAX_CHUNKS = 256

_stock_handle_connection = ConnectionHandler.handle_connection
_stock_wakeup = ConnectionHandler.wakeup


class TransportState:
    """Our state for one connection. Reading goes through it, so that it can be paused."""

    def __init__(self) -> None:
        self.reader: Any = None
        self.writer: Any = None
        self.h2_buffers: dict[int, Any] = {}
        """HTTP/2 only: for each stream, the data that waits for the peer to grant a window."""
        self.h2_stream_ids: dict[int, int] | None = None
        """HTTP/2 origins only: this connection's number for each of the client's streams that it has opened."""
        self.unparsed: Sized = b""
        """HTTP/1 only: what has been received and not yet passed on."""
        self.open_streams: set[int] = set()
        """Clients only: the streams whose exchange has not ended."""
        self.read_size: int | None = None
        """If set, it replaces mitmproxy's."""
        self.is_worth_redialling = False
        """Origins only: the handshake failed for a reason that has since been put right."""
        self.has_timed_out = False
        self._deadline: asyncio.TimerHandle | None = None
        self._resumed: asyncio.Event | None = None

    def set_deadline(self, seconds: float) -> None:
        """Close the connection then, unless the deadline has been cleared."""
        self._deadline = asyncio.get_running_loop().call_later(seconds, self.time_out)

    def clear_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def time_out(self) -> None:
        self.has_timed_out = True
        if isinstance(self.writer, asyncio.StreamWriter):
            self.writer.transport.abort()

    async def read(self, size: int) -> bytes:
        while self._resumed:
            await self._resumed.wait()
        return cast(bytes, await self.reader.read(self.read_size or size))

    def set_paused(self, paused: bool) -> None:
        if paused:
            self._resumed = self._resumed or asyncio.Event()
        elif self._resumed:
            self._resumed.set()
            self._resumed = None

    def is_backed_up(self, stream_id: int) -> bool:
        """Whether the sender of a stream should wait. For HTTP/1, mitmproxy sees to that by draining the socket."""
        if self.h2_stream_ids is not None:
            if stream_id not in self.h2_stream_ids:
                return True  # queued behind the origin's limit on streams
            stream_id = self.h2_stream_ids[stream_id]
        chunks = self.h2_buffers.get(stream_id)
        return chunks is not None and (len(chunks) > _MAX_CHUNKS or _size(chunks) > _BACKLOG)

    def unsent(self) -> int:
        if self.writer is None:
            return 0
        in_socket = (
            self.writer.transport.get_write_buffer_size() if isinstance(self.writer, asyncio.StreamWriter) else 0
        )
        return in_socket + sum(map(_size, self.h2_buffers.values()))


def _size(chunks: Any) -> int:
    return sum(len(chunk.data) for chunk in chunks)


def transport_of(connection: Connection) -> TransportState:
    attributes = vars(connection)
    if "lexgate_link" not in attributes:
        attributes["lexgate_link"] = TransportState()
    return cast(TransportState, attributes["lexgate_link"])


@dataclass
class _PausableReader:
    """Stands in for a reader, and runs the read loop itself: mitmproxy's keeps its last piece alive while idle."""

    handler: ConnectionHandler
    connection: Connection
    state: TransportState

    async def read(self, size: int) -> bytes:
        while data := await self.state.read(size):
            await self.handler.server_event(events.DataReceived(self.connection, data))
            del data
            await self.handler.drain_writers()
        return b""


async def handle_connection(self: ConnectionHandler, connection: Connection) -> None:
    transport, state = self.transports[connection], transport_of(connection)
    state.reader, state.writer = transport.reader, transport.writer
    transport.reader = cast(asyncio.StreamReader, _PausableReader(self, connection, state))
    self.max_conns.default_factory = lambda: asyncio.Semaphore(_CONNECTIONS_PER_ORIGIN)
    try:
        await _stock_handle_connection(self, connection)
    finally:
        state.reader = state.writer = None


class EarlyWakeup(commands.RequestWakeup):
    """A wakeup that anyone can bring forward. Until it comes, mitmproxy keeps the stream that asked for it alive."""

    def __init__(self, delay: float) -> None:
        super().__init__(delay)
        self.due = asyncio.Event()

    def wake_now(self) -> None:
        self.due.set()


async def wakeup(self: ConnectionHandler, request: commands.RequestWakeup) -> None:
    if isinstance(request, EarlyWakeup):
        timer = asyncio.get_running_loop().call_later(request.delay, request.wake_now)
        try:
            await request.due.wait()
        finally:
            timer.cancel()
        self.wakeup_timer.discard(cast("asyncio.Task[None]", asyncio.current_task()))
        await self.server_event(events.Wakeup(request))
    else:
        await _stock_wakeup(self, request)
