"""One group's week, from the journal and the alerts. It names no person, and has no search's words."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlsplit

from proxy_addon.admin.history import History
from proxy_addon.admin.renaming import names_since
from proxy_addon.config.schedule import midnight
from proxy_addon.config.schema import Settings
from proxy_addon.filtering.verdict import UNREAD, Reason
from proxy_addon.i18n.messages import category_title, msg, nmsg
from proxy_addon.i18n.reasons import REASONS
from proxy_addon.journal.periods import HOUR, Period
from proxy_addon.journal.query import JournalQuery, Search
from proxy_addon.safeguarding.records import title_of
from proxy_addon.safeguarding.store import AlertStore
from proxy_addon.storage.database import Database, Row

_TOP_SITES = 10

Line = tuple[str, int, int]
"""A name and two counts."""


@dataclass(frozen=True)
class WeeklyReport:
    group: str
    period: Period
    visits: int
    attempts: list[Line]
    """By category or reason: visits that were blocked, and those that were only noted."""
    blocked_sites: list[tuple[str, int]]
    visited_sites: list[tuple[str, int]]
    """The journal has them only in its mode "all"."""
    unread: list[Line]
    """By reason: visits, and embeds."""
    alerts: list[Line] | None
    """By topic: open, and acknowledged. None for a reader who may not see them."""
    checked: float | None
    """When a device of the group last showed that filtering works."""
    checked_anywhere: float | None
    caveats: list[str]


def week(settings: Settings, now: float, ago: int = 0) -> Period:
    """Weeks begin at midnight on the day that reports are sent. With `ago` 0, it is the one under way."""
    moment, zone = datetime.fromtimestamp(now, UTC), settings.timezone
    start = -((moment.astimezone(zone).weekday() - settings.reports.when.day) % 7) - 7 * ago
    return Period(tuple(int(midnight(moment, zone, days).timestamp()) for days in (start, start + 7)))


def week_from(settings: Settings, start: int) -> Period:
    return Period((start, int(midnight(datetime.fromtimestamp(start, UTC), settings.timezone, 7).timestamp())))


def build_report(
    database: Database, settings: Settings, group: str, period: Period, *, with_alerts: bool
) -> WeeklyReport:
    journal, names = JournalQuery(database), names_since(History(database), group, period.since)
    searches = [Search({"group": name}, since=period.since, until=period.until) for name in names]
    totals = [row for search in searches for row in journal.totals(search) if row["reason"] != Reason.TEST_PAGE]
    addresses = [row for search in searches for row in journal.visited_addresses(search)]
    attempts = (
        (_why(row), row["visits"] * (row["action"] == "block"), row["visits"] * (row["action"] == "log"))
        for row in totals
    )
    unread = ((REASONS[row["reason"]], row["visits"], row["embeds"]) for row in totals if row["reason"] in UNREAD)
    alerts = [
        (title_of(row["kind"], row["topic"]), row["raised"] - row["acknowledged"], row["acknowledged"])
        for row in (AlertStore(database).tally(names, period) if with_alerts else ())
    ]
    checks, visits = journal.last_checks(), sum(row["visits"] for row in totals)
    return WeeklyReport(
        group,
        period,
        visits,
        _summed(attempts),
        _top_sites(row for row in addresses if row["action"] != "allow"),
        _top_sites(row for row in addresses if row["action"] == "allow"),
        _summed(unread),
        alerts if with_alerts else None,
        checks.get(group),
        max(checks.values(), default=None),
        _caveats(settings, period, journal.first_hour(), has_traffic=bool(totals), with_alerts=with_alerts),
    )


def _why(row: Row) -> str:
    return category_title(row["category"]) if row["category"] else REASONS[row["reason"]]


def _summed(lines: Iterable[Line]) -> list[Line]:
    first, second = Counter[str](), Counter[str]()
    for name, one, other in lines:
        first[name] += one
        second[name] += other
    summed = ((name, first[name], second[name]) for name in first if first[name] or second[name])
    return sorted(summed, key=lambda line: (-line[1], -line[2], line[0]))


def _top_sites(rows: Iterable[Row]) -> list[tuple[str, int]]:
    visits = Counter[str]()
    for row in rows:
        if row["reason"] not in (Reason.OWN_PAGE, Reason.TEST_PAGE):
            visits[_host(row["address"])] += row["count"]
    return sorted(visits.items(), key=lambda site: (-site[1], site[0]))[:_TOP_SITES]


def _host(address: str) -> str:
    try:
        return (urlsplit(address).hostname or address).removeprefix("www.")
    except ValueError:
        return address


def _caveats(
    settings: Settings, period: Period, first_hour: int | None, *, has_traffic: bool, with_alerts: bool
) -> list[str]:
    caveats, age = list[str](), (time.time() - period.since) / 86400
    if settings.journal.mode == "none":
        caveats.append(msg("The journal is turned off in the settings, so nothing new is counted or listed."))
    elif age > settings.journal.keep_days:
        caveats.append(
            nmsg(
                "The journal keeps only the last day, so the counts for this period are incomplete.",
                "The journal keeps only the last {n} days, so the counts for this period are incomplete.",
                settings.journal.keep_days,
            )
        )
    elif not has_traffic:
        caveats.append(
            msg("Lexgate saw no traffic from this group. If its devices were in use, they are not filtered.")
        )
    elif first_hour and first_hour > period.since + 24 * HOUR:
        caveats.append(msg("The journal begins partway through this week."))
    if with_alerts and settings.searches.keep == "none":
        caveats.append(msg("Nothing is kept of searches, so no alert is raised."))
    elif with_alerts and age > settings.searches.keep_days:
        caveats.append(msg("Alerts from this week may have expired."))
    return caveats
