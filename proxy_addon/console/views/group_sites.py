"""A group's allowed and blocked sites, and its lists of them."""

from contextlib import suppress

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.config import edits
from proxy_addon.config.schema import GroupSettings
from proxy_addon.config.titles import group_title
from proxy_addon.console import list_fields
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import Fields, FormError, edited_fields, lines, ticked
from proxy_addon.console.site_fields import read_sites, warn_of_broad_sites
from proxy_addon.i18n.messages import msg
from proxy_addon.review.allowed_sites import groups_in_force, tidy_site, verdict_without_limits

_MAX_WARNINGS = 3


def show(context: RequestContext) -> Response:
    edit = Edit(context)
    group = edit.group
    lists = list_fields.list_views(context, [named for named in edit.settings.lists if named.group == group.name])
    known = list_fields.UT1_ALLOW_LISTS.items()
    allowed: list[str] = []
    with suppress(UserError):  # The rules can be edited while the database is down.
        allowed = [row["site"] for row in context.review.allowances() if row["group"] in (None, group.name)]
    return context.render(
        "group_sites.html", group=group, saved=_fields(group), lists=lists, known=known, allowed=allowed
    )


def save(context: RequestContext) -> Response:
    edit = Edit(context)
    group, errors = edit.group, dict[str, str]()
    edited = edited_fields(context.typed, _fields(group))
    table, added = edits.group_table(edit.fields, group.name) if edited else {}, {}
    for key, saved in (("allow_sites", group.allow_sites), ("block_sites", group.block_sites)):
        if key in edited:
            edits.put(table, key, sites := read_sites(context, key, saved, errors), [])
            added[key] = [site for site in sites if site not in saved]
    if both := set(table.get("allow_sites", ())) & set(table.get("block_sites", ())):
        for key in (key for key, sites in added.items() if both.intersection(sites)):
            errors[key] = msg("{sites} cannot be both allowed and blocked.", sites=sorted(both))
    if errors:
        raise FormError(errors)
    if "allow_only" in edited:
        edits.put(table, "allow_only", bool(context["allow_only"]), False)
    if edit.save(msg("The sites of {group} are saved.", group=group_title(group.name))):
        for key, sites in added.items():
            warn_of_broad_sites(context, key, getattr(group, key))
            _warn_of_no_effect(context, group.name, sites, to_block=key == "block_sites")
    return redirect("/groups/sites", group=group.name)


def add_list(context: RequestContext) -> Response:
    edit = Edit(context)
    name, allows = edit.group.name, context["kind"] == "allow"
    table, group = edits.group_table(edit.fields, name), group_title(name)
    title = list_fields.add_list(context, edit, table, "allow_lists" if allows else "block_lists")
    if allows:
        edit.save(msg("The list {list} is added to the allowed sites of {group}.", list=title, group=group))
    else:
        edit.save(msg("The list {list} is added to the blocked sites of {group}.", list=title, group=group))
    return redirect("/groups/sites", group=name)


def remove_list(context: RequestContext) -> Response:
    edit = Edit(context)
    group, table = edit.group, edits.group_table(edit.fields, edit.group.name)
    title = list_fields.remove_list(context, table, "allow_lists", group.allow_lists)
    if not (title := title or list_fields.remove_list(context, table, "block_lists", group.block_lists)):
        raise UserError(msg("That list has been removed already."))
    edit.save(msg("The list {list} is removed from {group}.", list=title, group=group_title(group.name)))
    return redirect("/groups/sites", group=group.name)


def _fields(group: GroupSettings) -> Fields:
    sites = {"allow_sites": lines(group.allow_sites), "block_sites": lines(group.block_sites)}
    return sites | {"allow_only": ticked(group.allow_only)}


def _warn_of_no_effect(context: RequestContext, name: str, sites: list[str], *, to_block: bool) -> None:
    """Another rule may come first: a list that is always blocked, a site allowed for a while, or a log-only group."""
    rules = context.rules
    if (group := groups_in_force(rules).get(name)) is None:
        return
    verdicts = {site: verdict_without_limits(rules, group, tidy_site(site)) for site in sites}
    overruled = [site for site, verdict in verdicts.items() if verdict and verdict.blocked != to_block]
    if not overruled:
        return
    if not to_block:
        warning = msg(
            "Still blocked by another rule: {sites}. Test the address to see which.", sites=overruled[:_MAX_WARNINGS]
        )
    elif group.settings.log_only:
        warning = msg("This group only notes what it would block, so these sites still open.")
    else:
        warning = msg(
            "Still open, through what is allowed under Sites: {sites}. End that there.", sites=overruled[:_MAX_WARNINGS]
        )
    context.flash(warning, "warning")
