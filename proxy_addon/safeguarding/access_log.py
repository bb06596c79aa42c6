"""Who has looked at alerts and searches, and who has changed who may."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from proxy_addon.i18n.messages import from_json, to_json
from proxy_addon.storage.database import Database
from proxy_addon.storage.schema import looks

KEEP_DAYS = 365


@dataclass(frozen=True)
class Look:
    id: int
    time: float
    account: str
    client: str
    summary: str
    """It names no subject and no topic, since it outlasts them."""
    subject: str | None


class AccessLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, account: str, client: str, summary: str, subject: str | None = None) -> None:
        values = {"account": account, "client": client, "summary": to_json(summary), "subject": subject}
        with self._database.writing() as connection:
            connection.execute(looks.insert().values(time=time.time(), **values))

    def newest(self, count: int, before: int = 0) -> list[Look]:
        query = sa.select(looks).where(looks.c.id < min(before or 1 << 31, (1 << 31) - 1)).order_by(looks.c.id.desc())
        return [
            Look(**{**row, "summary": from_json(row["summary"])}) for row in self._database.rows(query.limit(count))
        ]


def expire(connection: sa.Connection, oldest_search: float) -> None:
    """Whom a look was about lasts only as long as a search does."""
    is_old = looks.c.time < oldest_search
    connection.execute(looks.update().where(is_old, looks.c.subject.is_not(None)).values(subject=None))
    connection.execute(looks.delete().where(is_old, looks.c.time < time.time() - 86400 * KEEP_DAYS))
