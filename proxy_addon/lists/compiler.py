"""A list's files to a trie on disk. Run as a program for a large list, so that a worker spends no memory on it."""

import gzip
import io
import json
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, cast

import marisa_trie

from model.support.errors import UserError, file_error
from model.support.files import write_atomically
from model.support.site_table import SiteTable
from model.text.encoding import detect_encoding
from proxy_addon.i18n.messages import msg
from proxy_addon.net.site_patterns import CANCELLED, EXCEPTION, IMPORTANT, Scope, parse_line

MAX_LINES = 30_000_000
_MAX_LINE_LENGTH = 1 << 16
_UT1_FILE = re.compile(r"domains(\.[0-9]+)?(\.gz)?|urls(\.gz)?|usage")


def compile_list(path: Path, name: str, folder: str, subdomains: bool, out: Path, allows: bool = False) -> None:
    """Write the trie to `out`, then its summary beside it. `name` is for errors, and `folder` picks a UT1 category."""
    keys, cancelled, skipped, examples, lines = [], set(), 0, list[str](), 0
    try:
        for file_name, stream in _files(path, name, folder):
            if file_name == "usage":
                _refuse_other_usage(_lines(stream, name), name, allows=allows)
                continue
            table = None if file_name else SiteTable(name.partition("?")[0])  # UT1's files are never tables.
            for number, line in enumerate(_lines(stream, f"{name}: {file_name}" if file_name else name), 1):
                if (lines := lines + 1) > MAX_LINES:
                    raise UserError(f"{name}: more than {MAX_LINES:,} lines. Split it, or check that it is a list.")
                found = _parse(line, table, subdomains=subdomains)
                if found is None:
                    skipped += 1
                    examples += [f"line {number}: {line.strip()[:80]}"] * (len(examples) < 3)
                for key in map(_as_allowed, found or ()) if allows else found or ():
                    cancelled.add(key[1:].encode()) if key[0] == CANCELLED else keys.append(key.encode())
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(msg("{list}: the archive is damaged or cut short. Download it again.", list=name)) from error
    except OSError as error:
        raise file_error(name, error) from error
    if skipped and not keys and skipped > 20:
        raise UserError(
            msg(
                "{list}: {line} is not a site, and nor is any other. Put one name on each line.",
                list=name,
                line=repr(examples[0]),
            )
        )
    trie = marisa_trie.BinaryTrie(key for key in keys if key not in cancelled)
    write_atomically(out, trie.tobytes())
    summary = {"entries": len(trie), "skipped": skipped, "examples": examples}
    write_atomically(out.with_suffix(".json"), json.dumps(summary).encode())


def _parse(line: str, table: SiteTable | None, *, subdomains: bool) -> list[str] | None:
    if table is None or (cells := table.sites(line)) is None:
        return parse_line(line, subdomains=subdomains)
    keys = [key for cell in cells for key in parse_line(cell, subdomains=subdomains) or ()]
    return keys if keys or not cells else None


def _as_allowed(key: str) -> str:
    """In an allow list an exception allows too. A path is allowed only on its own host, as in `allow_sites`."""
    key = key if key[0] == CANCELLED else key.lstrip(IMPORTANT + EXCEPTION)
    return Scope.HOST_PATH + key[1:] if key[0] == Scope.PATH else key


def _refuse_other_usage(usage: Iterator[str], name: str, *, allows: bool) -> None:
    """UT1 marks a category black, white, or both if some block it and others allow it. A description follows."""
    lines = (set(re.findall(r"\w+", line.partition("#")[0].lower())) - {"and", "or"} for line in islice(usage, 100))
    marks = {word for words in lines if words <= {"black", "white"} for word in words}
    if allows and marks == {"black"}:
        raise UserError(msg("{list}: its publisher marks it as a list of sites to block. Remove it.", list=name))
    if not allows and marks == {"white"}:
        raise UserError(msg("{list}: its publisher marks it as a list of sites to allow. Remove it.", list=name))


def files_of(path: Path, folder: str) -> list[Path]:
    """The files on disk that a list is made from."""
    if not path.is_dir():
        return [path]
    for place in (path, path / folder, path / "blacklists" / folder):
        if files := sorted(file for file in place.glob("*") if _UT1_FILE.fullmatch(file.name)):
            return files
    return []


def _files(path: Path, name: str, folder: str) -> Iterator[tuple[str, IO[bytes]]]:
    if path.is_dir():
        if not files_of(path, folder):
            raise UserError(f"{name}: no `domains` file here, and no folder {folder!r}. Name one category's folder.")
        for file in files_of(path, folder):
            with file.open("rb") as stream:
                yield file.name, stream
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            yield from ((PurePosixPath(m).name, archive.open(m)) for m in _members(archive.namelist(), name, folder))
    elif path.stat().st_size >= 64 and tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:  # Read in place. Nothing is extracted, so no name in it can do harm.
            links = {PurePosixPath(m.name).name: PurePosixPath(m.linkname).name for m in tar if m.issym()}
            for member in _members([m.name for m in tar if m.isfile()], name, links.get(folder, folder)):
                yield PurePosixPath(member).name, cast(IO[bytes], tar.extractfile(member))
    else:
        with path.open("rb") as stream:
            yield "", stream


def _members(names: list[str], name: str, folder: str) -> list[str]:
    by_folder: dict[str, list[str]] = {}
    for member in names:
        if _UT1_FILE.fullmatch(PurePosixPath(member).name):
            by_folder.setdefault(PurePosixPath(member).parent.name, []).append(member)
    if len(by_folder) == 1 or folder in by_folder:
        return by_folder.get(folder) or next(iter(by_folder.values()))
    known = ", ".join(sorted(by_folder)[:12]) or "none"
    raise UserError(
        f'{name}: no category {folder!r} in it (it has: {known}). Write {{ source = "...", folder = "..." }}.'
    )


def _lines(stream: IO[bytes], name: str) -> Iterator[str]:
    buffered = io.BufferedReader(cast(io.RawIOBase, stream), 1 << 16)
    if buffered.peek(2).startswith(b"\x1f\x8b"):
        buffered = io.BufferedReader(cast(io.RawIOBase, gzip.open(buffered)), 1 << 16)  # noqa: SIM115
    head = buffered.peek(4096)[:4096]
    encoding = detect_encoding(head)
    start = head.decode(encoding, "replace").lstrip()
    if start.startswith("<") or "\0" in start:
        raise UserError(
            msg("{list}: this is a web page or a binary file, not a list. Check the address, or restore it.", list=name)
        )
    text = io.TextIOWrapper(buffered, encoding, "replace")
    return iter(lambda: text.readline(_MAX_LINE_LENGTH), "")


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)  # Filtering goes on meanwhile.
    try:
        _path, _name, _folder, _subdomains, _out, _allows = sys.argv[1:]
        compile_list(Path(_path), _name, _folder, _subdomains == "True", Path(_out), _allows == "True")
    except UserError as error:
        sys.exit(str(error))
