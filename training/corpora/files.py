"""Opening a corpus file, whatever its compression and its encoding."""

import functools
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from model.support.errors import UserError, file_error, printable
from model.text.encoding import detect_encoding

MAX_RECORD_SIZE = 32 << 20
_HEAD = 1 << 20
_SAMPLE_SIZE = 64 << 10
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")

logger = logging.getLogger("lexgate")


def kind_of(path: Path) -> str:
    """The ending of a file's name, apart from any `.gz`."""
    return path.name.lower().removesuffix(".gz").rpartition(".")[2]


@contextmanager
def file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path}: the gzip data is damaged or cut short. Copy the file again.") from error
    except OSError as error:
        raise file_error(path, error) from error


def open_bytes(path: Path) -> BinaryIO:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, gzip.open(path)) if is_packed else path.open("rb")


def first_bytes(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(_HEAD)


def _sample(path: Path) -> bytes:
    """A file's first bytes and its first lines that are not plain ASCII, which may come late."""
    with open_bytes(path) as file:
        head = file.read(64)
        sample = bytearray(head)
        for line in iter(lambda: file.readline(MAX_RECORD_SIZE), b""):
            if not line.isascii() or b"\0" in head:  # Leaving out a line of UTF-16 could split a character.
                sample += line
            if len(sample) >= _SAMPLE_SIZE or len(line) == MAX_RECORD_SIZE:
                break
    return bytes(sample).replace(b"<", b" ")  # The <meta charset> of a page must not speak for the whole file.


@functools.cache  # A file may be read twice.
def _warn_of_guess(path: Path, encoding: str) -> None:
    warning = f"{path} is not UTF-8, and was read as {encoding}. If that is wrong, save it as UTF-8."
    logger.warning("lexgate: warning: %s", printable(warning))


def read_lines(path: Path) -> Iterator[str]:
    """The lines, with their endings."""
    encoding = detect_encoding(_sample(path))
    if not encoding.startswith("utf"):
        _warn_of_guess(path, encoding)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with io.TextIOWrapper(open_bytes(path), encoding, errors, newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_SIZE), ""), 1):
            if len(line) == MAX_RECORD_SIZE:
                raise UserError(
                    f"{path}: line {number} is over {MAX_RECORD_SIZE >> 20} MiB. Put one page on each line."
                )
            if not line.isascii() and _UNDECODED_BYTE.search(line):
                raise UserError(
                    f"{path}: line {number} is not UTF-8, as the lines before it are. Save it all as UTF-8."
                )
            yield line.removeprefix("\ufeff")
