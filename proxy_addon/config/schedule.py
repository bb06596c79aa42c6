"""Times of the week, as in "mon-fri 08:00-15:30". They are wall-clock times, also when daylight saving changes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import reduce
from operator import or_
from typing import NamedTuple

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY, _WEEK = 24 * 60, 7 * 24 * 60
_WHOLE_WEEK = (1 << _WEEK) - 1
_RANGE = re.compile(r"([0-9]{1,2}):([0-5][0-9])-([0-9]{1,2}):([0-5][0-9])")
_EXAMPLE = 'Use days and 24-hour times: "mon-fri 08:00-15:00"'


@dataclass(frozen=True, slots=True)
class WeeklyTimes:
    text: str
    minutes: int
    """One bit for each minute from Monday 00:00."""

    def covers(self, local: datetime) -> bool:
        return bool(self.minutes >> _minute_of_week(local) & 1)


class Period(NamedTuple):
    days: tuple[int, ...]
    """Those on which it starts. Monday is 0."""
    start: int
    end: int
    """Minutes from that day's midnight. The end may lie in the next day."""

    @property
    def minutes(self) -> int:
        run = (1 << (self.end - self.start)) - 1
        minutes = reduce(or_, (run << (day * _DAY + self.start) for day in self.days), 0)
        return (minutes | minutes >> _WEEK) & _WHOLE_WEEK

    @property
    def text(self) -> str:
        """As `parse_times` reads it."""
        runs = day_runs(self.days)
        days = ",".join("-".join(_DAYS[day][:3] for day in dict.fromkeys(run)) for run in runs)
        hours = f"{clock(self.start)}-{'24:00' if self.end == _DAY else clock(self.end)}"
        return f"{'daily' if len(self.days) == 7 else days} {hours}".removesuffix(" 00:00-24:00")


class WeeklyMoment(NamedTuple):
    day: int
    """Monday is 0."""
    minute: int

    @property
    def text(self) -> str:
        return f"{_DAYS[self.day][:3]} {clock(self.minute)}"

    def last(self, now: datetime, zone: tzinfo | None) -> datetime:
        """The latest time that it came round."""
        local = now.astimezone(zone)
        ago = timedelta(minutes=(_minute_of_week(local) - self.day * _DAY - self.minute) % _WEEK)
        return _on_the_wall(local.replace(second=0, microsecond=0, tzinfo=None) - ago, zone)


def clock(minute: int) -> str:
    return f"{minute % _DAY // 60:02}:{minute % 60:02}"


def day_runs(days: tuple[int, ...]) -> list[tuple[int, int]]:
    """The first and last of each run of days. Sunday to Thursday is one."""
    starts = [day for day in days if (day - 1) % 7 not in days]
    ends = [next(end % 7 for end in range(day, day + 7) if (end + 1) % 7 not in days) for day in starts]
    return list(zip(starts, ends, strict=True)) or [(0, 6)]


def minutes_of(times: Iterable[WeeklyTimes | Period]) -> int:
    return reduce(or_, (one.minutes for one in times), 0)


def periods_of(minutes: int) -> list[Period]:
    """As a person would write them: a night is one period, and so are the same hours on several days."""
    bits = f"{minutes:0{_WEEK}b}"[::-1]
    days = [[list(run.span()) for run in re.finditer("1+", bits[n * _DAY :][:_DAY])] for n in range(7)]
    for day, runs in enumerate(days):
        following = days[(day + 1) % 7]
        is_night = runs and runs[-1][0] >= _DAY // 2 and runs[-1][1] == _DAY
        if is_night and following and following[0][0] == 0 and following[0][1] < runs[-1][0]:
            runs[-1][1] += following.pop(0)[1]
    hours: dict[tuple[int, int], list[int]] = {}
    for day, runs in enumerate(days):
        for start, end in runs:
            hours.setdefault((start, end), []).append(day)
    return [Period(tuple(on), start, end) for (start, end), on in hours.items()]


def next_change(times: Iterable[WeeklyTimes], now: datetime, zone: tzinfo | None) -> datetime | None:
    """When the times next start, or end if they apply now. None if that is never."""
    local, minutes = now.astimezone(zone), minutes_of(times)
    ahead = (minutes | minutes << _WEEK) >> _minute_of_week(local)
    if not (other := (~ahead if ahead & 1 else ahead) & _WHOLE_WEEK):
        return None
    step = timedelta(minutes=(other & -other).bit_length() - 1)
    return _on_the_wall(local.replace(second=0, microsecond=0, tzinfo=None) + step, zone)


def midnight(now: datetime, zone: tzinfo | None, days: int = 0) -> datetime:
    """The start of today, or of a later day."""
    local = now.astimezone(zone)
    return _on_the_wall(datetime(local.year, local.month, local.day) + timedelta(days), zone)


def _on_the_wall(time: datetime, zone: tzinfo | None) -> datetime:
    return time.replace(tzinfo=zone).astimezone(UTC)


def _minute_of_week(local: datetime) -> int:
    return local.weekday() * _DAY + local.hour * 60 + local.minute


def parse_times(value: object) -> WeeklyTimes:
    """Days, then ranges. Without days it is every day, and without ranges all day. A range belongs to its first day."""
    text = str(value)
    parts = re.sub(r"\s*[-–]\s*", "-", text.lower()).replace(",", " ").split()
    days = [part for part in parts if not part[0].isdigit()]
    if not parts or parts[: len(days)] != days:
        raise ValueError(f"{text!r} does not give the days first. {_EXAMPLE}")
    ranges = [_range(part, text) for part in parts[len(days) :]] or [(0, _DAY)]
    on = tuple({day for part in days for day in _days(part, text)} or range(7))
    return WeeklyTimes(text, minutes_of(Period(on, start, end) for start, end in ranges))


def parse_weekly_moment(value: object) -> WeeklyMoment:
    match = re.fullmatch(r"([a-z]{3,9})[ ,]+([01]?[0-9]|2[0-3]):([0-5][0-9])", str(value).strip().lower())
    days = [number for number, day in enumerate(_DAYS) if match and day.startswith(match[1])]
    if not (match and days):
        raise ValueError(f'{value!r} is not a day and a time. Write it as "mon 07:00"')
    return WeeklyMoment(days[0], 60 * int(match[2]) + int(match[3]))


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
