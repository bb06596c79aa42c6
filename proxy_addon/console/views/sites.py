"""Allowing a site for a group, for a while or for good."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.review.allowed_sites import group_names

_DURATIONS = {"for an hour": 3600, "for a day": 86400, "for a week": 7 * 86400, "for good": None}


def allow_form(
    context: RequestContext, address: str = "", group: str | None = None, category: str | None = None, reason: str = ""
) -> dict[str, object]:
    site = ""
    with suppress(ValueError):
        site = (urlsplit(address).hostname or "").removeprefix("www.")
    return {
        "site": site,
        "group": group,
        "groups": [("", "Every group"), *((name, name) for name in group_names(context.rules))],
        "durations": [(name, name) for name in _DURATIONS],
        "is_always_blocked": context.rules.is_always_blocked(category, reason),
    }


def show(context: RequestContext) -> Response:
    allowances, rules = context.review.allowances(), context.rules
    return context.render(
        "sites.html",
        allowances=allowances,
        allowing=allow_form(context),
        always=sorted(rules.always),
        always_listed=sorted(rules.always_listed - rules.always),
    )


def allow(context: RequestContext) -> Response:
    if context["duration"] not in _DURATIONS:
        raise UserError("choose for how long the site is allowed.")
    group = context.values.get("group") or None
    site = context.review.allow_site(context["site"], group, _DURATIONS[context["duration"]])
    context.confirm(f"{site} is allowed for {group or 'every group'}, {context['duration']}.")
    if not context.number("page"):
        return redirect("/sites")
    queue = context.review.queue
    # A page that can teach the model stays in the queue until it has its label.
    if context.review.labeller.can_label(row := queue.get(context.number("page"))):
        return redirect("/review", page=row["id"])
    queue.dismiss(row["id"])
    return redirect("/review")


def end(context: RequestContext) -> Response:
    site = context.review.end_allowance(context.number("id"))
    context.confirm(f"The allowance for {site} has ended.")
    return redirect("/sites")
