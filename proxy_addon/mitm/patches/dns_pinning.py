"""Connecting to the very addresses that were checked. A second look-up could give others."""

import asyncio
from contextvars import ContextVar
from typing import Any

from proxy_addon.net.resolver import AddressInfo

_pinned: ContextVar[tuple[str, list[AddressInfo]] | None] = ContextVar("pinned", default=None)
_stock_getaddrinfo = asyncio.BaseEventLoop.getaddrinfo


def pin_addresses(host: str, addresses: list[AddressInfo]) -> None:
    """Answer this task's next look-up of `host` with `addresses`.

    mitmproxy opens the connection in the task that ran the `server_connect` hook.
    """
    _pinned.set((host, addresses))


async def getaddrinfo(loop: asyncio.BaseEventLoop, host: str, *args: Any, **options: Any) -> Any:
    pinned = _pinned.get()
    if pinned and pinned[0] == host:
        _pinned.set(None)
        return pinned[1]
    return await _stock_getaddrinfo(loop, host, *args, **options)
