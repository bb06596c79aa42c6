"""Looking host names up without blocking the event loop."""

import asyncio
import socket
from typing import Any

from cachetools import TTLCache

AddressInfo = tuple[Any, ...]
"""One entry of `socket.getaddrinfo`."""

_CACHE_SIZE, _CACHE_SECONDS = 10_000, 30


class Resolver:
    def __init__(self) -> None:
        self._cache: TTLCache[tuple[str, int], list[AddressInfo]] = TTLCache(_CACHE_SIZE, _CACHE_SECONDS)

    async def resolve(self, host: str, port: int) -> list[AddressInfo]:
        """Raises `OSError` or `UnicodeError` if the name leads nowhere."""
        if (addresses := self._cache.get((host, port))) is None:
            try:  # An address needs no trip to the resolver's thread.
                addresses = list(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST))
            except socket.gaierror:
                addresses = list(await asyncio.to_thread(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM))
            self._cache[host, port] = addresses
        return addresses
