"""Connections and transactions, on a SQLite file or on PostgreSQL."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from model.support.errors import UserError, file_error
from proxy_addon.storage import schema

Row = Mapping[Any, Any]

# Without these, a server that vanishes holds a connection up for a quarter of an hour.
_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
_WRITERS_LOCK = int.from_bytes(b"lexgate")


class Database:
    """Opened, and brought up to date, when first used. Every fault is a `UserError`."""

    def __init__(self, state_dir: Path, url: str | None = None) -> None:
        self._path = state_dir / "journal.sqlite"
        self._url = sa.make_url(url).set(drivername="postgresql+psycopg") if url else None
        self._lock = threading.Lock()
        self._is_ready = False
        self.name = (
            f"the database {self._url.database} on {self._url.host or 'this computer'}"
            if self._url
            else str(self._path)
        )
        self._engine = _postgresql(self._url) if self._url else _sqlite(self._path)

    @property
    def exists(self) -> bool:
        with self._as_user_errors():
            return bool(self._url) or self._path.exists()

    def rows(self, query: Any) -> list[Row]:
        with self._as_user_errors(), self._ready().connect() as connection:
            return list(connection.execute(query).mappings())

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """A transaction. Writers take turns, so ids rise in the order of commits.

        Every commit survives a process crash. `durable=True` also syncs it to disk, so that it survives a power cut.
        """
        with self._as_user_errors(), self._transaction(self._ready(), durable=durable) as connection:
            yield connection

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        return postgresql.insert(table) if self._url else sqlite.insert(table)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, engine: sa.Engine, *, durable: bool = True) -> Iterator[sa.Connection]:
        opening = [f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}", "BEGIN IMMEDIATE"]
        if self._url:  # A machine that dies inside a transaction must not keep the lock.
            opening = [
                "SET LOCAL idle_in_transaction_session_timeout = '15s'",
                f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
            ]
        with engine.begin() as connection:
            for statement in opening:
                connection.exec_driver_sql(statement)
            yield connection

    def _ready(self) -> sa.Engine:
        if self._is_ready:
            return self._engine
        with self._lock:
            # Closing any handle on a SQLite file drops this process's locks on it, so an existing one is left alone.
            if not self.exists:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        with self._engine.connect() as connection:
            is_current = schema.version_of(connection) == schema.VERSION
        if not is_current:
            with self._lock, self._transaction(self._engine) as connection:
                if not schema.migrate(connection):
                    raise UserError(f"{self.name}: written by a newer Lexgate. Upgrade this one.")
        self._is_ready = True
        return self._engine

    @contextmanager
    def _as_user_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            fault = str(getattr(error, "orig", error)).partition("\n")[0]
            fix = (
                "Check the server, and database under [journal]."
                if self._url
                else "Check the disk's free space, or move a damaged file away."
            )
            raise UserError(f"{self.name}: {fault}. {fix}") from error
        except OSError as error:
            raise file_error(self.name, error) from error


def _sqlite(path: Path) -> sa.Engine:
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": 10})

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
