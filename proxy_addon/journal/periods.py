"""The hours and days that the journal is summed up by. They follow the settings' clock, and are in Unix time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from itertools import pairwise

from proxy_addon.config.schedule import midnight
from proxy_addon.i18n.messages import msg

HOUR = 3600
# Every time zone is a whole number of these from UTC.
_QUARTER = 900

PERIODS = {"today": msg("Today"), "24h": msg("24 hours"), "7d": msg("7 days"), "30d": msg("30 days")}
DAYS_IN = {"today": 1, "24h": 1, "7d": 7, "30d": 30}


@dataclass(frozen=True)
class Period:
    edges: tuple[int, ...]
    """The start of each hour or day, and then the end of the last."""

    @property
    def since(self) -> int:
        return self.edges[0]

    @property
    def until(self) -> int:
        return self.edges[-1]

    @property
    def steps(self) -> list["Period"]:
        return [Period(edges) for edges in pairwise(self.edges)]

    @property
    def span(self) -> str:
        """As `find_period` reads it."""
        return f"{self.since}-{self.until}"


def find_period(text: str, now: float, zone: tzinfo | None) -> Period | None:
    """From a key of `PERIODS`, or a `Period.span`."""
    if span := re.fullmatch(r"([0-9]{6,10})-([0-9]{6,10})", text):
        return Period((int(span[1]), int(span[2])))
    if text not in PERIODS:
        return None
    if text == "24h":
        end = hour_start(now, zone) + HOUR
        return Period(tuple(range(end - 24 * HOUR, end + 1, HOUR)))
    moment = datetime.fromtimestamp(now, UTC)
    days = [int(midnight(moment, zone, days=day).timestamp()) for day in range(1 - DAYS_IN[text], 2)]
    return Period((*range(days[0], days[1], HOUR), days[1]) if text == "today" else tuple(days))


def hour_start(moment: float, zone: tzinfo | None) -> int:
    """By the local clock, so that no hour lies across midnight where the zone is not whole hours from UTC."""
    return _hour_of_quarter(int(moment // _QUARTER), zone)


@lru_cache(maxsize=4)
def _hour_of_quarter(quarter: int, zone: tzinfo | None) -> int:
    return quarter * _QUARTER - 60 * datetime.fromtimestamp(quarter * _QUARTER, zone).minute
