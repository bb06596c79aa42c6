"""Taking a large body from its socket in few pieces. Each piece costs as much in the layers as 100 KB do in OpenSSL."""

import asyncio
import socket
import sys
from contextlib import suppress

from mitmproxy.connection import Connection
from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches import read_loop
from proxy_addon.mitm.patches.transport import TransportState, transport_of

# A megabyte would save a tenth more on loopback, but a read full of tiny frames keeps every other client waiting.
_READ_BYTES = 256 << 10
_LEAST_GATHERED, _MOST_GATHERED = 32 << 10, 128 << 10
# The longest that part of a body can wait in the kernel.
_PATIENCE_SECONDS = 0.05


class LowWaterMark:
    """Has the kernel gather a body that trickles in. One that comes fast reaches the mark at once."""

    def __init__(self, state: TransportState) -> None:
        self._state = state
        self._mark = 1
        self._timer: asyncio.TimerHandle | None = None

    def expect(self, coming: int) -> None:
        if self._timer:
            self._timer.cancel()
        # Half, since some of it may be in OpenSSL already, and an HTTP/2 origin may have only that much window.
        mark = min(coming // 2, self._state.read_size // 2, _MOST_GATHERED)
        if mark >= _LEAST_GATHERED:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self.expect, 0)
        else:
            mark, self._timer = 1, None
        if mark != self._mark and self._state.socket:
            self._mark = mark
            with suppress(OSError):  # It has closed.
                self._state.socket.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, mark)


async def handle_connection(self: ConnectionHandler, connection: Connection) -> None:
    state = transport_of(connection)
    state.max_read_size = _READ_BYTES
    if sys.platform == "linux":  # Other systems may not report waiting data when the mark is lowered.
        state.may_gather = LowWaterMark(state).expect
    await read_loop.handle_connection(self, connection)
