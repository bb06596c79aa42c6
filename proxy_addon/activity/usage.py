"""The time that each user or device has used: a worker's own count, and sharing it through the database."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo

import sqlalchemy as sa
from cachetools import TTLCache

from model.support.errors import UserError
from proxy_addon.config.schedule import midnight
from proxy_addon.filtering.activity import PICTURES_PER_SIGN, Activity, signs_of_use
from proxy_addon.filtering.exchange import FinishedExchange, Sink
from proxy_addon.filtering.rules import Rules
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import Address
from proxy_addon.net.neighbours import Neighbours
from proxy_addon.storage.batch_writer import BatchWriter
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import time_used

_KEPT_SECONDS = 2 * 86400
_MAX_SUBJECTS = 100_000
_READ_SECONDS = 1.0
# A row is stamped before its transaction commits, and by another machine's clock.
_READ_AGAIN_SECONDS = 30


@dataclass(frozen=True)
class Use:
    group: str
    activity: Activity

    def seconds_today(self, now: datetime, zone: tzinfo | None) -> int:
        return self.activity.seconds(midnight(now, zone).timestamp(), now.timestamp())


class UsageMeter(Sink):
    """Counts only for groups that have an allowance."""

    def __init__(self, rules: Callable[[], Rules], neighbours: Neighbours) -> None:
        self._rules = rules
        self._neighbours = neighbours
        self._pictures: TTLCache[str, list[int]] = TTLCache(_MAX_SUBJECTS, 60)
        self.uses: dict[str, Use] = {}
        """By subject."""
        self.on_use: Callable[[str, Use], None] = self.add

    def seconds_used(self, principal: Principal, now: datetime) -> int:
        use = self.uses.get(principal.subject)
        return use.seconds_today(now, self._rules().settings.timezone) if use else 0

    def record(self, finished: FinishedExchange) -> None:
        exchange = finished.exchange
        if not (exchange.group and exchange.group in self._rules().metered and (signs := signs_of_use(finished))):
            return
        subject = Principal(exchange.client, exchange.user, self._neighbours.hardware_of(exchange.client)).subject
        this_minute = self._pictures.setdefault(subject, [0])
        this_minute[0] += signs
        if this_minute[0] >= PICTURES_PER_SIGN:
            del self._pictures[subject]
            self.on_use(subject, Use(exchange.group, Activity.at(time.time())))

    def record_failed_handshake(self, client: Address, host: str) -> None:
        """That uses no time."""

    def add(self, subject: str, use: Use) -> None:
        _merge(self.uses, subject, use)


class UsageSync(BatchWriter[dict[str, Use]]):
    """Writes what a meter counts, and gives it what other workers have. Without the database, each counts alone."""

    def __init__(self, database: Database, meter: UsageMeter, rules: Callable[[], Rules]) -> None:
        self._meter = meter
        self._rules = rules
        self._read_at = 0.0
        super().__init__(database, "time used", dict)
        meter.on_use = self._add
        self._read()  # A restart must not give anyone a moment of fresh time.

    def _add(self, subject: str, use: Use) -> None:
        with self._lock:
            before = self._meter.uses.get(subject)
            self._meter.add(subject, use)
            if self._meter.uses[subject] != before:
                _merge(self._batch, subject, use)

    def _flush(self) -> None:
        super()._flush()
        if time.time() > self._read_at + _READ_SECONDS:
            self._read()

    def _read(self) -> None:
        started = time.time()
        with suppress(UserError):
            if self._rules().metered and self._database.exists:
                for subject, use in read_uses(self._database, self._read_at - _READ_AGAIN_SECONDS).items():
                    with self._lock:
                        self._meter.add(subject, use)
                self._read_at = started

    def _write(self, connection: sa.Connection, batch: dict[str, Use]) -> None:
        for subject, use in batch.items():
            stored = connection.execute(sa.select(time_used).where(time_used.c.subject == subject)).mappings().first()
            activity = use.activity | (_use(stored).activity if stored else Activity())
            values = {"group": use.group, "first_slot": activity.first, "slots": f"{activity.slots:x}"}
            values["changed"] = time.time()
            statement = self._database.upsert(time_used).values(subject=subject, **values)
            connection.execute(statement.on_conflict_do_update(index_elements=["subject"], set_=values))

    def _expire(self, connection: sa.Connection) -> None:
        oldest = time.time() - _KEPT_SECONDS
        connection.execute(time_used.delete().where(time_used.c.changed < oldest))
        with self._lock:
            uses = self._meter.uses.items()
            self._meter.uses = {subject: use for subject, use in uses if use.activity.end > oldest}

    def _put_back(self, batch: dict[str, Use]) -> None:
        for subject, use in batch.items():
            _merge(self._batch, subject, use)


def read_uses(database: Database, since: float = 0) -> dict[str, Use]:
    return {row["subject"]: _use(row) for row in database.rows(sa.select(time_used).where(time_used.c.changed > since))}


def _use(row: Row) -> Use:
    return Use(row["group"], Activity(row["first_slot"], int(row["slots"], 16)))


def _merge(uses: dict[str, Use], subject: str, use: Use) -> None:
    uses[subject] = Use(use.group, use.activity | uses[subject].activity) if subject in uses else use
