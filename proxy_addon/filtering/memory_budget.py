"""One bound on the memory that all of a worker's exchanges take together.

| Used, of the total | What gives                                                               |
|--------------------|--------------------------------------------------------------------------|
| over 1/8           | Senders get small windows and reads                                      |
| over 1/4           | Large held bodies are judged and released early                          |
| over 5/8           | So are small ones                                                        |
| over all of it     | The largest decoder stops reading, or the largest backlog's peer is cut  |
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol

TOTAL_BYTES = 128 << 20
# One sender gets at most this share of what is spare, so that any number of them stay within it.
_SHARE = 8


class Holder(Protocol):
    def shed(self) -> None:
        """Free what was charged, soon: judge and release a held body, or else stop reading."""


class Buffers(Protocol):
    """Those of one connection. They empty without notice, so they are measured rather than charged."""

    def unsent(self) -> int:
        """What waits for the peer to take it."""

    def promised(self) -> int:
        """What the peer could still send unasked."""

    def cut(self) -> None:
        """Drop the connection and its buffers."""


class MemoryBudget:
    def __init__(self, total: int = TOTAL_BYTES) -> None:
        self._total = total
        self._credit_limit = total // 8
        self._hold_limit = total // 4
        self._held: dict[Holder, int] = {}
        self._reading: dict[Holder, int] = {}
        self._buffers: dict[Buffers, int] = {}
        self._used = 0

    @property
    def is_watching(self) -> bool:
        """While it is, the front end calls `refresh` several times a second."""
        return bool(self._buffers)

    @property
    def is_tight(self) -> bool:
        return self._used > self._credit_limit

    def is_watched(self, buffers: Buffers) -> bool:
        return buffers in self._buffers

    def credit(self, least: int, most: int) -> int:
        """How much a sender may now have in flight."""
        return max(least, min(most, (self._credit_limit - self._used) // _SHARE))

    def charge(self, holder: Holder, held: int, reading: int) -> None:
        """Record what `holder` keeps now: `held` bytes of body, and `reading` bytes inside its decoders."""
        self.discharge(holder)
        if held:
            self._held[holder] = held
        self._reading[holder] = reading
        self._used += held + reading
        if self._used > self._hold_limit and (held or self._used > self._total):
            self._make_room()

    def discharge(self, holder: Holder) -> None:
        self._used -= self._held.pop(holder, 0) + self._reading.pop(holder, 0)

    def watch(self, buffers: Buffers) -> None:
        """Measure them now, and at each refresh until they are empty."""
        size = buffers.unsent() + buffers.promised()
        if size or buffers in self._buffers:
            self._used += size - self._buffers.get(buffers, 0)
            self._buffers[buffers] = size

    def refresh(self) -> None:
        for buffers in self._buffers:
            self.watch(buffers)
        self._buffers = {buffers: size for buffers, size in self._buffers.items() if size}
        self._make_room()

    def _make_room(self) -> None:
        while self._used > self._hold_limit and self._held:
            largest = max(self._held, key=self._held.__getitem__)
            # Pages of usual size stay held for longer: one frees little, and a later block could only cut it off.
            if self._held[largest] <= self._hold_limit >> 6 and self._used <= self._total * 5 // 8:
                break
            self._shed(largest)
        if self._used > self._total:
            self._give_up_largest()

    def _give_up_largest(self) -> None:
        choices: list[tuple[int, Callable[[], None]]] = [
            *((size, partial(self._shed, holder)) for holder, size in self._reading.items()),
            *((buffers.unsent(), partial(self._cut, buffers)) for buffers in self._buffers),
        ]
        for size, give_up in sorted(choices, key=lambda choice: -choice[0]):
            if self._used <= self._total or not size:
                break
            give_up()

    def _shed(self, holder: Holder) -> None:
        self.discharge(holder)
        holder.shed()

    def _cut(self, buffers: Buffers) -> None:
        buffers.cut()
        self.watch(buffers)
