"""Searching the journal, and the reason for one verdict."""

import re
import time
from contextlib import suppress

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.console.context import Ask, go
from proxy_addon.console.labels import named
from proxy_addon.console.views.overview import PERIODS
from proxy_addon.console.views.sites import allow_form
from proxy_addon.journal.query import Reader, Search, parse_since
from proxy_addon.net.addresses import parse_address
from proxy_addon.review.allowed_sites import group_names

_PAGE = 50
_FILTERS = ("group", "category", "action", "kind", "reason")


def search(ask: Ask) -> Response:
    """One box takes a reference, a device's address, a user's name or part of an address."""
    reader, text = Reader(ask.console.database), ask["q"]
    if re.fullmatch(r"[0-9a-zA-Z]{6}", text) and (found := reader.newest(Search({"reference": text.upper()}), 1)):
        return go(f"/journal/{found[0]['id']}")
    equal = {name: ask[name] for name in _FILTERS if ask[name]}
    since = parse_since(ask["period"], time.time()) if ask["period"] in PERIODS else 0.0
    wanted = (
        Search(equal | {"user": text}, "", since) if text in ask.rules.settings.users else Search(equal, text, since)
    )
    with suppress(ValueError):
        by_device = Search(equal | {"client": str(parse_address(text))}, "", since)
        wanted = by_device if reader.newest(by_device, 1) else wanted
    entries = reader.newest(wanted, _PAGE + 1, ask.number("before"))
    return ask.show(
        "journal.html",
        entries=entries[:_PAGE],
        has_more=len(entries) > _PAGE,
        choice={name: ask[name] for name in ("q", "period", *_FILTERS)},
        periods=PERIODS,
        groups=[(name, name) for name in group_names(ask.rules)],
        categories=[(name, named(name)) for name in sorted(ask.rules.settings.category_names)],
        settings=ask.rules.settings.journal,
    )


def explain(ask: Ask) -> Response:
    found = Reader(ask.console.database).newest(Search({"id": ask.number("id")}), 1)
    if not found:
        raise UserError("there is no such entry. It may have expired.")
    entry = found[0]
    return ask.show(
        "entry.html",
        entry=entry,
        can_label=entry["score"] is not None and entry["category"] in ask.reviewer.categories,
        allowing=allow_form(ask, entry["address"], entry["group"], entry["category"]),
    )
