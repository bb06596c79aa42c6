"""Looking host names up without blocking the event loop."""

import socket
from typing import Any

from proxy_addon.net.blocking_calls import BlockingCalls

AddressInfo = tuple[Any, ...]
"""One entry of `socket.getaddrinfo`."""

# The system's resolver turns to its second server after five seconds, and to its third after ten.
_TIMEOUT_SECONDS = 12


class Resolver:
    def __init__(self) -> None:
        self._names = BlockingCalls[list[AddressInfo]](
            timeout=_TIMEOUT_SECONDS, max_running=1000, cache_size=10_000, cache_seconds=30
        )

    async def resolve(self, host: str, port: int) -> list[AddressInfo]:
        """Raises `OSError` or `UnicodeError` if the name leads nowhere."""
        try:  # An address needs no thread.
            return list(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST))
        except socket.gaierror:
            pass
        found = await self._names.call(host, lambda: [*socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)])
        return [(*entry[:4], (entry[4][0], port, *entry[4][2:])) for entry in found]  # It may be another port's.
