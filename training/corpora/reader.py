"""Telling what kind of corpus a path is, and reading it a record at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from model.corpus import Record
from model.support.errors import UserError
from training.corpora.delimited import read_table
from training.corpora.files import file_errors, first_bytes, kind_of
from training.corpora.jsonl import read_jsonl
from training.corpora.records import RecordParser
from training.corpora.saved_pages import PAGE_KINDS, read_saved_page
from training.corpora.warc import read_warc

CORPUS_KINDS = frozenset({"csv", "json", "jsonl", "ndjson", "tsv", "warc"})
Fetch = Callable[[Iterable[Record]], Iterator[Record]]
"""Fills in the records that have only an address, and leaves out those it cannot get."""


def read_corpora(paths: Sequence[Path], categories: Sequence[str], fetch: Fetch) -> Iterator[Record]:
    """The records of every corpus in turn. `categories` are those that a plain label may be for."""
    parser = RecordParser(tuple(categories))
    for path in paths:
        with file_errors(path):
            path.stat()
    for path in paths:
        found = False
        for record in fetch(_read_folder(path, parser) if path.is_dir() else _read_file(path, parser, None)):
            found = True
            yield record
        if not found:
            raise UserError(f"{path}: no pages found. docs/training.md shows the forms that a corpus can take.")


def _read_folder(folder: Path, parser: RecordParser) -> Iterator[Record]:
    """Corpus files, and saved pages in a folder for each label."""
    files = [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]
    for file in files:
        # Browsers save a page's images and frames in a folder named after it.
        if any(part.startswith(".") or part.endswith(("_files", "_arquivos")) for part in file.parts):
            continue
        label = file.parts[0] if len(file.parts) > 1 else None
        if kind_of(file) in PAGE_KINDS:
            if label or not any(len(other.parts) > 1 or kind_of(other) in CORPUS_KINDS for other in files):
                name = folder.resolve().name
                yield replace(read_saved_page(folder / file, parser.of_label(label or name), name), label=label or name)
        elif kind_of(file) in CORPUS_KINDS:
            yield from _read_file(folder / file, parser, label)


def _read_file(path: Path, parser: RecordParser, folder_label: str | None) -> Iterator[Record]:
    with file_errors(path):
        start = first_bytes(path).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
        if start.startswith(b"WARC/"):
            label = folder_label or path.name.partition(".")[0]
            yield from (replace(record, label=label) for record in read_warc(path, parser.of_label(label)))
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise UserError(f"{path}: a workbook or a zip archive. Save it as CSV, or unpack it.")
        elif start.startswith((b"{", b"[")) or kind_of(path) in ("json", "jsonl", "ndjson"):
            yield from read_jsonl(path, parser)
        elif kind_of(path) in PAGE_KINDS - {"txt"}:
            raise UserError(
                f"{path}: one page, with no label. Put pages in a folder for each label, and name its parent."
            )
        else:
            yield from read_table(path, parser)
