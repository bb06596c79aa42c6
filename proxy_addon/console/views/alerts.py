"""The alerts, acknowledging one, and who has looked at them."""

from collections.abc import Iterator
from functools import partial

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.forms import field_error
from proxy_addon.i18n.messages import msg
from proxy_addon.reporting.recipients import shown
from proxy_addon.rules.warnings import safeguarding_warnings
from proxy_addon.safeguarding.access_log import AccessLog
from proxy_addon.safeguarding.outbox import Outbox, key_of
from proxy_addon.safeguarding.records import Alert, name_of
from proxy_addon.safeguarding.store import AlertStore

_PAGE = 50
MAX_NOTE_LENGTH = 4000


def show(context: RequestContext) -> Response:
    store, is_open, start = AlertStore(context.console.database), context["state"] != "done", context.number("start")
    context.note_look(msg("Opened the list of alerts."))
    rules = context.rules
    return context.render(
        "alerts.html",
        alerts=store.page(_PAGE, start, is_open=is_open),
        is_open=is_open,
        total=store.count(is_open=is_open),
        start=start,
        size=_PAGE,
        settings=rules.settings,
        warnings=list(safeguarding_warnings(rules.settings, rules.helplines, rules.no_inspect, rules.search_sites)),
        name_of=partial(name_of, context.rules),
    )


def show_one(context: RequestContext) -> Response:
    database, alert = context.console.database, _alert(context)
    store = AlertStore(database)
    context.note_look(msg("Opened alert {number}.", number=str(alert.id)), alert.subject)
    return context.render(
        "alert.html",
        alert=alert,
        name=name_of(context.rules, alert.subject),
        observations=store.observations_of(alert),
        others=len(store.alerts_about(alert.subject)) - 1,
        delivery=list(_delivery(context, alert)),
        expires=alert.last + 86400 * context.rules.settings.searches.keep_days,
        max_note=MAX_NOTE_LENGTH,
    )


def acknowledge(context: RequestContext) -> Response:
    alert, note = _alert(context), "".join(context.all("note"))
    if not 0 < len(note) <= MAX_NOTE_LENGTH:
        raise field_error("note", msg("Say what you did, in up to {n} characters.", n=MAX_NOTE_LENGTH))
    store = AlertStore(context.console.database)
    if not store.acknowledge(alert.id, context.number("repeats"), context.account.name, note):
        if author := _alert(context).author:
            raise UserError(msg("{name} has acknowledged this meanwhile, so your note was not saved.", name=author))
        raise UserError(
            msg("There is more in this alert than when you opened it. Read that, and acknowledge it again.")
        )
    context.note_look(msg("Acknowledged alert {number}.", number=str(alert.id)), alert.subject)
    context.flash(msg("Alert {number} is acknowledged.", number=str(alert.id)))
    return redirect("/alerts")


def show_looks(context: RequestContext) -> Response:
    context.note_look(msg("Opened the record of who looked."))
    looks = AccessLog(context.console.database).newest(_PAGE + 1, context.number("before"))
    paging = {"has_more": len(looks) > _PAGE, "is_first": not context["before"]}
    return context.render("looks.html", looks=looks[:_PAGE], name_of=partial(name_of, context.rules), **paging)


def _delivery(context: RequestContext, alert: Alert) -> Iterator[tuple[str, str]]:
    """For each of today's recipients."""
    message = Outbox(context.console.database).delivery_of(alert.id)
    for recipient in context.rules.settings.alerts.notify:
        if message and key_of(recipient) in message["delivered"]:
            yield shown(recipient), msg("sent")
        else:
            yield shown(recipient), msg("waiting") if message and message["sent"] is None else msg("not sent")


def _alert(context: RequestContext) -> Alert:
    if (alert := AlertStore(context.console.database).find(context.number("id"))) is None:
        raise UserError(msg("There is no such alert. It may have expired, or been erased."))
    return alert
