"""Reading the text files that people edit, and writing files that are never seen half-written."""

import codecs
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


def guess_encoding(head: bytes) -> str:
    """Name the codec of a file saved by an editor, a spreadsheet or PowerShell, from its first bytes."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head[1:40:2].count(0) > len(head[:40]) // 4:
        return "utf-16-le"
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    broken = text.count("\ufffd")
    return "cp1252" if 2 * broken > len(text) - len(text.encode("ascii", "ignore")) else "utf-8-sig"


def read_text(path: Path, limit: int) -> str:
    """Read a whole text file, refusing one of more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise file_error(path, error) from error
    if len(data) > limit:
        raise UserError(f"{path}: larger than the limit of {limit >> 20} MiB. Check that it is the right file.")
    return data.decode(guess_encoding(data), "replace")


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
