"""CSV and TSV as spreadsheets save them: any common separator, with title rows, empty rows and repeated headings."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

from model.corpus import Record
from model.support.errors import UserError
from training.corpora.files import MAX_RECORD_SIZE, read_lines
from training.corpora.records import PAGE_FIELDS, RecordParser, field_names, normal_name

_DELIMITERS = "\t;|,"
_MAX_TITLE_ROWS, _MAX_HEADING_LENGTH = 30, 10_000


def read_table(path: Path, parser: RecordParser) -> Iterator[Record]:
    csv.field_size_limit(MAX_RECORD_SIZE)
    lines = read_lines(path)
    heading_line, delimiter, names = _find_heading(path, lines, parser)
    width = max(place for place, name in enumerate(names, 1) if name)
    # Tab-separated files are often written with no quoting, and then a text may start with a quotation mark.
    quoting = csv.QUOTE_NONE if delimiter == "\t" and not _is_quoted(path, heading_line) else csv.QUOTE_MINIMAL
    rows = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
    line = heading_line + 1
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(names) :]):
                raise UserError(
                    f"{path}: line {line}: {len(row)} cells under {width} headings. Put the text in quotes."
                )
            if any(cell.strip(" \x1a`") for cell in row) and (len(row[0]) > 40 or field_names(row) != names):
                yield parser.record(dict(itertools.zip_longest(names, row[: len(names)])), path, line)
            line = heading_line + rows.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{path}: line {line}: {error}. Close each quotation, and write a " inside one as "".'
        ) from error


def _find_heading(path: Path, lines: Iterator[str], parser: RecordParser) -> tuple[int, str, list[str]]:
    """The first row that names a page column and a label column: its line number, its delimiter and its names."""
    label_names = {"label", *map(normal_name, parser.categories)}
    for number, line in enumerate(itertools.islice(lines, _MAX_TITLE_ROWS), 1):
        if len(line) > _MAX_HEADING_LENGTH or "\0" in line:
            continue
        sniffer = csv.Sniffer()
        sniffer.preferred = sorted(_DELIMITERS, key=line.find)  # A later column's name may hold another one.
        try:
            delimiter = sniffer.sniff(line.strip("\r\n"), _DELIMITERS).delimiter
        except csv.Error:  # a title, or an empty row
            continue
        names = field_names(next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True)))
        if PAGE_FIELDS.intersection(names) and label_names.intersection(names):
            if twice := [name for name in PAGE_FIELDS | label_names if names.count(name) > 1]:
                raise UserError(f"{path}: line {number}: two columns hold the {twice[0]}. Rename one.")
            return number, delimiter, names
    raise UserError(f"{path}: no heading row found. Name one column text, html or url, and another label.")


def _is_quoted(path: Path, skip: int) -> bool:
    try:
        for _ in csv.reader(itertools.islice(read_lines(path), skip, None), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    return True
