"""What a group would get for an address, and why."""

from dataclasses import replace
from datetime import UTC, datetime

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.config.schedule import parse_moment
from proxy_addon.config.titles import group_title
from proxy_addon.console.context import RequestContext
from proxy_addon.filtering.group_index import GroupIndex
from proxy_addon.filtering.rules import Group
from proxy_addon.filtering.verdict import Verdict
from proxy_addon.i18n.messages import msg, of_error
from proxy_addon.identity.principal import Principal
from proxy_addon.offline.check import SimulatedClient
from proxy_addon.review.allowed_sites import groups_in_force


def show(context: RequestContext) -> Response:
    groups, verdict, fault = groups_in_force(context.rules), None, None
    name = next((name for name in groups if name == context.values.get("group")), None)
    if context["address"]:
        try:
            if name is None:
                raise UserError(msg("Choose one of the groups in the list."))
            verdict = _verdict(context, groups[name])
        except UserError as error:
            fault = of_error(error)
    return context.render(
        "address_test.html",
        asked={"address": context["address"], "group": name or "", "at": context["at"]},
        groups=[(name, group_title(name)) for name in groups],
        verdict=verdict,
        fault=fault,
        has_allowance=name in context.rules.metered,
    )


def _verdict(context: RequestContext, group: Group) -> Verdict:
    rules, now = context.rules, datetime.now(UTC)
    try:
        moment = parse_moment(context["at"], now.astimezone(rules.zone), rules.zone) if context["at"] else now
        if abs(moment.year - now.year) > 100:
            raise ValueError
    except (ValueError, OverflowError):
        raise UserError(msg("Give a date and a time, or leave that empty for now.")) from None
    address = context["address"] if "://" in context["address"] else f"https://{context['address']}"
    # With no other group and no device, whoever asks is in this one.
    alone = replace(rules, group_index=GroupIndex(()), devices={}, everyone_else=group, explains_all=True)
    client = SimulatedClient(alone, Principal(context.client), group, moment, context.console.roots, context.guard)
    [(_, result)] = client.check([address])
    if isinstance(result, UserError):
        raise UserError(msg("No rule blocks the address, but the page could not be read. {why}", why=of_error(result)))
    return result
