"""Taking a body from its socket in few pieces. Each goes through all the layers, however small it is."""

import asyncio
import socket
import sys
from contextlib import suppress

from mitmproxy.connection import Connection
from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches import read_loop
from proxy_addon.mitm.patches.transport import TransportState, transport_of

# Other clients wait while a read is handled, so the larger size is only for a body that nobody parses.
_READ_BYTES, _DOWNLOAD_READ_BYTES = 256 << 10, 1 << 20
_LEAST_GATHERED, _MOST_GATHERED = 32 << 10, 128 << 10
# The longest that part of a body can wait in the kernel.
_PATIENCE_SECONDS = 0.05


class DownloadReads:
    """A fast download gets the largest reads. The kernel gathers a slow one, up to the socket's low-water mark."""

    def __init__(self, state: TransportState) -> None:
        self._state = state
        self._mark = 1
        self._timer: asyncio.TimerHandle | None = None

    def expect(self, coming: int) -> None:
        state = self._state
        size = _DOWNLOAD_READ_BYTES if coming > _READ_BYTES and state.was_read_full else _READ_BYTES
        if size != state.max_read_size:
            state.max_read_size = size
            state.expect_bulk(True)
        if sys.platform == "linux":  # Other systems may not report waiting data when the mark is lowered.
            # Only what will come with no word from us. Half, since some of it may be in OpenSSL already.
            certain = min(coming, state.h2.receivable()) if state.h2 else coming
            self._gather(min(certain // 2, state.read_size // 2, _MOST_GATHERED))

    def _gather(self, mark: int) -> None:
        if self._timer:
            self._timer.cancel()
        if mark >= _LEAST_GATHERED:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._gather, 0)
        else:
            mark, self._timer = 1, None
        if mark != self._mark and self._state.socket:
            self._mark = mark
            with suppress(OSError):  # It has closed.
                self._state.socket.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, mark)


async def handle_connection(self: ConnectionHandler, connection: Connection) -> None:
    state = transport_of(connection)
    state.max_read_size = _READ_BYTES
    if connection is not self.client:
        state.expect_download = DownloadReads(state).expect
    await read_loop.handle_connection(self, connection)
