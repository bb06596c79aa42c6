"""Who changed what. A change to the settings keeps the file's text before and after, so that it can be undone."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from proxy_addon.i18n.messages import from_json, to_json
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import changes

# Of each kind, so that a week of pauses does not push out the settings' last good version.
KEPT_CHANGES = 500


@dataclass(frozen=True)
class Change:
    number: int
    time: float
    author: str | None
    """None for an edit that was made to the file itself."""
    summary: str
    before: str | None
    after: str | None


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, author: str | None, summary: str, before: str | None = None, after: str | None = None) -> int:
        values = {"time": time.time(), "author": author, "summary": to_json(summary), "before": before, "after": after}
        is_alike = changes.c.after.is_(None) if after is None else changes.c.after.is_not(None)
        kept = sa.select(changes.c.id).where(is_alike).order_by(changes.c.id.desc()).limit(KEPT_CHANGES)
        with self._database.writing() as connection:
            number = connection.execute(changes.insert().values(values).returning(changes.c.id)).scalar_one()
            connection.execute(changes.delete().where(is_alike, changes.c.id.not_in(kept)))
        return int(number)

    def newest(self, count: int, before: int = 0) -> list[Change]:
        return self._newest(count, changes.c.id < min(before or 1 << 31, (1 << 31) - 1))

    def find(self, number: int) -> Change | None:
        return next(iter(self._newest(1, changes.c.id == number)), None) if number < 1 << 31 else None

    def last_saved(self) -> str | None:
        """The settings as the console last knew them."""
        return next((change.after for change in self._newest(1, changes.c.after.is_not(None))), None)

    def saved_since(self, moment: float) -> list[Change]:
        """The console's own changes to the settings, oldest first."""
        is_saved = changes.c.after.is_not(None) & changes.c.author.is_not(None)
        return self._newest(KEPT_CHANGES, is_saved & (changes.c.time > moment))[::-1]

    def _newest(self, count: int, condition: sa.ColumnElement[bool]) -> list[Change]:
        query = sa.select(changes).where(condition).order_by(changes.c.id.desc()).limit(count)
        return [_change(row) for row in self._database.rows(query)]


def _change(row: Row) -> Change:
    return Change(row["id"], row["time"], row["author"], from_json(row["summary"]), row["before"], row["after"])
