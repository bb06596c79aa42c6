"""Searching the journal, and summing it up."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from model.support.errors import UserError
from proxy_addon.config.file import load_settings
from proxy_addon.journal.periods import HOUR, Period
from proxy_addon.journal.terms import Terms
from proxy_addon.storage import schema
from proxy_addon.storage.database import Database, Row

_PAGE = 1000
_FOLLOW_SECONDS = 0.3
_TAIL = 10
_MAX_FAILURES = 10
NONE = "(none)"
"""In `Search.equal`, it stands for no group or no category."""


@dataclass(frozen=True)
class Search:
    equal: Mapping[str, object] = field(default_factory=dict)
    """Columns and the values that they must have."""
    terms: Terms | None = None
    since: float = 0.0
    until: float | None = None
    last: int | None = None
    """The highest id, so that a search gives what it gave when that entry was the newest."""


@dataclass(frozen=True)
class Page:
    entries: list[Row]
    """Newest first."""
    total: int
    newer: int
    """How many of the total come before this page."""

    @property
    def older(self) -> int:
        return self.total - self.newer - len(self.entries)


def parse_period(text: str) -> int | None:
    """The seconds in "30m", "12h" or "7d"."""
    match = re.fullmatch(r"([0-9]{1,5}) ?([mhd])", text.strip().lower())
    return int(match[1]) * {"m": 60, "h": 3600, "d": 86400}[match[2]] if match else None


def parse_since(text: str, now: float) -> float:
    """From a period ago, or from a local date and time."""
    seconds = parse_period(text)
    return datetime.fromisoformat(text.strip()).timestamp() if seconds is None else now - seconds


class JournalQuery:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._rows = database.rows

    @classmethod
    def open(cls, config: Path | None, state_dir: Path) -> Self:
        """For a process other than the proxy's."""
        database = Database(state_dir, load_settings(config).journal.database)
        if not database.exists:
            raise UserError(f"{database.name}: there is no journal yet. Give the proxy's own --state-dir.")
        return cls(database)

    def entries(self, search: Search) -> Iterator[Row]:
        """Oldest first."""
        return self._paged(_matching(search), 0)

    def follow(self, search: Search) -> Iterator[Row]:
        """The last few entries, as `tail -f` gives them, or all from `search.since`. Then each new one, without end."""
        table, after = schema.verdicts, 0
        if not search.since and (tail := self.newest(search, _TAIL)):
            after = tail[-1]["id"] - 1
        seen, failures = None, 0
        while True:
            try:
                # A journal that has been moved away is the proxy's to make again, with the right owner.
                if self._database.exists and (end := self._last()) and end != seen:
                    if seen and self._last(table.c.id == seen["id"]) != seen:  # It has expired, or the file is another.
                        seen = self._last(table.c.time <= seen["time"])
                        after = seen["id"] if seen else 0
                    for entry in self._paged(_matching(search).where(table.c.id <= end["id"]), after):
                        yield entry
                        after = entry["id"]
                    seen, after = end, end["id"]  # Entries that do not match are not searched again.
                failures = 0
            except UserError:  # One read fails if the file is replaced during it.
                if (failures := failures + 1) == _MAX_FAILURES:
                    raise
            time.sleep(_FOLLOW_SECONDS)

    def newest(self, search: Search, count: int) -> list[Row]:
        """Newest first."""
        return self._rows(_matching(search).order_by(schema.verdicts.c.id.desc()).limit(count))

    def last_id(self) -> int:
        """0 if there is no entry."""
        return int(last["id"]) if (last := self._last()) else 0

    def count(self, search: Search, after: int = 0) -> int:
        """`after` is an entry's id."""
        query = sa.select(sa.func.count().label("entries")).where(*_conditions(search), schema.verdicts.c.id > after)
        return int(self._rows(query)[0]["entries"])

    def page(self, search: Search, size: int, before: int = 0, after: int = 0) -> Page:
        """The entries just before an id, or just after one. Past either end, it is the first page."""
        number, entries = schema.verdicts.c.id, []
        search = replace(search, last=self.last_id()) if search.last is None else search
        if before:
            entries = self._rows(_matching(search).where(number < before).order_by(number.desc()).limit(size))
        elif after:
            entries = self._rows(_matching(search).where(number > after).order_by(number).limit(size))[::-1]
            entries = entries if len(entries) == size else []
        if entries:
            return Page(entries, self.count(search), self.count(search, after=entries[0]["id"]))
        entries = self.newest(search, size)
        return Page(entries, self.count(search) if len(entries) == size else len(entries), 0)

    def tally(self, period: Period, last: int) -> list[Row]:
        """The `count` of entries up to an id, for each `step` of a period, kind, action, reason, category and group."""
        keys = [schema.verdicts.c[name] for name in ("kind", "action", "reason", "category", "group")]
        queries: Iterator[Any] = (
            sa.select(sa.literal_column(str(number)).label("step"), *keys, sa.func.count().label("count"))
            .where(*_conditions(Search(since=step.since, until=step.until, last=last)))
            .group_by(*keys)
            for number, step in enumerate(period.steps)
        )
        return self._rows(sa.union_all(*queries))

    def count_blocks(self, period: Period) -> int:
        """How many blocks and would-be blocks were counted in the hours that lie wholly in a period."""
        table = schema.counts
        query = sa.select(sa.func.coalesce(_sum(table.c["count"]), 0).label("count")).where(table.c.action != "allow")
        return int(self._rows(query.where(table.c.hour.between(period.since, period.until - HOUR)))[0]["count"])

    def first_hour(self) -> int | None:
        """The earliest in which anything was counted."""
        first: int | None = self._rows(sa.select(sa.func.min(schema.counts.c.hour).label("hour")))[0]["hour"]
        return first

    def totals(self, search: Search) -> list[Row]:
        """Visits and embeds for each action, reason, category and group, to the hour."""
        table = schema.counts
        keys = [table.c[name] for name in ("action", "reason", "category", "group")]
        sums = [
            _sum(sa.case((table.c.kind == k, table.c["count"]), else_=0)).label(f"{k}s") for k in ("visit", "embed")
        ]
        conditions = (table.c[name] == value for name, value in search.equal.items())
        query = sa.select(*keys, *sums).where(*_overlapping(table, search), *conditions)
        return self._rows(query.group_by(*keys).order_by(table.c.action.desc(), sums[0].desc()))

    def visited_addresses(self, search: Search) -> list[Row]:
        """The `count` of visits for each address, action and reason."""
        keys = [schema.verdicts.c[name] for name in ("address", "action", "reason")]
        query = sa.select(*keys, sa.func.count().label("count")).where(*_conditions(search))
        return self._rows(query.where(schema.verdicts.c.kind == "visit").group_by(*keys))

    def last_checks(self) -> dict[str, float]:
        """For each group, when one of its devices last showed that filtering works."""
        return {row["group"]: row["time"] for row in self._rows(sa.select(schema.checks))}

    def failed_handshakes(self, search: Search) -> list[Row]:
        table = schema.failed_handshakes
        failures = _sum(table.c["count"]).label("failures")
        query = sa.select(table.c.client, table.c.host, failures).where(*_overlapping(table, search))
        return self._rows(query.group_by(table.c.client, table.c.host).order_by(failures.desc(), table.c.host))

    def _paged(self, query: Any, after: int) -> Iterator[Row]:
        """A page at a time, so that a slow reader never holds the writer up."""
        number = schema.verdicts.c.id
        while rows := self._rows(query.where(number > after).order_by(number).limit(_PAGE)):
            yield from rows
            after = rows[-1]["id"]

    def _last(self, *conditions: sa.ColumnElement[bool]) -> Row | None:
        """The `id` and `time` of the newest such entry."""
        table = schema.verdicts
        query = sa.select(table.c.id, table.c.time).where(*conditions).order_by(table.c.id.desc()).limit(1)
        return next(iter(self._rows(query)), None)


