"""Writing the journal from a thread of its own. Filtering never waits for it, and goes on if it fails."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from model.support.errors import UserError, printable
from proxy_addon.config.schema import Settings
from proxy_addon.filtering.response import RequestInfo, ResponseInfo
from proxy_addon.filtering.verdict import Action, Verdict
from proxy_addon.net.redaction import redact_url
from proxy_addon.review import queue
from proxy_addon.review.sampler import ReviewSampler
from proxy_addon.storage import schema
from proxy_addon.storage.database import Database

logger = logging.getLogger("lexgate")

_BATCH_SECONDS = 0.4
_EXPIRY_SECONDS = 600
# While the disk is full, this many entries wait in memory. Later ones are only counted.
_MAX_WAITING = 20_000
# The most pages that one batch offers the review queue.
_MAX_PAGES = 20


@dataclass
class _Batch:
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    counts: Counter[tuple[Any, ...]] = field(default_factory=Counter)
    handshakes: Counter[tuple[Any, ...]] = field(default_factory=Counter)
    pages: list[queue.ReviewItem] = field(default_factory=list)


class JournalWriter:
    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._database = database
        self._noticer = ReviewSampler()
        self._settings = settings
        self._lock = threading.Lock()
        self._batch = _Batch()
        self._expired_at = 0.0
        self.is_failing = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()

    def add(self, visit: RequestInfo, verdict: Verdict, delivery: ResponseInfo) -> None:
        settings, now, kind = self._settings(), time.time(), visit.kind
        mode = settings.journal.mode
        if mode == "none":
            return
        is_kept = verdict.action is not Action.ALLOW or (mode == "all" and (kind == "visit" or delivery.was_read))
        with self._lock:
            self._batch.counts[
                _hour(now), visit.group or "", kind, verdict.action, verdict.reason, verdict.category or ""
            ] += 1
            if is_kept and len(self._batch.verdicts) < _MAX_WAITING:
                self._batch.verdicts.append(_entry(now, visit, verdict, delivery))
            if verdict.scores and kind == "visit" and len(self._batch.pages) < _MAX_PAGES:
                self._batch.pages += self._noticer.notice(visit, verdict, delivery, settings.review)

    def add_failed_handshake(self, client: str, host: str) -> None:
        with self._lock:
            if self._settings().journal.mode != "none" and len(self._batch.handshakes) < _MAX_WAITING:
                self._batch.handshakes[_hour(time.time()), client, host] += 1

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(15)

    def _run(self) -> None:
        while not self._stopping.wait(_BATCH_SECONDS):
            self._flush()
        self._flush()

    def _flush(self) -> None:
        with self._lock:
            batch, self._batch = self._batch, _Batch()
        is_expiry_due = time.time() - self._expired_at > _EXPIRY_SECONDS
        try:
            if not (batch.counts or batch.handshakes or (is_expiry_due and self._database.exists)):
                return
            self._write(batch, expire=is_expiry_due)
        except UserError as error:
            with self._lock:
                self._batch.verdicts = (batch.verdicts + self._batch.verdicts)[:_MAX_WAITING]
                self._batch.counts += batch.counts
                self._batch.handshakes += batch.handshakes
            if not self.is_failing:
                logger.error("The journal cannot be written; filtering goes on. %s", printable(str(error)))
            self.is_failing = True
            self._stopping.wait(5 * _BATCH_SECONDS)
        except Exception:
            logger.exception("A batch of the journal was lost. Please report this.")
        else:
            if self.is_failing:
                logger.warning("The journal is being written again.")
            self.is_failing = False

    def _write(self, batch: _Batch, *, expire: bool) -> None:
        with self._database.writing(durable=False) as connection:
            if expire:
                oldest = time.time() - self._settings().journal.keep_days * 86400
                for column in (schema.verdicts.c.time, schema.counts.c.hour, schema.failed_handshakes.c.hour):
                    connection.execute(column.table.delete().where(column < oldest))
                queue.expire(connection, oldest, self._settings().review)
            queue.add_sampled(connection, batch.pages)
            if batch.verdicts:
                connection.execute(schema.verdicts.insert(), batch.verdicts)
            for table, counter in ((schema.counts, batch.counts), (schema.failed_handshakes, batch.handshakes)):
                if rows := [dict(zip(table.c.keys(), (*key, count), strict=True)) for key, count in counter.items()]:
                    statement = self._database.upsert(table)
                    added = {"count": table.c["count"] + statement.excluded["count"]}
                    connection.execute(
                        statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=added), rows
                    )
        self._expired_at = time.time() if expire else self._expired_at


def _hour(moment: float) -> int:
    return int(moment // 3600 * 3600)


def _entry(now: float, visit: RequestInfo, verdict: Verdict, delivery: ResponseInfo) -> dict[str, Any]:
    scored = verdict.top_score
    return {
        "time": now,
        "client": str(visit.client),
        "user": visit.user,
        "group": visit.group,
        "method": printable(visit.method[:20]),
        "address": redact_url(visit.url),
        "kind": visit.kind,
        "action": verdict.action,
        "reason": verdict.reason,
        "category": scored.category if scored else verdict.category,
        "detail": printable(verdict.detail[:500]) or None,
        "score": scored and scored.score,
        "threshold": scored and scored.threshold,
        "evidence": scored.weights if scored else {},
        "model_version": scored and scored.model_version,
        "reference": verdict.reference or None,
        # One that the database refuses would block a batch.
        "status": delivery.status if 0 <= delivery.status <= 999 else 0,
        "media_type": printable(delivery.media_type.partition(";")[0].strip()[:100]) or None,
        "size": delivery.size,
        "seconds": round(time.monotonic() - delivery.began, 3),
    }
