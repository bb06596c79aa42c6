"""Compiled lists, kept in the state folder and mapped into memory, where all workers share them."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import marisa_trie

from model.errors import UserError, file_error
from model.files import stamp
from proxy_addon.lists.compiling import compile_list, files_of
from proxy_addon.lists.lines import EXACT, EXCEPTION, IMPORTANT, key_of, path_key
from proxy_addon.settings import ListSettings

# Raise this when the same list would give other keys. Compiled lists are only a cache.
_FORMAT_VERSION = 1
_COMPILED_IN_PLACE = 200_000


class Sites:
    """Names and addresses to look up."""

    def __init__(self, trie: marisa_trie.BinaryTrie) -> None:
        self._trie = trie
        # In Adblock's order of precedence, and only those that this list uses.
        marks = (IMPORTANT + EXCEPTION, IMPORTANT, EXCEPTION)
        self._marks = [mark for mark in marks if next(trie.iterkeys(mark.encode()), None)] + [""]

    @classmethod
    def of(cls, keys: Iterable[str]) -> "Sites":
        return cls(marisa_trie.BinaryTrie([key.encode() for key in keys]))

    def find(self, host: str, path: str = "/") -> str | None:
        """The narrowest entry that covers a normal host name and a path, as a person would write it."""
        exact, with_path = _keys(host, path)
        for mark in self._marks:
            wanted = mark + with_path
            found = [
                *self._prefixes(mark + exact),
                # "/games" covers "/games/chess" and "/games?page=2", but not "/gamestop".
                *(
                    key
                    for key in self._prefixes(wanted)
                    if "/" in key and not (key[-1] + wanted[len(key) :][:1]).isalnum()
                ),
                *([wanted] if wanted.encode(errors="replace") in self._trie else []),
            ]
            if found:
                name, slash, rest = max(found, key=len).removeprefix(mark).removesuffix(EXACT).partition("/")
                return None if EXCEPTION in mark else ".".join(name.split(".")[-2::-1]) + slash + rest
        return None

    def _prefixes(self, key: str) -> list[str]:
        return [prefix.decode() for prefix in self._trie.prefixes(key.encode(errors="replace"))]


@lru_cache(maxsize=8)  # One request is looked up in every list.
def _keys(host: str, path: str) -> tuple[str, str]:
    return key_of(host) + EXACT, path_key(host, path)


@dataclass(frozen=True, slots=True)
class SiteList:
    source: str
    sites: Sites
    entries: int
    skipped: int
    examples: list[str]
    """Of skipped lines."""
    changed: float
    """When its publisher last changed it, as far as we can tell."""

    @property
    def days_old(self) -> int:
        return int((time.time() - self.changed) / 86400)


def local_path(settings: ListSettings, state_dir: Path) -> Path:
    """Where a list is, or where its download is kept."""
    return state_dir / "lists" / f"{_digest(settings.source)}.download" if settings.is_remote else Path(settings.source)


def load_list(settings: ListSettings, category: str, state_dir: Path, path: Path | None = None) -> SiteList:
    """Map the compiled list, compiling it first if its files have changed. `path` is a download on trial."""
    path, folder = path or local_path(settings, state_dir), settings.folder or category
    try:
        files = files_of(path, folder)
        statuses = [file.stat() for file in files or [path]]
    except OSError as error:
        raise file_error(path, error) from error
    identity = _digest(settings.source, folder, settings.subdomains)
    out = state_dir / "lists" / f"{identity}-{_digest(_FORMAT_VERSION, *map(stamp, files))}.trie"
    changed = max(status.st_mtime for status in statuses)
    with suppress(OSError, ValueError, RuntimeError, TypeError):
        return _open(settings.source, out, changed)

    with _one_at_a_time(out.parent):
        with suppress(OSError, ValueError, RuntimeError, TypeError):  # Another worker has just compiled it.
            return _open(settings.source, out, changed)
        if sum(status.st_size for status in statuses) <= _COMPILED_IN_PLACE:
            compile_list(path, settings.source, folder, settings.subdomains, out)
        else:
            arguments = map(str, (path, settings.source, folder, settings.subdomains, out))
            command = [sys.executable, "-P", "-m", compile_list.__module__, *arguments]
            if (result := subprocess.run(command, capture_output=True, text=True)).returncode:
                stopped = f"{settings.source}: compiling was stopped. Check the free memory."
                raise UserError((result.stderr.splitlines() or [stopped])[-1])
    for old in out.parent.glob(f"{identity}-*"):
        if old.stem != out.stem:
            with suppress(OSError):
                old.unlink()
    return _open(settings.source, out, changed)


@contextmanager
def _one_at_a_time(folder: Path) -> Iterator[None]:
    """Every worker sees a changed list at once, and compiling a large one takes a core and much memory."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            folder.mkdir(parents=True, exist_ok=True)
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _open(source: str, compiled: Path, changed: float) -> SiteList:
    summary = json.loads(compiled.with_suffix(".json").read_text())
    trie = marisa_trie.BinaryTrie()
    trie.mmap(str(compiled))
    return SiteList(source, Sites(trie), changed=changed, **summary)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
