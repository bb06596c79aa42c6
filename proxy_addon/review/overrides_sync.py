"""Copying the overrides from the database to the state folder, where workers read them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import sqlalchemy as sa

from model.support.errors import UserError, printable
from model.support.files import file_signature, write_atomically
from proxy_addon.review.allowed_sites import current_allowances
from proxy_addon.review.time_overrides import current_time_overrides
from proxy_addon.rules.overrides import Allowance, Overrides, model_path, overrides_path, read_overrides
from proxy_addon.storage.database import Database
from proxy_addon.storage.schema import allowances, models, time_overrides

logger = logging.getLogger("lexgate")

_POLL_SECONDS = 1.0
# A worker may still be about to load the model that the previous copy named.
_GRACE_SECONDS = 600
_TABLES = allowances, models, time_overrides
# Otherwise a poll that read the database before a decision could write its copy after the decision's own.
_SYNCING = threading.Lock()


def sync_overrides(database: Database, state_dir: Path) -> bool:
    """Returns whether anything changed."""
    with _SYNCING:
        return _sync(database, state_dir)


def _sync(database: Database, state_dir: Path) -> bool:
    # The copy is read first, so that one which another process writes meanwhile is not taken for an old one.
    in_force, wanted, files = read_overrides(state_dir), Overrides(), {}
    if database.exists:
        wanted.allowances = [Allowance.model_validate(dict(row)) for row in current_allowances(database)]
        wanted.times = current_time_overrides(database)
        query = sa.select(models.c.id, models.c.category, models.c.root, models.c.version).where(models.c.installed)
        newest = {(row["category"], row["root"]): row for row in database.rows(query.order_by(models.c.id))}
        for (category, root), row in newest.items():
            wanted.models.setdefault(category, {})[root] = row["version"]
            files[model_path(state_dir, category, row["version"])] = row["id"]
    missing = [path for path in files if not file_signature(path)]
    # Whether it is new is asked after the reading, since the database may be lost during that.
    if (wanted == in_force and not missing) or refill_database(database, in_force, state_dir):
        return False
    with suppress(OSError):  # The writing names the fault.
        state_dir.mkdir(mode=0o700, parents=True)
    for path in missing:
        for row in database.rows(sa.select(models.c.document).where(models.c.id == files[path])):
            write_atomically(path, row["document"].encode())
    write_atomically(overrides_path(state_dir), wanted.model_dump_json().encode())
    for path in set(overrides_path(state_dir).parent.glob("*.*.json")) - files.keys():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _GRACE_SECONDS:
                path.unlink()
    return True


def refill_database(database: Database, overrides: Overrides, state_dir: Path) -> bool:
    """Give a new SQLite file the overrides that its lost forerunner left in force. Returns whether it did."""
    sites = [allowance.model_dump() for allowance in overrides.allowances]
    if overrides.is_empty or not database.has_never_held(*_TABLES):
        return False
    installed = []
    for category, roots in overrides.models.items():
        for root, version in roots.items():
            with suppress(OSError, UnicodeError):
                document = model_path(state_dir, category, version).read_text(encoding="utf-8")
                installed.append({"category": category, "root": root, "version": version, "document": document})
    with database.writing() as connection:
        if any(connection.scalar(sa.select(table.c.id).limit(1)) for table in _TABLES):
            return True  # Another process was quicker.
        for site in sites:
            connection.execute(allowances.insert().values(site))
        for group, override in overrides.times.items():
            connection.execute(time_overrides.insert().values(group=group, **asdict(override)))
        for model in installed:
            connection.execute(models.insert().values(installed=True, card="", time=time.time(), **model))
    logger.warning("%s is new. The allowed sites and retrained models in force were copied to it.", database.name)
    return bool(sites or installed or overrides.times)


def log_withdrawn(old: Overrides, new: Overrides) -> None:
    """It may be nobody's decision, as when a backup has replaced the database."""
    kept, now = {(allowance.site, allowance.group) for allowance in new.allowances}, time.time()
    gone = [
        f"the allowed site {allowance.site}"
        for allowance in old.allowances
        if (allowance.site, allowance.group) not in kept and (allowance.until is None or allowance.until > now)
    ]
    gone += [
        f"version {version} of the {category} model"
        for category, roots in old.models.items()
        for root, version in roots.items()
        if new.models.get(category, {}).get(root) != version
    ]
    if gone:
        logger.warning("No longer in force, as the database now has it: %s.", printable(", ".join(gone)))


@contextmanager
def syncing_overrides(database: Database, state_dir: Path) -> Iterator[None]:
    """Follow what other machines, and `lexgate review`, decide."""
    stopping = threading.Event()

    def follow() -> None:
        is_failing, last = False, read_overrides(state_dir)
        while not stopping.wait(_POLL_SECONDS):
            try:
                sync_overrides(database, state_dir)
            except UserError as error:
                if not is_failing:
                    logger.error("The console's last decisions stay in force. %s", printable(str(error)))
                is_failing = True
            else:
                is_failing = False
                now = read_overrides(state_dir)
                if file_signature(overrides_path(state_dir)) and not now.is_damaged:  # Otherwise the last ones stay.
                    log_withdrawn(last, now)
                    last = now

    threading.Thread(target=follow, name="overrides", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
