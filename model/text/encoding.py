"""Reading the text files that people save, in whichever encoding their editor or spreadsheet chose."""

import io
from collections.abc import Iterable
from pathlib import Path

from turbohtml.detect import Detection, detect

from model.support.errors import UserError, file_error
from model.text.charset import codec_name

_SAMPLE_BYTES = 64 << 10
# The detector is Firefox's, which favours Windows-1252 for a site in a Western European country.
_WESTERN = Detection(tld="pt")


def detect_encoding(lines: Iterable[bytes], *, prefer_western: bool = False) -> str:
    """The Python codec for a file, from its first lines that are not ASCII. It leaves a byte-order mark in the text.

    `prefer_western` is for files with only a few accents, which cannot tell one Latin code page from another.
    """
    sample = bytearray()
    for line in lines:
        if not line.isascii():
            sample += line.replace(b"<", b" ")  # The <meta charset> of a page in a corpus must not speak for the file.
            if len(sample) >= _SAMPLE_BYTES:
                break
    return codec_name(detect(bytes(sample), _WESTERN if prefer_western else None).encoding) or "utf-8"


def decode(data: bytes, *, prefer_western: bool = False) -> str:
    encoding = detect_encoding(io.BytesIO(data), prefer_western=prefer_western)
    return data.decode(encoding, "replace").removeprefix("\ufeff")


def read_text(path: Path, limit: int) -> str:
    """Read a settings file, a model or a card whole, refusing one of more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise file_error(path, error) from error
    if len(data) > limit:
        raise UserError(f"{path}: larger than the limit of {limit >> 20} MiB. Check that it is the right file.")
    return decode(data, prefer_western=True)
