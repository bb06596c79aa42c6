"""Handling a socket's data as it arrives. asyncio would copy it twice, and wake a task for it a turn later."""

from contextlib import suppress
from typing import Any

from proxy_addon.mitm.patches.read_loop import Reader


class DirectReader(Reader):
    """The task still does all the waiting: for a pause to end, and for a receiver that is behind."""

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        self._enqueue = self.state.reader.feed_data
        self._lock: Any = self.handler._server_event_lock
        self.state.reader.feed_data = self._feed

    async def next_piece(self) -> bytes:
        while not (data := await super().next_piece()) and not self.state.reader.at_eof():
            await self.wait_for_receivers()
        return data

    def _feed(self, data: bytes) -> None:
        reader = self.state.reader
        is_task_idle = reader._waiter and not reader._waiter.done()
        if not is_task_idle or self._lock.locked() or self._lock._waiters:
            self._enqueue(data)
            return
        with suppress(StopIteration):  # It awaits only the lock, which is free.
            self.pass_on(data).send(None)
        if self.state.is_paused or self.receivers_behind():
            reader._wakeup_waiter()
