"""When a group is online: its bedtime, its daily allowance, and the categories that it blocks by a schedule."""

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.config import edits
from proxy_addon.config.merge import Table
from proxy_addon.config.schedule import minutes_of, periods_of
from proxy_addon.config.schema import MAX_DAILY_MINUTES, GroupSettings
from proxy_addon.config.titles import group_title
from proxy_addon.console import week_fields
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import Fields, FormError, edited_fields
from proxy_addon.i18n.messages import category_title, msg, of_error


def show(context: RequestContext) -> Response:
    edit = Edit(context)
    group = edit.group
    return context.render(
        "group_times.html",
        group=group,
        saved=_fields(group),
        bedtimes=len(periods_of(minutes_of(group.offline))),
        schedules=[periods_of(minutes_of(period.when)) for period in group.schedule],
        categories=edits.available_categories(edit.settings),
        zone=edit.settings.timezone,
        now=context.local_now,
    )


def save(context: RequestContext) -> Response:
    edit = Edit(context)
    group, errors = edit.group, dict[str, str]()
    edited = edited_fields(context.typed, _fields(group))
    table = edits.group_table(edit.fields, group.name) if edited else {}
    for name, change in (("offline", _bedtime), ("daily_minutes", _allowance), ("schedule", _schedule)):
        try:
            if name in edited:
                change(context, edit, table)
        except UserError as error:
            errors[name] = of_error(error)
    if errors:
        raise FormError(errors)
    if edit.save(msg("The times of {group} are saved.", group=group_title(group.name))):
        scheduled = {name for period in table.get("schedule", ()) for name in period["block"]}
        if always := [category_title(name) for name in table.get("block", ()) if name in scheduled]:
            warning = msg(
                "The schedule makes no difference to what the group blocks at all times: {categories}.",
                categories=always,
            )
            context.flash(warning, "warning")
        if group.log_only:
            context.flash(msg("This group only notes what it would block, so these times are not enforced."), "warning")
    return redirect("/groups/times", group=group.name)


def _fields(group: GroupSettings) -> Fields:
    minutes = "" if group.daily_minutes is None else str(group.daily_minutes)
    fields: Fields = {"daily_minutes": [minutes], "offline": [], "schedule": []}
    for row, period in enumerate(periods_of(minutes_of(group.offline))):
        fields = {**fields, **week_fields.row_fields(f"offline/{row}", period)}
    for row, schedule in enumerate(group.schedule):
        cells = week_fields.cells_of(minutes_of(schedule.when))
        fields = {
            **fields,
            f"schedule/{row}-block": list(dict.fromkeys(schedule.block)),
            f"schedule/{row}-cells": cells,
        }
    return fields


def _rows(context: RequestContext, field: str) -> list[int]:
    """The numbers of those that were sent, and are not marked to be removed."""
    numbers = {
        name.removeprefix(f"{field}/").partition("-")[0] for name in context.typed if name.startswith(f"{field}/")
    }
    kept = (number for number in numbers if number.isascii() and number.isdigit() and len(number) < 4)
    return sorted(int(number) for number in kept if not context[f"{field}/{number}-remove"])


def _bedtime(context: RequestContext, edit: Edit, table: Table) -> None:
    rows = [week_fields.read_row(context, f"offline/{row}") for row in _rows(context, "offline")]
    minutes = minutes_of(week_fields.later_ones_winning(rows))
    edits.put(table, "offline", week_fields.as_texts(minutes), [])


def _allowance(context: RequestContext, edit: Edit, table: Table) -> None:
    text, minutes = context["daily_minutes"], context.number("daily_minutes")
    if text and not (text.isascii() and text.isdigit() and len(text) < 9 and minutes <= MAX_DAILY_MINUTES):
        raise UserError(
            msg("Give a whole number of minutes from 0 to {n}, or nothing for no limit.", n=MAX_DAILY_MINUTES)
        )
    edits.put(table, "daily_minutes", minutes if text else None)


def _schedule(context: RequestContext, edit: Edit, table: Table) -> None:
    periods, saved, settings = [], edit.group.schedule, edit.settings
    for row in _rows(context, "schedule"):
        name, old = f"schedule/{row}", minutes_of(saved[row].when) if row < len(saved) else 0
        block = [one for one in edits.available_categories(settings) if one in context.all(f"{name}-block")]
        minutes = week_fields.read_cells(context, f"{name}-cells", old) | week_fields.read_row(context, name).minutes
        if minutes and not block:
            raise UserError(msg("Tick the categories that the schedule blocks."))
        if block and not minutes:
            raise UserError(msg("Mark the times at which the schedule blocks them."))
        if block:
            when = table["schedule"][row]["when"] if minutes == old else week_fields.as_texts(minutes)
            periods.append({"block": block, "when": when})
    if periods:
        table.setdefault("block", sorted(settings.category_names))
    edits.turn_on(edit.fields, settings, dict.fromkeys(name for period in periods for name in period["block"]))
    edits.put(table, "schedule", periods or None)
