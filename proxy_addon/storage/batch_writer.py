"""Writing to the database in batches, from a thread. Filtering never waits for it, and goes on if it fails."""

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import sqlalchemy as sa

from model.support.errors import UserError, printable
from proxy_addon.storage.database import Database

logger = logging.getLogger("lexgate")

Batch = TypeVar("Batch")

_BATCH_SECONDS = 0.4
_EXPIRY_SECONDS = 600
# A write waits 10 seconds for a locked SQLite file before it fails, and without limit for PostgreSQL's lock.
_STALLED_SECONDS = 2


class BatchWriter(ABC, Generic[Batch]):
    """A subclass adds to `_batch` while it holds `_lock`. An empty batch must be false."""

    _is_durable = False
    """Whether each batch is synced to disk."""

    def __init__(self, database: Database, name: str, new_batch: Callable[[], Batch]) -> None:
        """`name` says in the log what is written. The thread starts at once, so call this last."""
        self._database = database
        self._name = name
        self._new_batch = new_batch
        self._lock = threading.Lock()
        self._batch = new_batch()
        self._expired_at = 0.0
        self._has_failed = False
        self._stalls_at = math.inf
        self._stopping = threading.Event()
        self._waking = threading.Event()
        """A subclass sets it to have the batch written at once."""
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def is_failing(self) -> bool:
        """Whether the last write failed, or the one in progress is stalled."""
        return self._has_failed or time.monotonic() > self._stalls_at

    def close(self) -> None:
        self._stopping.set()
        self._waking.set()
        self._thread.join(15)

    @abstractmethod
    def _write(self, connection: sa.Connection, batch: Batch) -> None: ...

    @abstractmethod
    def _expire(self, connection: sa.Connection) -> None:
        """Delete what is too old. It is called at the start, and every few minutes."""

    @abstractmethod
    def _put_back(self, batch: Batch) -> None:
        """Keep for the next try what is worth keeping of a batch that could not be written."""

    def _run(self) -> None:
        is_last = False
        while not is_last:
            self._waking.wait(0 if self._stopping.is_set() else _BATCH_SECONDS)
            self._waking.clear()
            is_last = self._stopping.is_set()
            self._flush()

    def _flush(self) -> None:
        with self._lock:
            batch, self._batch = self._batch, self._new_batch()
        is_expiry_due = time.time() - self._expired_at > _EXPIRY_SECONDS
        self._stalls_at = time.monotonic() + _STALLED_SECONDS if batch else math.inf
        try:
            if not (batch or (is_expiry_due and self._database.exists)):
                return
            with self._database.writing(durable=self._is_durable) as connection:
                if is_expiry_due:
                    self._expire(connection)
                self._write(connection, batch)
        except UserError as error:
            with self._lock:
                self._put_back(batch)
            if not self._has_failed:
                logger.error("The %s cannot be written; filtering goes on. %s", self._name, printable(str(error)))
            self._has_failed = True
            self._stopping.wait(5 * _BATCH_SECONDS)
        except Exception:
            logger.exception("A batch of the %s was lost. Please report this.", self._name)
        else:
            if self._has_failed:
                logger.warning("The %s is being written again.", self._name)
            self._has_failed = False
            self._expired_at = time.time() if is_expiry_due else self._expired_at
        finally:
            self._stalls_at = math.inf
