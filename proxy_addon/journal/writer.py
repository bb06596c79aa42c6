"""The sink that writes verdicts, and counts by the hour, to the journal."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from model.support.errors import printable
from proxy_addon.config.schema import Settings
from proxy_addon.filtering.exchange import FinishedExchange, Sink
from proxy_addon.filtering.verdict import Action
from proxy_addon.journal.periods import hour_start
from proxy_addon.net.addresses import Address
from proxy_addon.net.device_keys import device_key
from proxy_addon.net.neighbours import Neighbours
from proxy_addon.net.redaction import redact_url
from proxy_addon.storage import schema
from proxy_addon.storage.batch_writer import BatchWriter
from proxy_addon.storage.database import Database

# While the disk is full, this many entries wait in memory. Later ones are only counted.
_MAX_WAITING = 20_000
_MAX_DETAIL = 500


@dataclass
class _Batch:
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    counts: Counter[tuple[Any, ...]] = field(default_factory=Counter)
    handshakes: Counter[tuple[Any, ...]] = field(default_factory=Counter)
    checks: dict[str, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.counts or self.handshakes)


class JournalWriter(BatchWriter[_Batch], Sink):
    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._neighbours = Neighbours()
        super().__init__(database, "journal", _Batch)

    def record(self, finished: FinishedExchange) -> None:
        exchange, verdict, settings = finished.exchange, finished.exchange.verdict, self._settings()
        mode = settings.journal.mode
        if mode == "none" or exchange.shows_no_attempt or exchange.is_confidential:
            return
        now, kind = time.time(), exchange.request.kind
        is_kept = verdict.action is not Action.ALLOW or (mode == "all" and (kind == "visit" or exchange.was_read))
        hour = hour_start(now, settings.timezone)
        key = hour, exchange.group or "", kind, verdict.action, verdict.reason, verdict.category or ""
        hardware = self._neighbours.hardware_of(exchange.client) if is_kept else None
        with self._lock:
            self._batch.counts[key] += 1
            if exchange.group and exchange.proves_filtering:
                self._batch.checks[exchange.group] = now
            if is_kept and len(self._batch.verdicts) < _MAX_WAITING:
                self._batch.verdicts.append(_entry(now, finished, hardware))

    def record_failed_handshake(self, client: Address, host: str) -> None:
        settings = self._settings()
        with self._lock:
            if settings.journal.mode != "none" and len(self._batch.handshakes) < _MAX_WAITING:
                self._batch.handshakes[hour_start(time.time(), settings.timezone), str(client), host] += 1

    def _write(self, connection: sa.Connection, batch: _Batch) -> None:
        if batch.verdicts:
            connection.execute(schema.verdicts.insert(), batch.verdicts)
        for table, counter in ((schema.counts, batch.counts), (schema.failed_handshakes, batch.handshakes)):
            if rows := [dict(zip(table.c.keys(), (*key, count), strict=True)) for key, count in counter.items()]:
                statement = self._database.upsert(table)
                added = {"count": table.c["count"] + statement.excluded["count"]}
                connection.execute(
                    statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=added), rows
                )
        if batch.checks:
            statement = self._database.upsert(schema.checks)
            connection.execute(
                statement.on_conflict_do_update(index_elements=["group"], set_={"time": statement.excluded.time}),
                [{"group": group, "time": moment} for group, moment in batch.checks.items()],
            )

    def _expire(self, connection: sa.Connection) -> None:
        oldest = time.time() - self._settings().journal.keep_days * 86400
        for column in (schema.verdicts.c.time, schema.counts.c.hour, schema.failed_handshakes.c.hour):
            connection.execute(column.table.delete().where(column < oldest))

    def _put_back(self, batch: _Batch) -> None:
        self._batch.verdicts = (batch.verdicts + self._batch.verdicts)[:_MAX_WAITING]
        self._batch.counts += batch.counts
        self._batch.handshakes += batch.handshakes
        self._batch.checks = batch.checks | self._batch.checks


def _shortened(detail: str) -> str:
    """The middle goes, since the end has the entry that matched and the schedule's times."""
    half = _MAX_DETAIL // 2
    return detail if len(detail) <= _MAX_DETAIL else f"{detail[: half - 1]}…{detail[-half:]}"


def _entry(now: float, finished: FinishedExchange, hardware: str | None) -> dict[str, Any]:
    exchange = finished.exchange
    request, verdict, scored = exchange.request, exchange.verdict, exchange.verdict.top_score
    return {
        "time": now,
        "client": str(exchange.client),
        "device": device_key(exchange.client, hardware),
        "user": exchange.user,
        "group": exchange.group,
        "method": printable(request.method[:20]),
        "address": redact_url(request.url),
        "kind": request.kind,
        "action": verdict.action,
        "reason": verdict.reason,
        "category": scored.category if scored else verdict.category,
        "detail": printable(_shortened(verdict.detail)) or None,
        "score": scored and scored.score,
        "threshold": scored and scored.threshold,
        "evidence": scored.weights if scored else {},
        "model_version": scored and scored.model_version,
        "reference": verdict.reference or None,
        # A number that the database refuses would hold up the whole batch.
        "status": finished.status,
        "media_type": printable(finished.media_type.partition(";")[0].strip()[:100]) or None,
        "size": finished.size,
        "seconds": round(finished.seconds, 3),
    }
