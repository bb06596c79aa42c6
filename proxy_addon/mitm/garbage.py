"""The addon that frees closed connections in good time.

mitmproxy's layers refer to each other, so only a full collection frees them. Python starts one by the count of objects,
and cannot see the 100 KB or more that OpenSSL keeps for each connection.
"""

import ctypes
import gc
import sys

# A collection takes time in proportion to the open connections, so it waits for a quarter as many to close.
_FEWEST_CLOSED = 100
# glibc keeps the holes that buffers of all sizes leave in its heap, until it is asked to give them back.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


class GarbageCollection:
    def __init__(self) -> None:
        self._open = self._closed = 0

    def client_connected(self, _: object) -> None:
        self._open += 1

    def client_disconnected(self, _: object) -> None:
        self._open, self._closed = self._open - 1, self._closed + 1
        if self._closed >= max(_FEWEST_CLOSED, self._open // 4):
            self._closed = 0
            gc.collect()
            if _malloc_trim:
                _malloc_trim(0)

    server_connected = client_connected
    server_disconnected = client_disconnected
