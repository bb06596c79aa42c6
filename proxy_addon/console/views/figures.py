"""The Overview's figures. Each that has a link is counted from the entries that the link lists."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from proxy_addon.config.schema import Settings
from proxy_addon.console.formats import link
from proxy_addon.console.views.colours import colour_of
from proxy_addon.filtering.verdict import UNREAD
from proxy_addon.journal.periods import Period
from proxy_addon.journal.query import NONE, JournalQuery, Search
from proxy_addon.storage.database import Row

_KINDS = ("visit", "embed")
_MAX_SERIES = 8


@dataclass(frozen=True)
class Figure:
    count: int
    link: str | None = None


@dataclass(frozen=True)
class Series:
    column: str
    """The journal's `group`, `category` or `reason`. It is empty for those that a chart shows together."""
    name: str
    colour: str


OTHERS = Series("", "", "series0")


@dataclass(frozen=True)
class Line:
    series: Series
    visits: Figure
    embeds: Figure


@dataclass(frozen=True)
class Bar:
    start: int
    total: Figure
    parts: dict[Series, int]


@dataclass(frozen=True)
class Chart:
    totals: dict[Series, int]
    bars: list[Bar]
    top: int


class Figures:
    def __init__(self, journal: JournalQuery, settings: Settings, name: str, period: Period, now: float) -> None:
        """`name` is the period's."""
        self._settings, self._period = settings, period
        # Read before the entries, so that what is written meanwhile is not taken for lost.
        counted = journal.count_blocks(period)
        totals = journal.totals(Search({"action": "allow"}, since=period.since, until=period.until))
        last = journal.last_id()
        self._entries = journal.tally(period, last)
        self._snapshot = {"period": name, "at": int(now), "last": last}
        self._allowed = Counter[tuple[str, str]]()
        for row in totals:
            self._allowed.update({(row["reason"], kind): row[f"{kind}s"] for kind in _KINDS})
        listed = _total(self._entries) - _total(self._rows(action="allow"))
        self.lost = max(0, counted - listed)
        """Blocks that were counted while there was no room for their entries."""
        self.requests = self._allowed.total() + listed + self.lost

    def figure(self, **equal: str) -> Figure:
        return self._linked(_total(self._rows(**equal)), equal)

    def lines(self, action: str, by: str) -> list[Line]:
        """By "group" or by "category", the most visits first."""
        lines = []
        for series, rows in self._split(self._rows(action=action), by).items():
            equal = {"action": action, series.column: series.name}
            equal |= {"category": NONE} if series.column == "reason" else {}
            counts = {kind: _total(row for row in rows if row["kind"] == kind) for kind in _KINDS}
            lines.append(Line(series, *(self._linked(n, equal | {"kind": kind}) for kind, n in counts.items())))
        return sorted(lines, key=lambda line: (-line.visits.count, -line.embeds.count, line.series.name))

    def unread(self) -> list[Line]:
        lines = (Line(Series("reason", why, ""), *(self._unread(why, kind) for kind in _KINDS)) for why in UNREAD)
        return [line for line in lines if line.visits.count or line.embeds.count]

    def chart(self, action: str, kind: str, by: str) -> Chart:
        split = self._split(self._rows(action=action, kind=kind), by)
        shown: dict[str, Series] = {}
        for series in sorted(split, key=lambda series: (-_total(split[series]), series.name)):
            if len(shown) < _MAX_SERIES:
                shown.setdefault(series.colour, series)
        order = [*(shown[colour] for colour in sorted(shown)), OTHERS]
        steps = [Counter[Series]() for _ in self._period.steps]
        for series, rows in split.items():
            for row in rows:
                steps[row["step"]][series if series in order else OTHERS] += row["count"]
        bars = [
            Bar(
                step.since,
                self._linked(counts.total(), {"action": action, "kind": kind, "period": step.span}),
                {series: counts[series] for series in order if counts[series]},
            )
            for step, counts in zip(self._period.steps, steps, strict=True)
        ]
        highest, totals = max(bar.total.count for bar in bars), sum(steps, Counter[Series]())
        top = next(n * 10**power for power in range(20) for n in (2, 4, 6, 8, 10) if n * 10**power >= highest)
        return Chart({series: totals[series] for series in order if totals[series]}, bars, top)

    def _unread(self, reason: str, kind: str) -> Figure:
        """What is allowed is counted, but seldom has an entry."""
        listed = self.figure(reason=reason, kind=kind)
        unlisted = self._allowed[reason, kind] - _total(self._rows(action="allow", reason=reason, kind=kind))
        return Figure(listed.count + unlisted) if unlisted > 0 else listed

    def _rows(self, **equal: str) -> list[Row]:
        rows = self._entries
        for column, value in equal.items():
            rows = [row for row in rows if row[column] == value]
        return rows

    def _split(self, rows: Iterable[Row], by: str) -> dict[Series, list[Row]]:
        """A block that has no category goes by its reason."""
        split: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in rows:
            column = "reason" if by == "category" and not row["category"] else by
            split[column, row[column] or NONE].append(row)
        return {Series(*key, colour_of(*key, self._settings)): own for key, own in split.items()}

    def _linked(self, count: int, query: dict[str, str]) -> Figure:
        return Figure(count, link("/journal", **(self._snapshot | query)) if count else None)


def _total(rows: Iterable[Row]) -> int:
    return sum(row["count"] for row in rows)
