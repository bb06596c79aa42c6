"""The addon that gives freed memory back in good time.

mitmproxy's layers refer to each other, so only a full collection frees them. Python starts one by the count of objects,
and cannot see the 100 KB or more that OpenSSL keeps for each connection.
"""

import asyncio
import ctypes
import gc
import sys

from proxy_addon.filtering.memory_budget import MemoryBudget

# With fewer connections there is little to gain.
_MANY = 100
_TRIM_SECONDS, _TIGHT_TRIM_SECONDS = 0.5, 0.1
# glibc keeps the holes that buffers of all sizes leave in its heap, until it is asked to give them back.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class GarbageCollection:
    def __init__(self, budget: MemoryBudget) -> None:
        self._budget = budget
        self._open = self._closed = 0

    def running(self) -> None:
        if _malloc_trim:
            if self._open >= _MANY:
                _malloc_trim(0)
            seconds = _TIGHT_TRIM_SECONDS if self._budget.is_tight else _TRIM_SECONDS
            asyncio.get_running_loop().call_later(seconds, self.running)

    def client_connected(self, _: object) -> None:
        self._open += 1

    def client_disconnected(self, _: object) -> None:
        self._open, self._closed = self._open - 1, self._closed + 1
        # A collection takes time in proportion to the open connections, so it waits for a quarter as many to close.
        due = max(_MANY, self._open // 4)
        if self._closed >= (due // 2 if self._budget.is_tight else due):
            self._closed = 0
            gc.collect()

    server_connected = client_connected
    server_disconnected = client_disconnected
