"""Searching the journal, and summing it up."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa

from model.support.errors import UserError
from proxy_addon.config.file import load_settings
from proxy_addon.storage import schema
from proxy_addon.storage.database import Database, Row

_PAGE = 1000
_FOLLOW_SECONDS = 0.3
_TAIL = 10
_MAX_FAILURES = 10


@dataclass(frozen=True)
class Search:
    equal: Mapping[str, object] = field(default_factory=dict)
    """Columns and the values that they must have."""
    address: str = ""
    """Part of the address, in any case."""
    since: float = 0.0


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

    def newest(self, search: Search, count: int, before: int | None = None) -> list[Row]:
        """Newest first. `before` is an entry's id."""
        number, query = schema.verdicts.c.id, _matching(search)
        return self._rows((query.where(number < before) if before else query).order_by(number.desc()).limit(count))

    def blocks_by_hour(self, since: float, kind: str, column: str) -> list[Row]:
        """`hour`, `name` and `blocks`, for each value of a column of the counts."""
        table = schema.counts
        query = sa.select(table.c.hour, table.c[column].label("name"), _sum(table.c["count"]).label("blocks"))
        query = query.where(table.c.hour > since - 3600, table.c.kind == kind, table.c.action == "block")
        return self._rows(query.group_by(table.c.hour, table.c[column]))

    def totals(self, search: Search) -> list[Row]:
        """Visits and embeds for each action, reason, category and group, to the hour."""
        table = schema.counts
        keys = [table.c[name] for name in ("action", "reason", "category", "group")]
        sums = [
            _sum(sa.case((table.c.kind == k, table.c["count"]), else_=0)).label(f"{k}s") for k in ("visit", "embed")
        ]
        conditions = (table.c[name] == value for name, value in search.equal.items())
        query = sa.select(*keys, *sums).where(table.c.hour > search.since - 3600, *conditions)
        return self._rows(query.group_by(*keys).order_by(table.c.action.desc(), sums[0].desc()))

    def failed_handshakes(self, since: float) -> list[Row]:
        table = schema.failed_handshakes
        failures = _sum(table.c["count"]).label("failures")
        query = sa.select(table.c.client, table.c.host, failures).where(table.c.hour > since - 3600)
        return self._rows(query.group_by(table.c.client, table.c.host).order_by(failures.desc()))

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
    table = schema.verdicts
    query = sa.select(table).where(table.c.time >= search.since, *(table.c[k] == v for k, v in search.equal.items()))
    return query.where(table.c.address.icontains(search.address, autoescape=True))


def _sum(column: Any) -> sa.Cast[int]:
    return sa.cast(sa.func.sum(column), sa.BigInteger)  # PostgreSQL would give a decimal.
