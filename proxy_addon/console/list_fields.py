"""Showing a category's or a group's lists, and taking a new one. A list is an address or an upload, never a path."""

import hashlib
import re
import socket
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from model.catalogue import ut1_address
from model.support.errors import UserError
from model.support.files import write_atomically
from proxy_addon.admin.list_updater import FRESH_SECONDS, Download
from proxy_addon.config.merge import Table
from proxy_addon.config.schema import AllowListSettings, ListSettings, NamedList
from proxy_addon.console.context import RequestContext, Upload
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import field_error
from proxy_addon.i18n.messages import msg, nmsg, of_error
from proxy_addon.lists.download import last_checked
from proxy_addon.lists.site_set import SiteList
from proxy_addon.lists.store import UPLOADS, load_list
from proxy_addon.net.redaction import redact_url

UT1_ALLOW_LISTS = {
    ut1_address("child"): msg("Sites for young children (mostly French)"),
    ut1_address("educational_games"): msg("Educational games"),
    ut1_address("sexual_education"): msg("Sex education"),
    ut1_address("liste_bu"): msg("Libraries and research"),
}
_OVERDUE_SECONDS = 3 * FRESH_SECONDS


@dataclass(frozen=True)
class ListView:
    named: NamedList
    loaded: SiteList | None
    checked: float | None
    download: Download | None
    is_waiting: bool
    failure: str | None

    @property
    def key(self) -> str:
        return list_key(self.named.entry)

    @property
    def title(self) -> str:
        return list_title(self.named.entry.source)

    @property
    def is_overdue(self) -> bool:
        return bool(self.loaded and self.failure and time.time() > (self.checked or 0) + _OVERDUE_SECONDS)


def list_views(context: RequestContext, lists: list[NamedList]) -> list[ListView]:
    updater, rules = context.console.lists, context.rules
    loaded = {(owner, one.source): one for owner, one in rules.loaded_lists}
    download, failures = (updater.download, updater.failures) if updater else (None, {})

    def view(named: NamedList) -> ListView:
        source, failure = named.entry.source, failures.get(named.entry.source)
        found = loaded.get((named.category or named.group, source))
        return ListView(
            named,
            found,
            last_checked(named.entry, context.console.state_dir) if named.entry.is_remote else None,
            download if download and download.source == source else None,
            bool(updater and updater.is_due(named)) or not (found or failure),
            failure.why if failure else None,
        )

    return list(map(view, lists))


def list_key(entry: ListSettings) -> str:
    """Names a list in a form. Its address may hold a secret."""
    return hashlib.sha256(repr((entry.source, entry.folder, entry.allows)).encode()).hexdigest()[:12]


def list_title(source: str) -> str:
    if "://" not in source:
        path = Path(source)
        return re.sub(r"^[0-9a-f]{8}-", "", path.name) if path.parent.name == UPLOADS else path.name
    name = PurePosixPath(urlsplit(source).path).name.removesuffix(".tar.gz")
    return f"UT1 {name}" if source == ut1_address(name) else redact_url(source).partition("://")[2]


def add_list(context: RequestContext, edit: Edit, table: Table, key: str, category: str = "") -> str:
    """Put the list that the form gives under `key`, and return its title."""
    address, kind = context["source"] or context["known"], AllowListSettings if key == "allow_lists" else ListSettings
    if [bool(context.upload), bool(context["source"]), bool(context["known"])].count(True) != 1:
        raise field_error("source", msg("Give one list: either a file or an address."))
    source = _store(context, edit, context.upload, kind, category) if context.upload else _address(context, address)
    if source in table.setdefault(key, []):
        raise field_error("source", msg("That list is here already."))
    table[key].append(source)
    return list_title(source)


def remove_list(context: RequestContext, table: Table, key: str, entries: tuple[ListSettings, ...]) -> str | None:
    """The title of the list that the form names, if it was under `key`. An upload's file stays, for undoing this."""
    for position, entry in enumerate(entries):
        if list_key(entry) == context["list"]:
            del table[key][position]
            return list_title(entry.source)
    return None


def _address(context: RequestContext, address: str) -> str:
    try:
        parts = urlsplit(address)
        if not (address.startswith(("http://", "https://")) and parts.hostname and address.isprintable()):
            raise ValueError
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise field_error("source", msg("Give an address that starts with https://, or upload the file.")) from None
    with suppress(OSError, UnicodeError):  # The download will say that the name leads nowhere.
        for found in socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_STREAM):
            try:
                context.guard(str(found[4][0]), port)
            except UserError as error:
                raise field_error("source", of_error(error)) from error
    return address


def _store(context: RequestContext, edit: Edit, upload: Upload, kind: type[ListSettings], category: str) -> str:
    if not edit.file.is_writable:
        raise field_error("file", msg("Lexgate cannot write beside its settings. Give the list’s address instead."))
    name = re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", upload.name)[-1])[-50:]
    source = f"{UPLOADS}/{hashlib.sha256(upload.data).hexdigest()[:8]}-{name}"
    path = edit.file.path.parent / source
    is_new = not path.exists()
    if is_new:
        write_atomically(path, upload.data)
    try:
        loaded = load_list(kind(source=str(path)), category, context.console.state_dir)
        if not loaded.entries:
            raise UserError(msg("{file} has no sites in it. Put one on each line.", file=upload.name))
    except UserError as error:
        if is_new:
            path.unlink(missing_ok=True)
        raise field_error("file", context.say(of_error(error)).replace(str(path), upload.name)) from error
    if loaded.skipped:
        skipped = nmsg(
            "{n} line was skipped, as it is no site: {lines}",
            "{n} lines were skipped, as they are no sites, such as: {lines}",
            loaded.skipped,
            lines=loaded.examples,
        )
        context.flash(skipped, "warning")
    return source
