"""The state folder, noticing that a file has changed, and writing files that are never seen half-written."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path

from model.support.errors import UserError, file_error

DEFAULT_STATE_DIR = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "lexgate")  # noqa: PTH111


def file_signature(path: Path) -> tuple[int, int, int] | None:
    """Differs once a file has been changed, replaced or removed, and survives renaming it."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def write_atomically(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Replace `path` in one step. If anything fails, the old file stays as it was."""
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.tmp"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise file_error(path, error) from error


def check_writable(path: Path, not_one_of: Sequence[Path] = ()) -> None:
    """Refuse a bad place for a result now, rather than after the work."""
    if any(path.resolve() == other.resolve() for other in not_one_of):
        raise UserError(f"{path}: this is also an input, and would be overwritten. Choose another name.")
    if path.is_dir():
        raise file_error(path, IsADirectoryError())
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"{path}: cannot write in {folder}. Choose another place.")
