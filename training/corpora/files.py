"""Opening a corpus file, whatever its compression and its encoding."""

import gzip
import io
import itertools
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from model.support.errors import UserError, file_error
from model.text.encoding import detect_encoding

MAX_RECORD_SIZE = 32 << 20
_HEAD = 1 << 20
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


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


def read_lines(path: Path) -> Iterator[str]:
    """The lines, with their endings."""
    with open_bytes(path) as raw:
        raw_lines = iter(lambda: raw.readline(MAX_RECORD_SIZE), b"")
        encoding = detect_encoding(itertools.takewhile(lambda line: len(line) < MAX_RECORD_SIZE, raw_lines))
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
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
