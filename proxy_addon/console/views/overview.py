"""The first page: blocks over time, what went unread, and devices that refuse the certificate."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from starlette.responses import Response

from proxy_addon.console.context import RequestContext
from proxy_addon.console.labels import UNREAD
from proxy_addon.journal.query import JournalQuery, Search
from proxy_addon.storage.database import Row

PERIODS = {"24h": "24 hours", "7d": "7 days", "30d": "30 days"}
# The style sheet has a colour for each of these, and one more for the rest.
_MAX_SERIES = 5
_MAX_DEVICES, _MAX_HOSTS = 20, 6


@dataclass(frozen=True)
class Chart:
    series: list[str]
    columns: list[tuple[str, list[int]]]
    """Each period's name, and its count for each series."""
    top: int


def show(context: RequestContext) -> Response:
    period = context["period"] if context["period"] in PERIODS else "24h"
    by = "group" if context["by"] == "group" else "category"
    kind = "embed" if context["kind"] == "embed" else "visit"
    journal, starts = JournalQuery(context.console.database), _starts(period, context.local)
    # Queries include the whole hour that `since` falls in, so give the last second of the first hour.
    since = min(starts) + 3599
    totals = journal.totals(Search(since=since))
    blocks = [row for row in totals if row["action"] == "block"]
    unread = _sums([row for row in totals if row["reason"] in UNREAD], "reason")
    faults = (
        [f"The last good settings are in force. {context.console.watcher.fault}"]
        if context.console.watcher.fault
        else []
    )
    if (validity := context.console.ca_validity) and (warning := validity.warning(context.console.state_dir)):
        faults.append(warning)
    if context.rules.settings.journal.mode == "none":
        faults.append('Nothing is being counted, as the journal\'s mode is "none".')
    return context.render(
        "overview.html",
        choice={"period": period, "by": by, "kind": kind},
        periods=PERIODS,
        warnings=[*faults, *context.rules.warnings],
        outdated=context.rules.outdated,
        requests=sum(row["visits"] + row["embeds"] for row in totals),
        visits=sum(row["visits"] for row in blocks),
        embeds=sum(row["embeds"] for row in blocks),
        noted=sum(row["visits"] for row in totals if row["action"] == "log"),
        chart=_chart(journal.blocks_by_hour(since, kind, by), starts),
        categories=_sums(blocks, "category"),
        groups=_sums(blocks, "group"),
        unread=sorted(unread, key=lambda row: UNREAD.index(row[0])),
        devices=_devices(journal.failed_handshakes(since)),
    )


def _starts(period: str, local: Callable[[float], datetime]) -> dict[float, str]:
    """When each column begins, and its name."""
    now = time.time()
    if period == "24h":
        hours = (now // 3600 * 3600 - 3600 * back for back in range(23, -1, -1))
        return {hour: f"{local(hour):%H:%M}" for hour in hours}
    today = local(now).replace(hour=0, minute=0, second=0, microsecond=0)
    days = (today - timedelta(days=back) for back in range(int(period[:-1]) - 1, -1, -1))
    return {day.timestamp(): f"{day.day} {day:%b}" for day in days}


def _chart(rows: list[Row], starts: dict[float, str]) -> Chart:
    sizes = Counter[str]()
    for row in rows:
        sizes[row["name"]] += row["blocks"]
    series = sorted(name for name in sizes if name)
    series = [name for name in series if len(series) <= _MAX_SERIES or name in dict(sizes.most_common(_MAX_SERIES))]
    series += [""] if len(series) < len(sizes) else []
    columns = {start: [0] * len(series) for start in starts}
    for row in rows:
        start = max((start for start in starts if start <= row["hour"]), default=min(starts))
        columns[start][series.index(row["name"]) if row["name"] in series else -1] += row["blocks"]
    highest = max(map(sum, columns.values()))
    top = next(step * 10**power for power in range(20) for step in (2, 4, 6, 8, 10) if step * 10**power >= highest)
    return Chart(series, [(starts[start], counts) for start, counts in columns.items()], top)


def _sums(rows: list[Row], column: str) -> list[tuple[str, int, int]]:
    """Each value of a column, with its visits and its embeds."""
    visits, embeds = Counter[str](), Counter[str]()
    for row in rows:
        visits[row[column]] += row["visits"]
        embeds[row[column]] += row["embeds"]
    return [(name, count, embeds[name]) for name, count in visits.most_common()]


def _devices(rows: list[Row]) -> list[tuple[str, int, list[str], int]]:
    """Each device, its failures, the hosts that it refused most, and how many more there are."""
    by_client: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_client[row["client"]].append(row)
    devices = [
        (
            client,
            sum(row["failures"] for row in own),
            [row["host"] for row in own[:_MAX_HOSTS]],
            len(own[_MAX_HOSTS:]),
        )
        for client, own in by_client.items()
    ]
    return sorted(devices, key=lambda device: -device[1])[:_MAX_DEVICES]
