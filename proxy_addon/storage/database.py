"""Connections and transactions, on a SQLite file or on PostgreSQL."""

import logging
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from model.support.errors import UserError, file_error
from model.support.files import file_signature
from proxy_addon.storage import schema

logger = logging.getLogger("lexgate")

Row = Mapping[Any, Any]

# Without these, a server that vanishes holds a connection up for a quarter of an hour.
_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
_WRITERS_LOCK = int.from_bytes(b"lexgate")
# Alembic keeps its context in a global.
_MIGRATING = threading.Lock()
# No other thread may find a new file while the handle that made it is open, or take it for one that was there before.
_CREATING = threading.Lock()


class Database:
    """Made, and brought up to date, whenever a use finds that needed. Every fault is a `UserError`."""

    def __init__(self, state_dir: Path, url: str | None = None) -> None:
        self._path = state_dir / "journal.sqlite"
        self._url = sa.make_url(url).set(drivername="postgresql+psycopg") if url else None
        self._is_ready = False
        self._has_existed = False
        self.name = (
            f"the database {self._url.database} on {self._url.host or 'this computer'}"
            if self._url
            else str(self._path)
        )
        self._engine = _postgresql(self._url) if self._url else _sqlite(self._path)

    @property
    def exists(self) -> bool:
        with self._as_user_errors(), _CREATING:
            exists = bool(self._url) or self._path.exists()
            self._has_existed |= exists
        return exists

    def has_never_held(self, *tables: sa.Table) -> bool:
        """Whether this is a SQLite file, or the lack of one, that is too new to have had a row in any of the tables."""
        sequences = sa.table("sqlite_sequence", sa.column("name"))
        used = sa.select(sequences).where(sequences.c.name.in_([table.name for table in tables]))
        return not self._url and not (self.exists and self.rows(used))

    def rows(self, query: Any) -> list[Row]:
        with self._connection() as connection:
            return list(connection.execute(query).mappings())

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """A transaction. Writers take turns, so ids rise in the order of commits.

        Every commit survives a process crash. `durable=True` also syncs it to disk, so that it survives a power cut.
        """
        with self._connection() as connection:
            file = self._file()
            with self._transaction(connection, durable=durable):
                yield connection
            if self._file() != file:
                raise UserError(f"{self.name}: it was moved or deleted during a write. Try again.")

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        return postgresql.insert(table) if self._url else sqlite.insert(table)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, connection: sa.Connection, *, durable: bool = True) -> Iterator[None]:
        opening = [f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}", "BEGIN IMMEDIATE"]
        if self._url:  # A machine that dies inside a transaction must not keep the lock.
            opening = [
                "SET LOCAL idle_in_transaction_session_timeout = '15s'",
                f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
            ]
        with connection.begin():
            for statement in opening:
                connection.exec_driver_sql(statement)
            yield

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        with self._as_user_errors():
            # Closing any handle on a SQLite file drops this process's locks on it, so an existing one is left alone.
            if not self.exists:
                self._create_file()
            with self._engine.connect() as connection:
                if not self._is_ready:
                    self._migrate(connection)
                yield connection

    def _create_file(self) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _CREATING, suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            if self._has_existed:
                logger.warning("%s was deleted or moved, with its entries and labels. A new one is begun.", self.name)
        self._has_existed = True

    def _migrate(self, connection: sa.Connection) -> None:
        is_current = schema.version_of(connection) == schema.VERSION
        connection.rollback()
        if not is_current:
            with _MIGRATING, self._transaction(connection):
                if not schema.migrate(connection):
                    raise UserError(f"{self.name}: written by a newer Lexgate. Upgrade this one.")
        self._is_ready = bool(self._url)  # A file may be another one next time.

    def _file(self) -> int | None:
        """Which file has the name now."""
        signature = None if self._url else file_signature(self._path)
        return signature and signature[-1]

    @contextmanager
    def _as_user_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            self._is_ready = False  # The server may come back with an empty database.
            fault = str(getattr(error, "orig", error)).partition("\n")[0]
            fix = "Check the disk's free space, or move a damaged file away."
            if self._url:
                fix = "Check the server, and database under [journal]."
            elif fault == "unable to open database file":
                fix = "Check its owner, the disk's free space and the limit on open files."
            raise UserError(f"{self.name}: {fault}. {fix}") from error
        except OSError as error:
            raise file_error(self.name, error) from error


def _sqlite(path: Path) -> sa.Engine:
    """No connection is kept between uses.

    One would go on writing to a deleted file. It would also keep the write-ahead log, which a moved file lacks, and
    which damages a backup that is put in the file's place.
    """
    address = f"{path.absolute().as_uri()}?mode=rw"  # SQLite itself would make the file readable by all.
    engine = sa.create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(address, timeout=10, uri=True), poolclass=sa.NullPool
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # With secure_delete, expired entries are overwritten and not merely unlinked.
        for pragma in ("journal_mode = WAL", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql(url: sa.URL) -> sa.Engine:
    timeouts = {name: value for name, value in _TIMEOUTS.items() if name not in url.query}
    try:
        return sa.create_engine(url, connect_args=timeouts, pool_pre_ping=True, pool_size=2)
    except ImportError as error:
        raise UserError(
            'journal.database: the driver is missing. In a clone, run: pip install ".[postgresql]"'
        ) from error
