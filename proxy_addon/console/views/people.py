"""One person's timeline: showing it, exporting it, and erasing their alerts and searches."""

from starlette.responses import Response

from model.support.errors import UserError
from model.support.spreadsheet import csv_line
from proxy_addon.activity.devices import seen_devices
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.forms import field_error
from proxy_addon.i18n.messages import msg
from proxy_addon.identity.principal import USER_PREFIX
from proxy_addon.safeguarding.records import name_of
from proxy_addon.safeguarding.store import AlertStore
from proxy_addon.safeguarding.timeline import timeline

_MAX_PEOPLE, _MAX_EVENTS = 100, 200
_COLUMNS = msg("Time"), msg("Who"), msg("What"), msg("About"), msg("Site"), msg("Words or note"), msg("By")


def show(context: RequestContext) -> Response:
    """It lists everyone alike, so it shows nothing of who has alerts."""
    wanted = context["q"].casefold()
    people = sorted(((name_of(context.rules, one), one) for one in _subjects(context)), key=lambda x: x[0].casefold())
    found = [(name, one) for name, one in people if wanted in f"{name} {one.removeprefix(USER_PREFIX)}".casefold()]
    return context.render("people.html", people=found[:_MAX_PEOPLE], more=len(found[_MAX_PEOPLE:]), USER=USER_PREFIX)


def show_one(context: RequestContext) -> Response:
    subject = _subject(context)
    context.note_look(msg("Opened a timeline."), subject)
    events = timeline(context.console.database, subject, _MAX_EVENTS + 1)
    shown = {"events": events[::-1][:_MAX_EVENTS], "has_more": len(events) > _MAX_EVENTS}
    return context.render("person.html", 200, subject=subject, name=name_of(context.rules, subject), **shown)


def export(context: RequestContext) -> Response:
    subject, say = _subject(context), context.say
    context.note_look(msg("Exported a timeline."), subject)
    rows = [list(map(say, _COLUMNS))]
    for event in timeline(context.console.database, subject):
        moment, about = context.local(event.time).isoformat(" ", "seconds"), ", ".join(map(say, event.about))
        text = " ".join(event.text.split())
        rows.append([moment, name_of(context.rules, subject), say(event.what), about, event.site, text, event.author])
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    body = "".join(f"{csv_line(row)}\r\n" for row in rows).encode("utf-8-sig", "replace")
    return Response(body, 200, {"Content-Disposition": 'attachment; filename="timeline.csv"'}, "text/csv")


def erase(context: RequestContext) -> Response:
    subject = _subject(context)
    if not context["sure"]:
        raise field_error("sure", msg("Tick the box to confirm."))
    AlertStore(context.console.database).erase(subject)
    context.note_look(msg("Erased one person’s alerts and searches."), subject)
    context.flash(msg("The alerts and searches of {name} are erased.", name=name_of(context.rules, subject)))
    return redirect("/alerts/people")


def _subjects(context: RequestContext) -> set[str]:
    database, rules = context.console.database, context.rules
    named = (*(USER_PREFIX + user for user in rules.settings.users), *rules.devices)
    return {*named, *(device.key for device in seen_devices(database)), *AlertStore(database).subjects()}


def _subject(context: RequestContext) -> str:
    if (subject := context.values.get("who", "")) not in _subjects(context):
        raise UserError(msg("Nothing is kept about that person or device."))
    return subject
