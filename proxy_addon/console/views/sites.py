"""Allowing a site for a group, for a while or for good."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.console.context import Ask, go
from proxy_addon.review.allowed_sites import allow_site, current_allowances, end_allowance, group_names
from proxy_addon.review.queue import Queue

_DURATIONS = {"for an hour": 3600, "for a day": 86400, "for a week": 7 * 86400, "for good": None}


def allow_form(ask: Ask, address: str = "", group: str | None = None, category: str | None = None) -> dict[str, object]:
    site = ""
    with suppress(ValueError):
        site = (urlsplit(address).hostname or "").removeprefix("www.")
    return {
        "site": site,
        "group": group,
        "groups": group_names(ask.rules),
        "durations": _DURATIONS,
        "is_futile": category in ask.rules.always,
    }


def show(ask: Ask) -> Response:
    allowances = current_allowances(ask.console.database)
    return ask.show("sites.html", allowances=allowances, allowing=allow_form(ask), always=sorted(ask.rules.always))


def allow(ask: Ask) -> Response:
    if ask["duration"] not in _DURATIONS:
        raise UserError("choose for how long the site is allowed.")
    group = ask.values.get("group") or None
    site = allow_site(ask.console.database, ask.rules, ask["site"], group, _DURATIONS[ask["duration"]])
    ask.apply(f"{site} is allowed for {group or 'every group'}, {ask['duration']}.")
    if not ask.number("page"):
        return go("/sites")
    queue = Queue(ask.console.database)
    # A page that can teach the model stays in the queue until it has its label.
    if ask.reviewer.can_label(row := queue.get(ask.number("page"))):
        return go("/review", page=row["id"])
    queue.dismiss(row["id"])
    return go("/review")


def end(ask: Ask) -> Response:
    site = end_allowance(ask.console.database, ask.number("id"))
    ask.apply(f"The allowance for {site} has ended.")
    return go("/sites")
