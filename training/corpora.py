"""Reading corpora in JSON Lines."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from model.corpus import Record
from model.errors import UserError, file_error
from model.sites import site_of


def read_corpus(path: Path) -> Iterator[Record]:
    if path.is_dir():
        for file in sorted(path.glob("*.jsonl*")):
            yield from read_corpus(file)
        return
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield _record(line, f"{path}: line {number}", path.name.partition(".")[0])
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UserError(f"{path}: the gzip data is damaged or cut short. Copy the file again.") from error
    except OSError as error:
        raise file_error(path, error) from error


def _record(line: str, place: str, source: str) -> Record:
    try:
        fields = json.loads(line)
    except ValueError as error:
        raise UserError(f"{place}: not JSON. Put one page on each line.") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("labels"), dict):
        raise UserError(f'{place}: no "labels". Add, for example, "labels": {{"violence": true}}.')
    if not isinstance(fields.get("html", fields.get("text")), str):
        raise UserError(f'{place}: no "text" or "html". Add the page itself.')
    url = fields.get("url")
    site = fields.get("site") or (site_of(url) if url else None)
    return Record(fields["labels"], fields.get("text"), fields.get("html"), url, site, fields.get("lang"), source)
