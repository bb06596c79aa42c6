"""Downloading the lists. An old copy stays unless the new one is whole and makes sense."""

import os
import secrets
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import formatdate, parsedate_to_datetime
from pathlib import Path

from model.support import http_client
from model.support.errors import UserError
from model.support.http_client import FetchError
from model.support.progress import Progress
from proxy_addon.config.schema import ListSettings, Settings
from proxy_addon.lists.site_set import SiteList
from proxy_addon.lists.store import load_list, local_path

MAX_DOWNLOAD_BYTES = 512 << 20
_TIMEOUT, _MAX_DOWNLOAD_SECONDS = 60, 1800
_MAX_REDIRECTS = 10
# A list that loses nine entries in ten overnight is broken, not improved.
_MIN_SHARE = 0.1


@dataclass(frozen=True)
class ListStatus:
    category: str
    source: str
    loaded: SiteList | None
    is_missing: bool
    """It has an address, and has never been downloaded."""
    errors: list[str]


def refresh_lists(settings: Settings, state_dir: Path, *, download: bool, progress: Progress) -> list[ListStatus]:
    """Download and compile every list. One that fails does not stop the others."""
    statuses = []
    for name, category in settings.categories.items():
        for entry in category.lists:
            with progress(f"Getting {entry.source}"):
                statuses.append(_refresh(entry, name, state_dir, download=download))
    return statuses


def _refresh(entry: ListSettings, category: str, state_dir: Path, *, download: bool) -> ListStatus:
    loaded, errors = None, []
    try:
        if download and entry.is_remote:
            _update(entry, category, state_dir)
    except UserError as error:
        errors.append(f"{error} Any old copy stays in use.")
    is_missing = entry.is_remote and not local_path(entry, state_dir).exists()
    try:
        loaded = None if is_missing else load_list(entry, category, state_dir)
    except UserError as error:
        errors.append(str(error))
    return ListStatus(category, entry.source, loaded, is_missing, errors)


def _update(settings: ListSettings, category: str, state_dir: Path) -> None:
    path = local_path(settings, state_dir)
    draft, old_entries = path.with_name(f".{secrets.token_hex(4)}.tmp"), 0
    with suppress(UserError):
        old_entries = load_list(settings, category, state_dir).entries
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if _download(settings.source, draft, path.stat().st_mtime if old_entries else None):
            entries = load_list(settings, category, state_dir, draft).entries
            if not entries:
                raise UserError(f"{settings.source}: the download has no entries. Check the address.")
            if entries <= _MIN_SHARE * old_entries:
                raise UserError(f"{settings.source}: {entries:,} entries, where there were {old_entries:,}. Check it.")
            draft.replace(path)
    except (OSError, FetchError) as error:
        raise UserError(
            f"{settings.source}: cannot download it ({error}). Check the address and the network."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _download(url: str, draft: Path, since: float | None) -> bool:
    """Returns False if the list has not changed."""
    headers = {"User-Agent": "Lexgate"} | ({"If-Modified-Since": formatdate(since, usegmt=True)} if since else {})
    tls = ssl.create_default_context()  # The system's roots, which may include a school's own.
    deadline = time.monotonic() + _MAX_DOWNLOAD_SECONDS
    with http_client.get(url, headers, tls=tls, timeout=_TIMEOUT, max_redirects=_MAX_REDIRECTS) as response:
        if response.status == 304:
            return False
        if response.status >= 300:
            raise FetchError(f"status {response.status}")
        with draft.open("wb") as file:
            while piece := response.read1(1 << 20):
                file.write(piece)
                if file.tell() > MAX_DOWNLOAD_BYTES or time.monotonic() > deadline:
                    raise FetchError(f"over {MAX_DOWNLOAD_BYTES >> 20} MiB, or too slow")
        if response.length:
            raise FetchError("it was cut short")
    # A list is as old as its publisher's last change. An abandoned one goes on downloading for years.
    with suppress(ValueError, TypeError):
        changed = min(parsedate_to_datetime(response.headers["last-modified"]).timestamp(), time.time())
        os.utime(draft, (changed, changed))
    return True
