"""Connecting to the very addresses that were checked. A second look-up could give others."""

import asyncio
from contextvars import ContextVar
from typing import Any

AddressInfo = tuple[Any, ...]

_pinned: ContextVar[tuple[str, list[AddressInfo]] | None] = ContextVar("pinned", default=None)


def pin_addresses(host: str, addresses: list[AddressInfo]) -> None:
    """Answer this task's next look-up of `host` with `addresses`, as `getaddrinfo` gave them.

    mitmproxy opens the connection in the task that ran the `server_connect` hook.
    """
    _pinned.set((host, addresses))
    loop = asyncio.get_running_loop()
    if "getaddrinfo" in vars(loop):
        return
    stock = loop.getaddrinfo

    async def getaddrinfo(host: str, *args: Any, **options: Any) -> Any:
        pinned = _pinned.get()
        if pinned and pinned[0] == host:
            _pinned.set(None)
            return pinned[1]
        return await stock(host, *args, **options)

    vars(loop)["getaddrinfo"] = getaddrinfo
