"""What the other patches know of each connection: its buffers, its deadline, and whether it is paused."""

import asyncio
from collections.abc import Callable, Hashable, Sized
from contextlib import suppress
from typing import Any, Protocol

from mitmproxy.connection import Client, Connection

from model.support.parent_proxy import ParentProxy
from proxy_addon.filtering.memory_budget import MemoryBudget
from proxy_addon.mitm.patches.wakeups import EarlyWakeup
from proxy_addon.net.addresses import Endpoint, parse_address

_SMALL_READ = 32 << 10
_STOCK_READ = 64 << 10
# How much of a stream may wait for its receiver before its sender is paused, as the budget allows.
_LEAST_BACKLOG, _MOST_BACKLOG = 16 << 10, 1 << 20
# What a transfer that has stalled keeps besides: its last read, and the buffers of OpenSSL.
_STALLED_BYTES = 128 << 10
_REFRESH_SECONDS = 0.1


class Multiplexer(Protocol):
    """An HTTP/2 layer. Streams are known by the client's numbers."""

    def is_backed_up(self, stream_id: int, backlog: int) -> bool: ...

    def unsent(self) -> int: ...

    def promised(self) -> int: ...

    def receivable(self) -> int: ...

    def discard_unsent(self) -> None: ...


class TransportState:
    budget: MemoryBudget
    """The connection hooks set it."""

    def __init__(self) -> None:
        self.socket: asyncio.Transport | None = None
        self.reader: Any = None
        self.writer: Any = None
        self.h2: Multiplexer | None = None
        self.read_size, self.max_read_size = _SMALL_READ, _STOCK_READ
        self.was_read_full = False
        """The latest read took all that it could, so more is likely to be waiting."""
        self.was_reset = False
        self.has_timed_out = False

        self.unparsed: Sized = b""
        """HTTP/1 clients: what has been received and not yet passed on."""
        self.open_streams: set[int] = set()
        """Clients: the streams whose exchange has not ended."""
        self.flowing_streams: set[int] = set()
        """Clients: those whose response has begun."""
        self.is_relay = False
        """Clients: it carries a WebSocket, or a tunnel that is not decrypted."""
        self.listener: Endpoint | None = None
        """Clients: where it reached Lexgate, once `listener_of` has looked."""
        self.parent: ParentProxy | None = None
        """Origins: set if the connection is to a parent proxy, which takes whole addresses."""
        self.expect_download: Callable[[int], None] = lambda coming: None
        """Origins: this many more bytes will come, and none is urgent. With 0, all is read as it comes again."""
        self.is_retired = False
        """Origins: it takes no more requests."""
        self.has_idled = False
        """Origins: it has waited for a request, so the origin may be closing it."""
        self.is_worth_redialling = False
        """Origins: the handshake failed for a reason that has since been put right."""

        self._deadline: asyncio.TimerHandle | None = None
        self._pausers: set[Hashable] = set()
        self._resumed: asyncio.Event | None = None
        self._waiting: dict[EarlyWakeup, int] = {}
        self._draining: asyncio.Task[None] | None = None
        self._is_cut = False

    def set_deadline(self, seconds: float) -> None:
        """Close the connection then, unless the deadline has been cleared."""
        self.clear_deadline()
        self._deadline = asyncio.get_running_loop().call_later(seconds, self.time_out)

    def clear_deadline(self) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def time_out(self) -> None:
        self.has_timed_out = True
        self.cut()

    def cut(self) -> None:
        self._is_cut = self.was_reset = True
        if self.socket:
            self.socket.abort()
        for pauser in tuple(self._pausers):  # The read loop must run, to see the end.
            self.set_paused(pauser, False)

    def half_close(self) -> None:
        if self.socket:
            with suppress(OSError):
                self.socket.write_eof()

    def set_paused(self, pauser: Hashable, paused: bool) -> None:
        """A connection that is reused can be paused by two streams, and goes on only when both allow it."""
        if paused and not self._is_cut:
            self._pausers.add(pauser)
            self._resumed = self._resumed or asyncio.Event()
            return
        self._pausers.discard(pauser)
        if self._resumed and not self._pausers:
            self._resumed.set()
            self._resumed = None

    @property
    def is_paused(self) -> bool:
        return self._resumed is not None

    async def resumed(self) -> None:
        while self._resumed:
            await self._resumed.wait()

    def expect_bulk(self, is_expected: bool) -> None:
        """Large reads cost less CPU, but any number of sockets may deliver one at once, so they are budgeted."""
        size = self.budget.credit(_SMALL_READ, self.max_read_size) if is_expected else _SMALL_READ
        if size != self.read_size:
            self.read_size = size
            self.watch()
        if self.socket:
            vars(self.socket)["max_size"] = size
            self.reader._limit = (size - 1) // 2  # It stops reading ahead when it holds more than twice this.

    def is_backed_up(self, stream_id: int) -> bool:
        """Whether the sender of a stream to this connection should wait."""
        if self.socket is None or self.socket.is_closing():
            return False
        backlog = self.budget.credit(_LEAST_BACKLOG, _MOST_BACKLOG)
        return self.is_congested or bool(self.h2 and self.h2.is_backed_up(stream_id, backlog))

    @property
    def is_congested(self) -> bool:
        """Whether `drain` would wait."""
        return bool(self.socket and self.socket.get_write_buffer_size() > self.socket.get_write_buffer_limits()[1])

    @property
    def needs_draining(self) -> bool:
        """Whether `drain` might wait, or fail."""
        return self.socket is None or self.is_congested or self.socket.is_closing()

    def wake_when_ready(self, wakeup: EarlyWakeup, stream_id: int) -> None:
        self._waiting[wakeup] = stream_id
        self.notify()

    def notify(self) -> None:
        """Wake the streams whose backlog has gone."""
        if self._waiting and self.is_congested:
            self._draining = self._draining or asyncio.create_task(self._notify_when_drained())
            return
        for wakeup, stream_id in list(self._waiting.items()):
            if wakeup.due.is_set() or not self.is_backed_up(stream_id):
                wakeup.wake_now()
                del self._waiting[wakeup]

    async def _notify_when_drained(self) -> None:
        try:
            await self.writer.drain()
        except OSError:
            self.cut()
        self._draining = None
        self.notify()

    def unsent(self) -> int:
        if self.socket is None or self._is_cut:
            return 0
        return self.socket.get_write_buffer_size() + (self.h2.unsent() if self.h2 else 0)

    def promised(self) -> int:
        if self.socket is None or self.socket.is_closing():
            return 0
        reads = 2 * (self.read_size - _SMALL_READ)  # A read is copied once on its way.
        stalled = _STALLED_BYTES if self.is_paused or self.is_congested else 0
        return reads + stalled + (self.h2.promised() if self.h2 else 0)

    def keep_watching(self) -> None:
        """As `watch`, but it costs nothing while the connection is watched already."""
        if not self.budget.is_watched(self):
            self.watch()

    def watch(self) -> None:
        """Have the budget measure this connection now, and until its buffers are empty."""
        was_watching = self.budget.is_watching
        self.budget.watch(self)
        if self.budget.is_watching and not was_watching:
            asyncio.get_running_loop().call_later(_REFRESH_SECONDS, _refresh, self.budget)


def _refresh(budget: MemoryBudget) -> None:
    budget.refresh()
    if budget.is_watching:
        asyncio.get_running_loop().call_later(_REFRESH_SECONDS, _refresh, budget)


def transport_of(connection: Connection) -> TransportState:
    try:
        state: TransportState = connection.__dict__["lexgate_transport"]
    except KeyError:
        state = connection.__dict__["lexgate_transport"] = TransportState()
    return state


def listener_of(client: Client) -> Endpoint:
    """In transparent mode mitmproxy's `sockname` is what the client dialled, and the socket's is where it arrived."""
    state = transport_of(client)
    if state.listener is None:
        host, port = (state.socket.get_extra_info("sockname") if state.socket else client.sockname)[:2]
        state.listener = Endpoint(str(parse_address(host)), port)
    return state.listener
