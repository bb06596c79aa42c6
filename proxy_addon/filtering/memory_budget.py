"""A bound on the memory that all the responses being read may take together."""

from collections.abc import Callable
from typing import Protocol

TOTAL_BYTES = 64 << 20


class Holder(Protocol):
    def shed(self) -> None:
        """Free what was charged, soon: judge and release a held body, or else stop reading."""


class MemoryBudget:
    """When the total is passed, the largest held body is judged and released early."""

    def __init__(self, total: int = TOTAL_BYTES) -> None:
        self._total = total
        self._held: dict[Holder, int] = {}
        self._reading: dict[Holder, int] = {}
        self._unsent: dict[Callable[[], int], int] = {}
        self._used = 0

    def charge(self, holder: Holder, held: int, reading: int) -> None:
        """Record what `holder` keeps now: `held` bytes of body, and `reading` bytes inside its decoders."""
        self.discharge(holder)
        if held:
            self._held[holder] = held + reading
        else:
            self._reading[holder] = reading
        self._used += held + reading
        if self._used > self._total:
            self._make_room()

    def discharge(self, holder: Holder) -> None:
        self._used -= self._held.pop(holder, 0) + self._reading.pop(holder, 0)

    def watch(self, unsent: Callable[[], int]) -> None:
        """A released body counts until its client has taken it, or slow clients could pile up any number."""
        size = unsent()
        self._used += size - self._unsent.pop(unsent, 0)
        if size:
            self._unsent[unsent] = size

    def _make_room(self) -> None:
        for unsent in list(self._unsent):
            self.watch(unsent)
        # Small pages stay held: releasing one frees little, and a later block could then only cut it off.
        small = self._total >> 10
        while self._used > self._total and self._held:
            largest = max(self._held, key=self._held.__getitem__)
            if self._held[largest] <= small:
                break
            self._shed(largest)
        # Shedding a released response makes it unreadable, so that waits until they take twice the total.
        while sum(self._reading.values()) > 2 * self._total:
            self._shed(max(self._reading, key=self._reading.__getitem__))

    def _shed(self, holder: Holder) -> None:
        self.discharge(holder)
        holder.shed()
