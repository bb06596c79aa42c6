"""Timers that can fire early."""

import asyncio
from typing import cast

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.server import ConnectionHandler

_stock_wakeup = ConnectionHandler.wakeup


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
