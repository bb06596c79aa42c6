"""Compiled lists, kept in the state folder and mapped into memory, where all workers share them."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import marisa_trie

from model.support.errors import UserError, file_error
from model.support.files import file_signature
from proxy_addon.config.schema import ListSettings
from proxy_addon.lists.compiler import compile_list, files_of
from proxy_addon.lists.site_set import SiteList, SiteSet

# Raise this when the same list would give other keys. Compiled lists are only a cache.
_FORMAT_VERSION = 4
_COMPILED_IN_PLACE = 200_000
UPLOADS = "uploaded-lists"
"""The folder, beside the settings, for the lists that the console is given."""


def local_path(settings: ListSettings, state_dir: Path) -> Path:
    """Where a list is, or where its download is kept."""
    return state_dir / "lists" / f"{_digest(settings.source)}.download" if settings.is_remote else Path(settings.source)


def load_list(settings: ListSettings, category: str, state_dir: Path, path: Path | None = None) -> SiteList:
    """Map the compiled list, compiling it first if its files have changed. `path` is a new download to validate."""
    path, folder = path or local_path(settings, state_dir), settings.folder or category
    try:
        files = files_of(path, folder)
        statuses = [file.stat() for file in files or [path]]
    except OSError as error:
        raise file_error(path, error) from error
    identity = _digest(settings.source, folder, settings.subdomains, *["allows"] * settings.allows)
    out = state_dir / "lists" / f"{identity}-{_digest(_FORMAT_VERSION, *map(file_signature, files))}.trie"
    changed = max(status.st_mtime for status in statuses)
    with suppress(OSError, ValueError, RuntimeError, TypeError):
        return _open(settings.source, out, changed)

    with _one_at_a_time(out.parent):
        with suppress(OSError, ValueError, RuntimeError, TypeError):  # Another worker has just compiled it.
            return _open(settings.source, out, changed)
        if sum(status.st_size for status in statuses) <= _COMPILED_IN_PLACE:
            compile_list(path, settings.source, folder, settings.subdomains, out, settings.allows)
        else:
            arguments = map(str, (path, settings.source, folder, settings.subdomains, out, settings.allows))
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
    """A lock across processes: all workers see a changed list at once, and compiling takes a core and much memory."""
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
    return SiteList(source, SiteSet(trie), changed=changed, **summary)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
