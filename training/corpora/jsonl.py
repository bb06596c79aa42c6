"""JSON Lines, and the JSON that people save in its place: an array, or objects spread over several lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from model.corpus import Record
from model.support.errors import UserError
from training.corpora.files import MAX_RECORD_SIZE, read_lines
from training.corpora.records import RecordParser, field_names

_BETWEEN = re.compile(r"[\s,\[\]\x1a\x1e]*")
_DECODER = json.JSONDecoder(strict=False)


def read_jsonl(path: Path, parser: RecordParser) -> Iterator[Record]:
    unread, first_line = "", 1
    for number, line in enumerate(read_lines(path), 1):
        if not unread and line.lstrip().startswith(("#", "//", "```")):
            continue
        unread, first_line = unread + line, first_line if unread else number
        # Without a closing brace the object cannot have ended, so parsing can wait.
        if "}" not in line and unread.lstrip().startswith("{") and len(unread) < MAX_RECORD_SIZE:
            continue
        at = 0
        while (at := _skip(unread, at)) < len(unread):
            try:
                fields, at = _DECODER.raw_decode(unread, at)
            except json.JSONDecodeError as error:
                if error.pos >= len(unread.rstrip()) and len(unread) < MAX_RECORD_SIZE:
                    break  # The object goes on in the next line.
                raise _not_json(path, first_line, error.msg) from error
            except (RecursionError, ValueError) as error:
                raise _not_json(path, first_line, "it is nested too deep, or has too long a number") from error
            if not isinstance(fields, dict):
                raise _not_json(path, first_line, "not an object")
            names = [
                name if name == "labels" else ours for name, ours in zip(fields, field_names(list(fields)), strict=True)
            ]
            yield parser.record(dict(zip(names, fields.values(), strict=True)), path, first_line)
            first_line = number
        unread = unread[at:]
    if unread:
        raise _not_json(path, first_line, "it is cut short")


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _not_json(path: Path, line: int, why: str) -> UserError:
    return UserError(
        f'{path}: line {line}: not valid JSON ({why}). Write each page as {{"text": "...", "labels": {{...}}}}.'
    )
