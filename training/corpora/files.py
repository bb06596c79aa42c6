"""Opening a corpus file, whatever its compression and its encoding."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from model.support.errors import UserError, file_error
from model.support.files import guess_encoding
from model.text.charset import mend_stray_bytes

MAX_RECORD_SIZE = 32 << 20
_HEAD = 1 << 20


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
    encoding = guess_encoding(first_bytes(path))
    # The first accent of a file saved by Windows may come long after the guess.
    errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
    with io.TextIOWrapper(open_bytes(path), encoding, errors, newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_SIZE), ""), 1):
            if len(line) == MAX_RECORD_SIZE:
                raise UserError(
                    f"{path}: line {number} is over {MAX_RECORD_SIZE >> 20} MiB. Put one page on each line."
                )
            yield mend_stray_bytes(line).removeprefix("\ufeff")
