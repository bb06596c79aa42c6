"""Connecting to the very addresses that were checked, trying the next when one is slow, and giving up in time."""

import asyncio
import time
from contextvars import ContextVar
from typing import Any

import aiohappyeyeballs
from mitmproxy.proxy import commands
from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches.origin_errors import TIMED_OUT
from proxy_addon.net.resolver import AddressInfo

_CONNECT_SECONDS = 15
# As RFC 8305, Happy Eyeballs, recommends.
_NEXT_ADDRESS_SECONDS = 0.25
# `origin_pool` decides how many connections an origin gets. This is above the 100 streams that a client may have open.
_CONNECTIONS_PER_ORIGIN = 200

_pinned: ContextVar[tuple[str, list[AddressInfo]] | None] = ContextVar("pinned", default=None)
_stock_dial = asyncio.open_connection
_stock_open_connection = ConnectionHandler.open_connection


def pin_addresses(host: str, addresses: list[AddressInfo]) -> None:
    """Have this task's next connection to `host` go to one of `addresses`. A second look-up could give others.

    mitmproxy opens the connection in the task that ran the `server_connect` hook.
    """
    _pinned.set((host, addresses))


async def dial(host: str | None = None, *args: Any, **options: Any) -> Any:
    pinned = _pinned.get()
    if not (pinned and pinned[0] == host):
        return await _stock_dial(host, *args, **options)
    _pinned.set(None)
    addresses: list[Any] = pinned[1]
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            sock = await aiohappyeyeballs.start_connection(
                addresses,
                local_addr_infos=aiohappyeyeballs.addr_to_addr_infos(options.get("local_addr")),
                happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS,
            )
    except TimeoutError as error:
        raise TimeoutError(TIMED_OUT) from error
    return await _stock_dial(sock=sock)


async def open_connection(self: ConnectionHandler, command: commands.OpenConnection) -> None:
    """mitmproxy keeps a failed connection on its books, and leaves one open if its client goes at a bad moment."""
    self.max_conns.default_factory = lambda: asyncio.Semaphore(_CONNECTIONS_PER_ORIGIN)
    try:
        if self.client.timestamp_end is None:
            await _stock_open_connection(self, command)
    finally:
        command.connection.timestamp_end = command.connection.timestamp_end or time.time()
        if (left_over := self.transports.pop(command.connection, None)) and left_over.writer:
            left_over.writer.close()
