"""Searching the journal, and summing it up."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from model.errors import UserError
from proxy_addon.journal import schema

Entry = Mapping[Any, Any]
_PAGE = 1000
_FOLLOW_SECONDS = 0.3


@dataclass(frozen=True)
class Search:
    equal: dict[str, str] = field(default_factory=dict)
    """Columns and the values that they must have."""
    address: str = ""
    """Part of the address, in any case."""
    since: float = 0.0


def parse_since(text: str, now: float) -> float:
    """From "30m", "12h" or "7d" ago, or from a local date and time."""
    if match := re.fullmatch(r"([0-9]{1,6}) ?([mhd])", text.strip().lower()):
        return now - int(match[1]) * {"m": 60, "h": 3600, "d": 86400}[match[2]]
    return datetime.fromisoformat(text.strip()).timestamp()


class Reader:
    def __init__(self, state_dir: Path) -> None:
        self._path = schema.journal_path(state_dir)
        with schema.explaining(self._path):
            if not self._path.exists():
                raise UserError(f"{self._path}: there is no journal yet. Give the proxy's own --state-dir.")
        self._engine = schema.open_journal(self._path)

    def entries(self, search: Search, *, follow: bool = False) -> Iterator[Entry]:
        """Oldest first, a page at a time, so that a slow reader never holds the writer up."""
        table, last = schema.verdicts, 0
        query = sa.select(table).where(
            table.c.time >= search.since, *(table.c[k] == v for k, v in search.equal.items())
        )
        query = (
            query.where(table.c.address.icontains(search.address, autoescape=True)).order_by(table.c.id).limit(_PAGE)
        )
        while (rows := self._rows(query.where(table.c.id > last))) or follow:
            yield from rows
            if rows:
                last = rows[-1]["id"]
            else:
                time.sleep(_FOLLOW_SECONDS)

    def totals(self, search: Search) -> list[Entry]:
        """Visits and embeds for each action, reason, category and group, to the hour."""
        table = schema.counts
        keys = [table.c[name] for name in ("action", "reason", "category", "group")]
        sums = [
            sa.func.sum(sa.case((table.c.kind == k, table.c["count"]), else_=0)).label(f"{k}s")
            for k in ("visit", "embed")
        ]
        conditions = (table.c[name] == value for name, value in search.equal.items())
        query = sa.select(*keys, *sums).where(table.c.hour > search.since - 3600, *conditions)
        return self._rows(query.group_by(*keys).order_by(table.c.action.desc(), sums[0].desc()))

    def failed_handshakes(self, since: float) -> list[Entry]:
        table = schema.failed_handshakes
        failures = sa.func.sum(table.c["count"]).label("failures")
        query = sa.select(table.c.client, table.c.host, failures).where(table.c.hour > since - 3600)
        return self._rows(query.group_by(table.c.client, table.c.host).order_by(failures.desc()))

    def _rows(self, query: Any) -> list[Entry]:
        with schema.explaining(self._path), self._engine.connect() as connection:
            return list(connection.execute(query).mappings())
