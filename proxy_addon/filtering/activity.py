"""Which traffic shows that somebody is there, and how long they have been.

Time is cut into slots of ten seconds, and a person's activity is the set of slots that they used. So workers and
machines can merge what they saw in any order, and two tabs cost no more than one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from proxy_addon.filtering.exchange import FinishedExchange
from proxy_addon.filtering.verdict import Reason

_SLOT_SECONDS = 10
# A sign of use counts for the minute that follows, and so does a gap of up to three, in which a page is being read.
_SIGN_SLOTS, _GAP_SLOTS = 6, 18
# The longest day, when the clocks go back, with room to spare.
_KEPT_SLOTS = 27 * 3600 // _SLOT_SECONDS
PLAYED_TYPES = ("video/", "audio/", "application/vnd.yt-ump")
# Smaller ones are notification sounds, icons and trackers.
MIN_PLAYED_BYTES, _MIN_PICTURE_BYTES = 50_000, 10_000
PICTURES_PER_SIGN = 5


def signs_of_use(finished: FinishedExchange) -> int:
    """In pictures: scrolling a feed opens no page, but loads many. Polls, updates and telemetry give none."""
    exchange, media_type = finished.exchange, finished.media_type.lower()
    if exchange.verdict.blocked or exchange.verdict.reason is Reason.HELP_SITE or not 200 <= finished.status < 400:
        return 0
    if exchange.request.opens_a_page or (media_type.startswith(PLAYED_TYPES) and finished.size >= MIN_PLAYED_BYTES):
        return PICTURES_PER_SIGN
    return int(media_type.startswith("image/") and finished.size >= _MIN_PICTURE_BYTES)


@dataclass(frozen=True)
class Activity:
    first: int = 0
    """The number of the first slot, counted from 1970."""
    slots: int = 0
    """One bit for each."""

    @classmethod
    def at(cls, moment: float) -> Self:
        return cls(int(moment // _SLOT_SECONDS), (1 << _SIGN_SLOTS) - 1)

    def __or__(self, other: "Activity") -> "Activity":
        both = [one for one in (self, other) if one.slots]
        if len(both) < 2:
            return both[0] if both else self
        end = max(one.first + one.slots.bit_length() for one in both)
        first = max(min(self.first, other.first), end - _KEPT_SLOTS)
        return Activity(first, _from(self.slots, self.first, first) | _from(other.slots, other.first, first))

    @property
    def end(self) -> float:
        return (self.first + self.slots.bit_length()) * _SLOT_SECONDS

    def seconds(self, start: float, end: float) -> int:
        first = max(int(start // _SLOT_SECONDS), self.first)
        count = min(int(end // _SLOT_SECONDS) - first, _KEPT_SLOTS)
        slots = _from(self._without_gaps, self.first, first) & ((1 << max(count, 0)) - 1)
        return slots.bit_count() * _SLOT_SECONDS

    @cached_property
    def _without_gaps(self) -> int:
        """A morphological closing: each run is lengthened by the gap, and what did not join another is cut back."""
        slots = self.slots
        for _ in range(_GAP_SLOTS):
            slots |= slots << 1
        for _ in range(_GAP_SLOTS):
            slots &= slots >> 1
        return slots


def _from(slots: int, first: int, new_first: int) -> int:
    return slots >> (new_first - first) if new_first >= first else slots << (first - new_first)
