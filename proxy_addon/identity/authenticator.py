"""Checking a Proxy-Authorization header against the proxy users' hashed passwords."""

import asyncio
import base64
import hashlib
from collections.abc import Mapping

from cachetools import LRUCache
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from proxy_addon.identity.passwords import verify_password
from proxy_addon.net.addresses import Address

_FAILURES = RateLimitItemPerMinute(10)
_CACHE_SIZE = 50_000


class CachingAuthenticator:
    """A hash is slow by design, so each outcome is cached, and a client that keeps failing must wait."""

    def __init__(self) -> None:
        self._outcomes = LRUCache[bytes, bool](_CACHE_SIZE)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._lock = asyncio.Lock()
        self._folded: tuple[Mapping[str, str], dict[str, str]] = {}, {}

    async def user_of(self, users: Mapping[str, str], client: Address, header: str) -> str | None:
        scheme, _, token = header.partition(" ")
        try:
            name, _, password = base64.b64decode(token).decode().partition(":")
        except ValueError:
            return None
        if name not in users:
            name = self._spellings(users).get(name.casefold(), name)
        if scheme.lower() != "basic" or name not in users:
            return None
        # With the stored hash in the key, changing a password forgets the old one.
        key = hashlib.sha256(f"{client} {users[name]} {password}".encode()).digest()
        if key not in self._outcomes:
            async with self._lock:
                await self._verify(key, users[name], password, client)
        return name if self._outcomes.get(key) else None

    def _spellings(self, users: Mapping[str, str]) -> dict[str, str]:
        """A phone's keyboard capitalises a name, and so does a child."""
        if self._folded[0] is not users:
            self._folded = users, {name.casefold(): name for name in users}
        return self._folded[1]

    async def _verify(self, key: bytes, hashed: str, password: str, client: Address) -> None:
        if key in self._outcomes or not self._limiter.test(_FAILURES, str(client)):
            return
        self._outcomes[key] = await asyncio.to_thread(verify_password, hashed, password)
        if not self._outcomes[key]:
            self._limiter.hit(_FAILURES, str(client))
