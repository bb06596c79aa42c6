"""Looking after the CA while the proxy runs: its dates, and its file."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from model.support.errors import UserError, file_error
from model.support.files import write_atomically
from proxy_addon.net.ca import ensure_ca, key_path
from proxy_addon.net.ca_validity import Validity

logger = logging.getLogger("lexgate")

_POLL_SECONDS = 1.0
_REMINDER_SECONDS = 86400


@contextmanager
def watching_ca(authority: bytes, state_dir: Path) -> Iterator[None]:
    """`authority` is the key and the certificate in use. The start-up text has had its warning already."""
    stopping, validity = threading.Event(), Validity.of(authority)

    def watch() -> None:
        said, said_at = {validity.warning(state_dir)}, time.monotonic()
        while not stopping.wait(_POLL_SECONDS):
            if time.monotonic() > said_at + _REMINDER_SECONDS:
                said, said_at = set(), time.monotonic()
            for warning in (validity.warning(state_dir), _keep_file(authority, validity, state_dir)):
                if warning and warning not in said:
                    said.add(warning)
                    logger.warning("%s", warning)

    threading.Thread(target=watch, name="CA", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _keep_file(authority: bytes, validity: Validity, state_dir: Path) -> str | None:
    """Without its file, the next start would make a CA that no device trusts. Gives a warning."""
    path = key_path(state_dir)
    try:
        if path.read_bytes() == authority:
            return None
    except (FileNotFoundError, NotADirectoryError):
        # One that is ending has been deleted on our own advice.
        return None if validity.is_ending() else _put_back(authority, state_dir)
    except OSError:  # A process that is out of files can tell nothing.
        return None
    return f"{path} is no longer the CA in use. A restart takes it up, and every device must then trust it."


def _put_back(authority: bytes, state_dir: Path) -> str | None:
    path = key_path(state_dir)
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, authority, 0o600)
        ensure_ca(state_dir)
    except (OSError, UserError) as error:
        why = file_error(state_dir, error) if isinstance(error, OSError) else error
        return f"The CA's file is gone, and cannot be put back. Do not restart until it is. {why}"
    logger.warning("%s was deleted or moved, and has been put back. To replace the CA, stop Lexgate first.", path)
    return None
