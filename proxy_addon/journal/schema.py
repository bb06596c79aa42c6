"""The journal's tables, and opening it at the current version."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.util import CommandError

from model.errors import UserError, file_error

VERSION = "1"
metadata = sa.MetaData()

verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("time", sa.Double, nullable=False, index=True),
    sa.Column("client", sa.Text, nullable=False),
    sa.Column("user", sa.Text),
    sa.Column("group", sa.Text),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("category", sa.Text),
    sa.Column("detail", sa.Text),
    sa.Column("score", sa.Double),
    sa.Column("threshold", sa.Double),
    sa.Column("evidence", sa.JSON),
    sa.Column("model_version", sa.Text),
    sa.Column("reference", sa.Text, index=True),
    sa.Column("status", sa.Integer),
    sa.Column("media_type", sa.Text),
    sa.Column("size", sa.BigInteger),
    sa.Column("seconds", sa.Double),
    sqlite_autoincrement=True,  # Followers go by id, so one is never used twice.
)
# In these two, `hour` is the Unix time at which the hour began.
counts = sa.Table(
    "counts",
    metadata,
    sa.Column("hour", sa.BigInteger, primary_key=True),
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("group", "kind", "action", "reason", "category")),
    sa.Column("count", sa.BigInteger, nullable=False),
)
failed_handshakes = sa.Table(
    "failed_handshakes",
    metadata,
    sa.Column("hour", sa.BigInteger, primary_key=True),
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("client", "host")),
    sa.Column("count", sa.BigInteger, nullable=False),
)


def journal_path(state_dir: Path) -> Path:
    return state_dir / "journal.sqlite"


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except CommandError as error:
        raise UserError(f"{path}: written by a newer Lexgate. Upgrade, or move the file away.") from error
    except sa.exc.DBAPIError as error:
        raise UserError(f"{path}: {error.orig}. Check the disk's free space, or move a damaged file away.") from error
    except OSError as error:
        raise file_error(path, error) from error


def open_journal(path: Path) -> sa.Engine:
    """Create the journal or bring it up to date. Only its owner can read it."""
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": 10})

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # Expired entries are overwritten, not merely unlinked.
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")

    with explaining(path):
        # Closing any handle on a database drops this process's locks on it, so an existing one is left alone.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with engine.begin() as connection:
            if MigrationContext.configure(connection).get_current_revision() != VERSION:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # One process migrates, and wholly or not at all.
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", f"{__package__}:migrations")
                command.upgrade(config, "head")
    return engine
