"""Copying the overrides from the database to the state folder, where workers read them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from model.support.errors import UserError, printable
from model.support.files import write_atomically
from proxy_addon.review.allowed_sites import current_allowances
from proxy_addon.rules.overrides import Allowance, Overrides, model_path, overrides_path, read_overrides
from proxy_addon.storage.database import Database
from proxy_addon.storage.schema import models

logger = logging.getLogger("lexgate")

_POLL_SECONDS = 1.0
# A worker may still be about to load the model that the previous copy named.
_GRACE_SECONDS = 600


def sync_overrides(database: Database, state_dir: Path) -> bool:
    """Returns whether anything changed."""
    wanted, files = Overrides(), {}
    if database.exists:
        wanted.allowances = [Allowance.model_validate(dict(row)) for row in current_allowances(database)]
        query = sa.select(models.c.id, models.c.category, models.c.root, models.c.version).where(models.c.installed)
        newest = {(row["category"], row["root"]): row for row in database.rows(query.order_by(models.c.id))}
        for (category, root), row in newest.items():
            wanted.models.setdefault(category, {})[root] = row["version"]
            files[model_path(state_dir, category, row["version"])] = row["id"]
    missing = [path for path in files if not path.exists()]
    if wanted == read_overrides(state_dir) and not missing:
        return False
    for path in missing:
        for row in database.rows(sa.select(models.c.document).where(models.c.id == files[path])):
            write_atomically(path, row["document"].encode())
    write_atomically(overrides_path(state_dir), wanted.model_dump_json().encode())
    for path in set(overrides_path(state_dir).parent.glob("*.*.json")) - files.keys():
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _GRACE_SECONDS:
                path.unlink()
    return True


@contextmanager
def syncing_overrides(database: Database, state_dir: Path) -> Iterator[None]:
    """Follow what other machines, and `lexgate review`, decide."""
    stopping = threading.Event()

    def follow() -> None:
        is_failing = False
        while not stopping.wait(_POLL_SECONDS):
            try:
                sync_overrides(database, state_dir)
            except UserError as error:
                if not is_failing:
                    logger.error("The console's last decisions stay in force. %s", printable(str(error)))
                is_failing = True
            else:
                is_failing = False

    threading.Thread(target=follow, name="overrides", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
