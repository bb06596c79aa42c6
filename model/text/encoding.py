"""Reading the text files that people save, in whichever encoding their editor or spreadsheet chose."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import chardet

from model.support.errors import UserError, file_error

# The few accents of a settings file cannot tell one code page from another, so only one is allowed.
_SETTINGS_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")


def detect_encoding(data: bytes, among: Iterable[str] | None = None) -> str:
    """The Python codec for a file, from all or part of it. ASCII counts as UTF-8, since the rest may be."""
    name = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=among,
    )["encoding"]
    return name if name and name != "ascii" else "utf-8"


def decode(data: bytes, among: Iterable[str] | None = None) -> str:
    return data.decode(detect_encoding(data, among), "replace")


def read_text(path: Path, limit: int) -> str:
    """Read a settings file, a model or a card whole, refusing one of more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            return read_stream(file, str(path), limit)
    except OSError as error:
        raise file_error(path, error) from error


def read_stream(stream: BinaryIO, name: str, limit: int) -> str:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise UserError(f"{name}: larger than the limit of {limit >> 20} MiB. Check that it is the right file.")
    return decode(data, _SETTINGS_ENCODINGS)
