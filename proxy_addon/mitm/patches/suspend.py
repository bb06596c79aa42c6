"""Letting a stream await something. mitmproxy's layers are not coroutines, and can wait only for a hook."""

from collections.abc import Awaitable
from dataclasses import dataclass

from mitmproxy.proxy import commands


@dataclass
class SuspendHook(commands.StartHook):
    """A stream that yields this is suspended until `awaitable` is done. Its events are queued meanwhile."""

    awaitable: Awaitable[None]


class SuspendAddon:
    async def suspend(self, awaitable: Awaitable[None]) -> None:
        await awaitable
