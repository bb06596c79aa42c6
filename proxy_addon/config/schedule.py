"""Times of the week, as in "mon-fri 08:00-15:30". They are wall-clock times, also when daylight saving changes."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY, _WEEK = 24 * 60, 7 * 24 * 60
_RANGE = re.compile(r"([0-9]{1,2}):([0-5][0-9])-([0-9]{1,2}):([0-5][0-9])")
_EXAMPLE = 'Use days and 24-hour times: "mon-fri 08:00-15:00"'


@dataclass(frozen=True, slots=True)
class WeeklyTimes:
    text: str
    minutes: int
    """One bit for each minute from Monday 00:00."""

    def covers(self, local: datetime) -> bool:
        return bool(self.minutes >> (local.weekday() * _DAY + local.hour * 60 + local.minute) & 1)


def parse_times(value: object) -> WeeklyTimes:
    """Days, then ranges. Without days it is every day, and without ranges all day. A range belongs to its first day."""
    text = str(value)
    parts = re.sub(r"\s*[-–]\s*", "-", text.lower()).replace(",", " ").split()
    days = [part for part in parts if not part[0].isdigit()]
    if not parts or parts[: len(days)] != days:
        raise ValueError(f"{text!r} does not give the days first. {_EXAMPLE}")
    minutes = 0
    for start, end in [_range(part, text) for part in parts[len(days) :]] or [(0, _DAY)]:
        for day in {day for part in days for day in _days(part, text)} or range(7):
            minutes |= ((1 << (end - start)) - 1) << (day * _DAY + start)
    return WeeklyTimes(text, (minutes | minutes >> _WEEK) & ((1 << _WEEK) - 1))


def parse_moment(text: str, now: datetime, zone: tzinfo | None) -> datetime:
    """ "09:30" today, the next "sat 05:59", or a date and time. Without an offset it is in `zone`, or else local."""
    if match := re.fullmatch(r"(?:([a-z]+) +)?([0-9]{1,2}):([0-9]{2})", text.strip().lower()):
        day = now + timedelta((_days(match[1], text)[0] - now.weekday()) % 7 if match[1] else 0)
        moment = datetime(day.year, day.month, day.day, int(match[2]), int(match[3]))
    else:
        moment = datetime.fromisoformat(text.strip())
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(zone)


def _days(part: str, text: str) -> list[int]:
    if part == "daily":
        return list(range(7))
    ends = [
        [n for n, day in enumerate(_DAYS) if len(name) >= 3 and day.startswith(name)] for name in part.split("-", 1)
    ]
    if not all(ends):
        raise ValueError(f"{text!r}: {part!r} is not a day or a range of days. {_EXAMPLE}")
    first, last = ends[0][0], ends[-1][0]
    return [(first + step) % 7 for step in range((last - first) % 7 + 1)]


def _range(part: str, text: str) -> tuple[int, int]:
    match = _RANGE.fullmatch(part)
    start, end = (int(match[n]) * 60 + int(match[n + 1]) if match else _WEEK for n in (1, 3))
    if start >= _DAY or end > _DAY or start == end:
        raise ValueError(f"{text!r}: {part!r} is not a range of times. {_EXAMPLE}")
    # "8:00-3:00" is far likelier to mean the afternoon than nineteen hours.
    if 0 < end < start < 12 * 60 and not part.partition("-")[2].startswith("0"):
        raise ValueError(f"{text!r} ends before it starts. {_EXAMPLE}")
    return start, end if end > start else end + _DAY
