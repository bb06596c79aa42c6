"""Reading, acknowledging and erasing alerts and searches. The caller records each look in the `AccessLog`."""

import time
from collections.abc import Collection
from dataclasses import fields
from typing import Any

import sqlalchemy as sa

from model.searches.topics import TOPICS
from proxy_addon.journal.periods import Period
from proxy_addon.safeguarding.records import Alert, Observation
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import alerts, looks, observations, outbox

_MAX_ID = (1 << 31) - 1
_IS_OPEN = alerts.c.acknowledged.is_(None)
_OBSERVATION = [observations.c[field.name] for field in fields(Observation)]


class AlertStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, *, is_open: bool) -> int:
        query = sa.select(sa.func.count().label("alerts")).where(_IS_OPEN if is_open else ~_IS_OPEN)
        return int(self._database.rows(query)[0]["alerts"])

    def page(self, size: int, start: int, *, is_open: bool) -> list[Alert]:
        """Open ones with the most urgent topic first, so that a flood of others hides none. Then the newest first."""
        ranks = (((alerts.c.kind == "search") & (alerts.c.topic == topic), n) for n, topic in enumerate(TOPICS))
        order = (
            [sa.case(*ranks, else_=len(TOPICS)), alerts.c.last.desc()] if is_open else [alerts.c.acknowledged.desc()]
        )
        query = sa.select(alerts).where(_IS_OPEN if is_open else ~_IS_OPEN).order_by(*order, alerts.c.id.desc())
        return self._alerts(query.limit(size).offset(min(start, _MAX_ID)))

    def find(self, number: int) -> Alert | None:
        return next(iter(self._alerts(sa.select(alerts).where(alerts.c.id == min(number, _MAX_ID)))), None)

    def observations_of(self, alert: Alert) -> list[Observation]:
        """Oldest first."""
        return self._observations(observations.c.alert == alert.id)

    def alerts_about(self, subject: str) -> list[Alert]:
        return self._alerts(sa.select(alerts).where(alerts.c.subject == subject).order_by(alerts.c.first))

    def searches_by(self, subject: str) -> list[Observation]:
        """Oldest first."""
        return self._observations((observations.c.subject == subject) & (observations.c.kind == "search"))

    def subjects(self) -> list[str]:
        """Those of whom an alert or a search is kept."""
        searchers = sa.select(observations.c.subject).where(observations.c.kind == "search")
        return [row["subject"] for row in self._database.rows(sa.union(searchers, sa.select(alerts.c.subject)))]

    def tally(self, groups: Collection[str], period: Period) -> list[Row]:
        """For each kind and topic, how many were `raised`, and how many of those are `acknowledged`."""
        counts = sa.func.count().label("raised"), sa.func.count(alerts.c.acknowledged).label("acknowledged")
        is_within = alerts.c.group.in_(groups) & (alerts.c.first >= period.since) & (alerts.c.first < period.until)
        keys = alerts.c.kind, alerts.c.topic
        return self._database.rows(sa.select(*keys, *counts).where(is_within).group_by(*keys).order_by(*keys))

    def acknowledge(self, number: int, repeats: int, author: str, note: str) -> bool:
        """False unless it is open, and has had just the repeats that the author saw."""
        is_unchanged = (alerts.c.id == number) & _IS_OPEN & (alerts.c.repeats == min(repeats, _MAX_ID))
        statement = alerts.update().where(is_unchanged).values(acknowledged=time.time(), author=author, note=note)
        with self._database.writing() as connection:
            return bool(connection.execute(statement).rowcount)

    def erase(self, subject: str) -> None:
        """Their messages go too if not yet sent, and the access log no longer says whom its looks were about."""
        theirs = sa.select(alerts.c.id).where(alerts.c.subject == subject)
        with self._database.writing() as connection:
            connection.execute(outbox.delete().where(outbox.c.alert.in_(theirs)))
            for table in (observations, alerts):
                connection.execute(table.delete().where(table.c.subject == subject))
            connection.execute(looks.update().where(looks.c.subject == subject).values(subject=None))

    def _alerts(self, query: Any) -> list[Alert]:
        return [Alert(**row) for row in self._database.rows(query)]

    def _observations(self, condition: sa.ColumnElement[bool]) -> list[Observation]:
        query = sa.select(*_OBSERVATION).where(condition).order_by(observations.c.time, observations.c.id)
        return [Observation(**row) for row in self._database.rows(query)]
