"""Allowing a site for a group, for a while or for good. It is all that a teacher's account can do."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.admin.renaming import name_now
from proxy_addon.config.titles import group_title
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.forms import field_error
from proxy_addon.console.labels import explain_detail
from proxy_addon.console.time_used import minutes_used, out_of_time
from proxy_addon.filtering.rules import Group
from proxy_addon.filtering.time_limits import limit_at
from proxy_addon.filtering.verdict import TIME_LIMITS, Action, Reason, Verdict
from proxy_addon.i18n.messages import category_title, msg, of_error
from proxy_addon.i18n.reasons import REASONS
from proxy_addon.journal.query import JournalQuery, Search
from proxy_addon.review import allowed_sites
from proxy_addon.review.allowed_sites import groups_in_force, verdict_once_allowed
from proxy_addon.storage.database import Row

_DAY = 86400
_DURATIONS = {
    "for an hour": (3600, msg("For an hour")),
    "for three hours": (3 * 3600, msg("For three hours")),
    "for a day": (_DAY, msg("For a day")),
    "for a week": (7 * _DAY, msg("For a week")),
    "for good": (None, msg("For good")),
}
_TEACHERS_LONGEST = _DAY
_NO_CHOICE = "\t"
_NOT_BY_SITE = frozenset({Reason.PORT, Reason.DNS_OVER_HTTPS, Reason.LOCAL_ADDRESS, Reason.SIGN_IN, Reason.TEST_PAGE})


def allow_form(context: RequestContext, block: Row | None = None) -> dict[str, object]:
    """For a page that was blocked, the site is one that would open it. If none would, it says why instead."""
    groups, obstacle, group = _groups(context), None, _group_now(context, block) if block else None
    address, category, reason = (block["address"], block["category"], block["reason"]) if block else ("", None, "")
    if context.rules.is_always_blocked(category, reason):
        obstacle = msg("This category is always blocked, so allowing the site would not open the page.")
    elif reason in TIME_LIMITS:
        obstacle = msg(
            "A time limit blocked this, so allowing the site would not open it. More time is given under Rules."
        )
    elif reason in _NOT_BY_SITE:
        obstacle = msg(
            "Allowing the site would not open this, as the reason is another: {reason}.", reason=REASONS[reason]
        )
    options = [(name, group_title(name)) for name in groups]
    if context.account.is_administrator:
        options = [("", msg("Every group")), *(options if len(options) > 1 else ())]
    if block and block["group"] and group not in groups and len(options) > 1:
        options.insert(0, (group := _NO_CHOICE, "–"))  # Its group is gone, which is no reason to choose them all.
    return {
        "site": _site_for(context, address, groups.get(group or "")),
        "address": address,
        "group": group or "",
        "groups": options,
        "durations": [(name, title) for name, (_, title) in _durations(context).items()],
        "obstacle": obstacle,
    }


def show(context: RequestContext) -> Response:
    account, rules, entry = context.account, context.rules, _look_up(context)
    return context.render(
        "sites.html",
        allowances=[row for row in context.review.allowances() if account.looks_after(row["group"] or None)],
        groups=_groups(context),
        reference=context["reference"],
        entry=entry,
        allowing=allow_form(context, entry),
        always=sorted(rules.always),
        always_listed=sorted(rules.always_listed - rules.always),
    )


def allow(context: RequestContext) -> Response:
    group, groups, durations = context.values.get("group") or None, _groups(context), _durations(context)
    if not context.account.looks_after(group) or (group and group not in groups):
        raise field_error("group", msg("Choose one of the groups in the list."))
    if context["duration"] not in durations:
        raise field_error("duration", msg("Choose for how long the site is allowed."))
    try:
        site = allowed_sites.site_to_allow(context["site"])
    except UserError as error:
        raise field_error("site", of_error(error)) from error
    chosen, seconds = {group: groups[group]} if group else groups, durations[context["duration"]][0]
    warnings = _check(context, site, chosen)

    started = time.time()
    context.review.allow_site(site, group, seconds, context.account.name)
    row = next(row for row in context.review.allowances() if (row["site"], row["group"]) == (site, group))
    about = {"site": site, "group": group_title(group) if group else msg("every group")}
    if seconds and (row["until"] is None or row["until"] > time.time() + seconds):
        context.flash(msg("{site} is allowed for {group} for longer already, and stays so.", **about))
    elif seconds:
        until = context.moment(started + seconds)
        context.confirm(msg("{site} is allowed for {group} until {time}.", time=until, **about))
    else:
        context.confirm(msg("{site} is allowed for {group}, for good.", **about))
    for warning in warnings:
        context.flash(warning, "warning")
    return _after_review(context) if context.number("page") and context.account.is_administrator else redirect("/sites")


def end(context: RequestContext) -> Response:
    if not 0 < (number := context.number("id")) < 1 << 31:
        raise UserError(msg("Choose an allowed site from the list."))
    if (row := next((row for row in context.review.allowances() if row["id"] == number), None)) is None:
        context.flash(msg("That has ended already."))
    elif not (context.account.is_administrator or row["author"] == context.account.name):
        raise UserError(msg("Only an administrator can end what someone else has allowed."))
    else:
        context.review.end_allowance(number)
        group = group_title(row["group"]) if row["group"] else msg("every group")
        context.confirm(msg("Allowing {site} for {group} has ended.", site=row["site"], group=group))
    return redirect("/sites")


def _check(context: RequestContext, site: str, groups: dict[str, Group]) -> list[str]:
    """Raises if the site would not open, or is broader than it looks. Gives what else to tell, once it is allowed."""
    rules, breadth = context.rules, allowed_sites.breadth_warning(context["site"])
    verdicts = {name: verdict_once_allowed(rules, group, site, site) for name, group in groups.items()}
    blocked = {name: verdict for name, verdict in verdicts.items() if verdict and verdict.blocked}
    if blocked and len(blocked) == len(groups):
        raise field_error("site", _stays_blocked(context, site, next(iter(blocked.values()))))
    if allowed_sites.is_many_sites(site) and not context.account.is_administrator:
        raise field_error("site", breadth or "")
    if not context["anyway"]:
        if breadth and ("/" in site or allowed_sites.is_many_sites(site)):
            raise field_error("anyway", breadth)
        # Only a person at the page's own form can be asked.
        if context["form"] and any(_is_listed_as_adult(context, group, site) for group in groups.values()):
            raise field_error("anyway", msg("{site} is on the list of adult sites.", site=site))
        for group in groups.values() if context["address"] else ():
            if not _opens(verdict := verdict_once_allowed(rules, group, site, context["address"])):
                raise field_error("anyway", _stays_blocked(context, context["address"], verdict))
    warnings, now = [breadth] if breadth and not context["anyway"] else [], datetime.now(UTC)
    used = minutes_used(context, now)
    for name, group in groups.items():
        if narrower := allowed_sites.still_blocked(rules, group, site):
            about = {"group": group_title(name), "sites": narrower[:10]}
            warnings.append(msg("For {group}, these stay blocked until they are allowed by name: {sites}.", **about))
        elif name in blocked:
            warnings.append(msg("For {group}, it stays blocked.", group=group_title(name)))
        if limit := limit_at(group, 0, now, rules.zone):
            about = {"group": group_title(name), "reason": REASONS[limit.reason]}
            warnings.append(msg("{group} cannot open it yet, as no site opens now: {reason}.", **about))
        elif names := out_of_time(context, group, used.get(name, {}), now):
            warnings.append(msg("It does not open yet for {names}: the day’s time is used up.", names=names[:10]))
    return warnings[:5]


def _is_listed_as_adult(context: RequestContext, group: Group, site: str) -> bool:
    verdict = allowed_sites.verdict_without_limits(context.rules, group, site)
    return verdict is not None and verdict.blocked and verdict.category == "adult"


def _stays_blocked(context: RequestContext, address: str, verdict: Verdict | None) -> str:
    if verdict is None:
        return msg("That site does not cover the page that was blocked, {address}.", address=address)
    why = " ".join(map(context.say, explain_detail(verdict.detail))) or REASONS[verdict.reason]
    if context.rules.is_always_blocked(verdict.category, verdict.reason):
        why = msg(
            "It is on a list of {category}, which no allowed site overrides.",
            category=category_title(verdict.category or ""),
        )
    return msg("{address} would stay blocked. {why}", address=address, why=why)


def _opens(verdict: Verdict | None) -> bool:
    return verdict is not None and verdict.action is not Action.BLOCK


def _site_for(context: RequestContext, address: str, group: Group | None) -> str:
    """The usual choice is the whole site, but a blocked site that is narrower would win over it."""
    host = ""
    with suppress(ValueError):
        host = urlsplit(address).hostname or ""
    if not (host and group):
        return host.removeprefix("www.")
    site, rules = host.removeprefix("www."), context.rules
    for _ in range(3):
        verdict = verdict_once_allowed(rules, group, site, address)
        if not (verdict and verdict.reason is Reason.BLOCKED_SITE):
            break
        site = verdict.detail.partition(" has ")[2]
    return site


def _look_up(context: RequestContext) -> Row | None:
    """A teacher finds only the blocks of their own groups."""
    reference = re.sub(r"[\W_]", "", context["reference"]).upper()[-6:]
    found = JournalQuery(context.console.database).newest(Search({"reference": reference}), 10) if reference else []
    return next((entry for entry in found if context.account.looks_after(_group_now(context, entry))), None)


def _group_now(context: RequestContext, block: Row) -> str | None:
    return name_now(context.history, block["group"] or None, block["time"])


def _after_review(context: RequestContext) -> Response:
    """A page that can teach the model stays in the queue until it has its label."""
    queue = context.review.queue
    with suppress(UserError):  # It has expired, and the site is allowed all the same.
        if context.review.labeller.can_label(row := queue.get(context.number("page"))):
            return redirect("/review", page=row["id"])
        queue.dismiss(row["id"])
    return redirect("/review")


def _groups(context: RequestContext) -> dict[str, Group]:
    return {name: group for name, group in groups_in_force(context.rules).items() if context.account.looks_after(name)}


def _durations(context: RequestContext) -> dict[str, tuple[int | None, str]]:
    is_free = context.account.is_administrator
    return {name: one for name, one in _DURATIONS.items() if is_free or (one[0] and one[0] <= _TEACHERS_LONGEST)}
