"""Telling a failed save from an edit. What a failed save leaves is often valid, and blocks too little."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from model.support.errors import UserError

# Files that people edit are smaller. Of a larger one only this much is kept, so only its being emptied is noticed.
_KEPT_BYTES = 1 << 20
# With the bytes of byte order marks, and DOS's end of file.
_BLANK = b" \t\r\n\f\v\0\x1a\xef\xbb\xbf\xfe\xff"
_UT1_PARTS = ("domains", "urls")


def is_blank(path: Path) -> bool:
    """Whether this is a file of nothing but white space and NULs, which a crash leaves in place of unwritten data."""
    with suppress(OSError), path.open("rb") as file:
        return not any(piece.strip(_BLANK) for piece in iter(lambda: file.read(1 << 16), b""))
    return False


def read_contents(paths: Iterable[Path]) -> dict[Path, bytes]:
    """The start of each file that has anything in it."""
    contents = {}
    for path in paths:
        if path.is_file() and not is_blank(path):
            with suppress(OSError), path.open("rb") as file:
                contents[path] = file.read(_KEPT_BYTES)
    return contents


def refuse_failed_saves(
    before: Mapping[Path, bytes], now: Mapping[Path, bytes], named: Iterable[Path], state_dir: Path
) -> None:
    """`before` and `now` are from `read_contents`, and `named` is every file and folder that the rules now need."""
    named = set(named)
    for path, old in before.items():
        if path in named and path in now:
            if not _is_cut_short(old, now[path]):
                continue
            fault, if_meant = "is cut off in the middle of a line", "If that is meant, end it with a line break."
        elif path in named or _is_lost_part(path, named):
            fault = "is now empty" if path.exists() else "is gone"
            if_meant = 'To empty it on purpose, leave a comment in it, such as "# none".'
        else:
            continue
        fixes = {
            state_dir / "lists": "To download it again, run: lexgate lists",
            state_dir / "decisions": "Once deleted, it is written again from the database. If it is not, restart.",
        }
        fix = fixes.get(path.parent) if path.suffix in (".download", ".json") else None
        raise UserError(f"{path}: this file {fault}, as after a failed save. {fix or f'Restore it. {if_meant}'}")


def _is_cut_short(old: bytes, new: bytes) -> bool:
    """Nobody deletes the last lines of a file and half of the line before them."""
    written = new.rstrip(b"\0")
    if len(new) == _KEPT_BYTES or not old.startswith(written) or written.endswith((b"\n", b"\r")):
        return False
    lost_lines = old[len(written) :].replace(b"\0", b"").rstrip().splitlines()
    return len(lost_lines) > 1 and bool(lost_lines[0].strip())


def _is_lost_part(path: Path, named: set[Path]) -> bool:
    """Whether a UT1 folder that is still in use has lost its `domains` or its `urls`, under any of their names."""
    part = path.name.partition(".")[0]
    is_replaced = any(other.parent == path.parent and other.name.startswith(part) for other in named)
    return part in _UT1_PARTS and path.parent in named and not is_replaced and not path.exists()
