"""Proxy users: checking a Proxy-Authorization header against hashed passwords."""

import asyncio
import base64
import hashlib
import time
from collections.abc import Mapping

from proxy_addon.identity.passwords import is_password
from proxy_addon.net.addresses import Address

_MOST_FAILURES_A_MINUTE = 10
_MOST_REMEMBERED = 50_000


class Doorman:
    """A hash is slow by design, so each outcome is remembered, and a client that keeps failing must wait."""

    def __init__(self) -> None:
        self._outcomes: dict[bytes, bool] = {}
        self._failures: dict[Address, int] = {}
        self._minute = 0
        self._turn = asyncio.Lock()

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
            async with self._turn:
                await self._check(key, users[name], password, client)
        return name if self._outcomes.get(key) else None

    async def _check(self, key: bytes, hashed: str, password: str, client: Address) -> None:
        if (minute := int(time.monotonic() // 60)) != self._minute:
            self._minute, self._failures = minute, {}
        if key in self._outcomes or self._failures.get(client, 0) >= _MOST_FAILURES_A_MINUTE:
            return
        if len(self._outcomes) >= _MOST_REMEMBERED:
            self._outcomes.clear()
        self._outcomes[key] = await asyncio.to_thread(is_password, hashed, password)
        self._failures[client] = self._failures.get(client, 0) + (not self._outcomes[key])
