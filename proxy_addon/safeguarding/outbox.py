"""The messages that wait to be sent. Each goes at least once to every recipient that the settings have by then.

A row names an alert, or a group's week, and has no text: that is written when it is sent. So an alert that is erased
leaves nothing here, and a recipient whose address is corrected gets what has waited.
"""

import hashlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import alerts, outbox

HOLD_SECONDS = 180
"""Of several machines, the one that holds a message sends it. If that one dies, another takes over after this."""
# A report's row must outlast its week, or the report would be sent again.
_REPORT_SECONDS = 21 * 86400
_COLUMNS = outbox.c.id, outbox.c.alert, outbox.c.group, outbox.c.week, outbox.c.delivered


@dataclass(frozen=True)
class Pending:
    id: int
    alert: int | None
    group: str | None
    week: int | None
    """When the report's week began."""
    delivered: list[str]
    """The `key_of` each recipient that has it."""


def key_of(recipient: str) -> str:
    """An address may hold a password."""
    return hashlib.sha256(recipient.encode()).hexdigest()[:16]


def add_alert(connection: sa.Connection, alert: int) -> None:
    connection.execute(outbox.insert().values(time=time.time(), alert=alert, delivered=[]))


def expire(connection: sa.Connection) -> None:
    is_orphan = outbox.c.alert.is_not(None) & outbox.c.alert.not_in(sa.select(alerts.c.id))
    is_old_report = outbox.c.alert.is_(None) & (outbox.c.time < time.time() - _REPORT_SECONDS)
    connection.execute(outbox.delete().where(is_orphan | is_old_report))


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_reports(self, groups: Iterable[str], week: int) -> None:
        """Those that are there already stay as they are."""
        if rows := [{"time": time.time(), "group": group, "week": week, "delivered": []} for group in groups]:
            with self._database.writing() as connection:
                connection.execute(self._database.upsert(outbox).on_conflict_do_nothing(), rows)

    def pending(self) -> list[Pending]:
        """Alerts before reports, and the oldest first."""
        query = sa.select(*_COLUMNS).where(outbox.c.sent.is_(None)).order_by(outbox.c.alert.is_(None), outbox.c.id)
        return [Pending(**row) for row in self._database.rows(query)]

    def hold(self, messages: Sequence[Pending], holder: str) -> list[Pending]:
        """Those that no other machine holds, as they are now."""
        if not messages:
            return []
        now, column, numbers = time.time(), outbox.c, [message.id for message in messages]
        is_free = column.sent.is_(None) & (
            column.holder.is_(None) | (column.holder == holder) | (column.held_until < now)
        )
        statement = outbox.update().where(column.id.in_(numbers), is_free)
        with self._database.writing() as connection:
            held = connection.execute(
                statement.values(holder=holder, held_until=now + HOLD_SECONDS).returning(*_COLUMNS)
            )
            return sorted((Pending(**row) for row in held.mappings()), key=lambda message: numbers.index(message.id))

    def note_delivery(self, message: Pending, recipient: str) -> None:
        is_it = outbox.c.id == message.id
        with self._database.writing() as connection:
            if (delivered := connection.scalar(sa.select(outbox.c.delivered).where(is_it))) is not None:
                connection.execute(outbox.update().where(is_it).values(delivered=[*delivered, key_of(recipient)]))

    def finish(self, message: Pending) -> None:
        with self._database.writing() as connection:
            connection.execute(outbox.update().where(outbox.c.id == message.id).values(sent=time.time()))

    def delivery_of(self, alert: int) -> Row | None:
        """To whom its message is `delivered`, and when it was `sent` to the last of them. None if it has none."""
        query = sa.select(outbox.c.sent, outbox.c.delivered).where(outbox.c.alert == alert)
        return next(iter(self._database.rows(query)), None)
