"""Proxy users: checking a Proxy-Authorization header against hashed passwords."""

import asyncio
import base64
import hashlib
import time
from collections.abc import Mapping

from proxy_addon.identity.passwords import verify_password
from proxy_addon.net.addresses import Address

_MAX_FAILURES_PER_MINUTE = 10
_CACHE_SIZE = 50_000


class CachingAuthenticator:
    """A hash is slow by design, so each outcome is remembered, and a client that keeps failing must wait."""

    def __init__(self) -> None:
        self._outcomes: dict[bytes, bool] = {}
        self._failures: dict[Address, int] = {}
        self._minute = 0
        self._lock = asyncio.Lock()

    async def user_of(self, users: Mapping[str, str], client: Address, header: str) -> str | None:
        scheme, _, token = header.partition(" ")
        try:
            name, _, password = base64.b64decode(token).decode().partition(":")
        except ValueError:
            return None
        if scheme.lower() != "basic" or name not in users:
            return None
        # With the stored hash in the key, changing a password forgets the old one.
        key = hashlib.sha256(f"{client} {users[name]} {password}".encode()).digest()
        if key not in self._outcomes:
            async with self._lock:
                await self._check(key, users[name], password, client)
        return name if self._outcomes.get(key) else None

    async def _check(self, key: bytes, hashed: str, password: str, client: Address) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._failures = minute, {}
        if key in self._outcomes or self._failures.get(client, 0) >= _MAX_FAILURES_PER_MINUTE:
            return
        if len(self._outcomes) >= _CACHE_SIZE:
            self._outcomes.clear()
        self._outcomes[key] = await asyncio.to_thread(verify_password, hashed, password)
        self._failures[client] = self._failures.get(client, 0) + (not self._outcomes[key])
