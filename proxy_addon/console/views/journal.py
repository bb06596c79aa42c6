"""Searching the journal, and the reason for one verdict."""

import re
import time
from contextlib import suppress

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.views.overview import PERIODS
from proxy_addon.console.views.sites import allow_form
from proxy_addon.i18n.messages import category_title
from proxy_addon.journal.query import JournalQuery, Search, parse_since
from proxy_addon.net.addresses import parse_address
from proxy_addon.review.allowed_sites import group_names

_PAGE = 50
_FILTERS = ("group", "category", "action", "kind", "reason")


def search(context: RequestContext) -> Response:
    """One box takes a reference, a device's address, a user's name or part of an address."""
    journal, text = JournalQuery(context.console.database), context["q"]
    if re.fullmatch(r"[0-9a-zA-Z]{6}", text) and (found := journal.newest(Search({"reference": text.upper()}), 1)):
        return redirect(f"/journal/{found[0]['id']}")
    equal = {name: context[name] for name in _FILTERS if context[name]}
    since = parse_since(context["period"], time.time()) if context["period"] in PERIODS else 0.0
    wanted = (
        Search(equal | {"user": text}, "", since)
        if text in context.rules.settings.users
        else Search(equal, text, since)
    )
    with suppress(ValueError):
        by_device = Search(equal | {"client": str(parse_address(text))}, "", since)
        wanted = by_device if journal.newest(by_device, 1) else wanted
    entries = journal.newest(wanted, _PAGE + 1, context.number("before"))
    return context.render(
        "journal.html",
        entries=entries[:_PAGE],
        has_more=len(entries) > _PAGE,
        choice={name: context[name] for name in ("q", "period", *_FILTERS)},
        periods=PERIODS,
        groups=[(name, name) for name in group_names(context.rules)],
        categories=[(name, category_title(name)) for name in sorted(context.rules.settings.category_names)],
        settings=context.rules.settings.journal,
    )


def explain(context: RequestContext) -> Response:
    found = JournalQuery(context.console.database).newest(Search({"id": context.number("id")}), 1)
    if not found:
        raise UserError("there is no such entry. It may have expired.")
    entry = found[0]
    return context.render(
        "entry.html",
        entry=entry,
        can_label=entry["score"] is not None and entry["category"] in context.review.labeller.categories,
        allowing=allow_form(context, entry["address"], entry["group"], entry["category"], entry["reason"]),
    )