def _matching(search: Search) -> Any:
    return sa.select(schema.verdicts).where(*_conditions(search))


def _conditions(search: Search) -> Iterator[sa.ColumnElement[bool]]:
    column = schema.verdicts.c
    for name, value in search.equal.items():
        yield sa.func.coalesce(column[name], "").in_(["", NONE]) if value == NONE else column[name] == value
    if search.terms:
        yield sa.or_(sa.false(), *_alternatives(search.terms))
    if search.since:
        yield column.time >= search.since
    if search.until is not None:
        yield column.time < search.until
    if search.last is not None:
        yield column.id <= search.last


def _alternatives(terms: Terms) -> Iterator[sa.ColumnElement[bool]]:
    column = schema.verdicts.c
    yield from (column.address.icontains(part, autoescape=True) for part in terms.addresses)
    if terms.reference:
        yield column.reference == terms.reference
    if terms.user:
        yield column.user == terms.user
    if terms.former_user:
        yield column.user.is_not(None) & (sa.func.lower(column.user) == sa.func.lower(terms.former_user))
    if terms.devices:
        is_theirs = column.device.in_(terms.devices) | column.client.in_(terms.devices)
        yield is_theirs & sa.func.coalesce(column.device, "").not_in(terms.other_devices)


def _overlapping(table: sa.Table, search: Search) -> Iterator[sa.ColumnElement[bool]]:
    """The hours that lie in a search's time, even in part."""
    yield table.c.hour > search.since - HOUR
    if search.until is not None:
        yield table.c.hour < search.until


def _sum(column: Any) -> sa.Cast[int]:
    return sa.cast(sa.func.sum(column), sa.BigInteger)  # PostgreSQL would give a decimal.
