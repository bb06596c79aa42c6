"""Limiting how often one device may try something."""

import time

_MAX_DEVICES = 50_000


class RateLimiter:
    def __init__(self, most: int, seconds: float) -> None:
        self._most, self._seconds = most, seconds
        self._times: dict[object, list[float]] = {}

    def allow(self, who: object) -> bool:
        """Count an attempt, unless it is one too many."""
        now = time.monotonic()
        recent = [moment for moment in self._times.pop(who, ()) if moment > now - self._seconds]
        is_allowed = len(recent) < self._most
        self._times[who] = [*recent, now] if is_allowed else recent
        if len(self._times) > _MAX_DEVICES:
            del self._times[next(iter(self._times))]
        return is_allowed

    def forget(self, who: object) -> None:
        self._times.pop(who, None)
