"""Where alerts and weekly reports are sent, and testing that they arrive."""

import re
import stat
from collections.abc import Collection

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.config import edits
from proxy_addon.config.safeguarding import is_recipient
from proxy_addon.config.schedule import WeeklyMoment, clock, parse_weekly_moment
from proxy_addon.config.schema import Settings
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import Fields, FormError, edited_fields, field_error, ticked
from proxy_addon.i18n.languages import LANGUAGES
from proxy_addon.i18n.messages import msg
from proxy_addon.pages.wording import DAYS
from proxy_addon.reporting.delivery import deliver
from proxy_addon.reporting.recipients import for_email, names_a_file, shown
from proxy_addon.safeguarding.outbox import Outbox, key_of

_PATH = "/alerts/recipients"
_KINDS = {"alerts": msg("Alerts"), "reports": msg("Weekly reports")}
_EMAIL = re.compile(r"[^\s@,;<>]+@[\w-]+(\.[\w-]+)+")


def show(context: RequestContext) -> Response:
    settings, dispatcher = Edit(context).settings, context.console.dispatcher
    recipients = [
        {"key": key, "name": shown(one), "fault": dispatcher and dispatcher.fault_of(one), "gets": _gets(settings, one)}
        for key, one in _recipients(settings).items()
    ]
    return context.render(
        "recipients.html",
        recipients=recipients,
        kinds=_KINDS,
        days=[(str(number), day) for number, day in enumerate(DAYS)],
        saved=_fields(settings),
        waiting=len(Outbox(context.console.database).pending()),
    )


def add_email(context: RequestContext) -> Response:
    to, errors = re.split(r"[\s,;]+", context["to"].strip(",; ")), dict[str, str]()
    sender = context["sender"] or (context["user"] if "@" in context["user"] else to[0])
    for name, addresses in (("to", to), ("sender", [sender] if context["sender"] else [])):
        if not all(map(_EMAIL.fullmatch, addresses)):
            errors[name] = msg("Write an e-mail address as name@example.org.")
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", context["server"], re.ASCII):
        errors["server"] = msg("Give only the server’s name, such as smtp.example.org.")
    if not 1 <= context.number("port") <= 65535:
        errors["port"] = msg("Give a whole number from 1 to {n}.", n=65535)
    if errors:
        raise FormError(errors)
    sign_in, is_encrypted = (context["user"], context.values.get("password", "")), bool(context["encrypted"])
    server = context["server"], context.number("port")
    return _add(context, for_email(",".join(to), sender, *server, *sign_in, is_encrypted=is_encrypted), "server")


def add(context: RequestContext) -> Response:
    if not is_recipient(context["address"]):
        raise field_error("address", msg("Write an Apprise address, such as ntfys://ntfy.example/topic."))
    if names_a_file(context["address"]):
        raise field_error("address", msg("An address that names a file can be set only in the settings file."))
    return _add(context, context["address"], "address")


def change(context: RequestContext) -> Response:
    edit = Edit(context)
    recipient = _recipient(context, edit.settings)
    _subscribe(edit, recipient, _wanted(context))
    edit.save(msg("What {recipient} gets is saved.", recipient=shown(recipient)))
    return redirect(_PATH)


def remove(context: RequestContext) -> Response:
    edit = Edit(context)
    recipient = _recipient(context, edit.settings)
    _subscribe(edit, recipient, ())
    edit.save(msg("Nothing more is sent to {recipient}.", recipient=shown(recipient)))
    return redirect(_PATH)


def test(context: RequestContext) -> Response:
    recipient = _recipient(context, Edit(context).settings)
    assert context.console.dispatcher
    if fault := context.console.dispatcher.test(recipient):
        raise UserError(msg("The test did not reach {recipient}. {why}", recipient=shown(recipient), why=fault))
    context.flash(msg("A test is sent to {recipient}. Check that it has arrived.", recipient=shown(recipient)))
    return redirect(_PATH)


def save(context: RequestContext) -> Response:
    edit = Edit(context)
    when, edited = edit.settings.reports.when, edited_fields(context.typed, _fields(edit.settings))
    if "with_words" in edited:
        edits.section(edit.fields, "alerts")["with_words"] = bool(context["with_words"])
    if "language" in edited:
        if context["language"] not in LANGUAGES:
            raise field_error("language", msg("Choose one of the options."))
        edit.fields["language"] = context["language"]
    if edited & {"day", "time"}:
        day = WeeklyMoment(context.number("day") % 7 if "day" in edited else when.day, 0).text.split()[0]
        try:
            when = parse_weekly_moment(f"{day} {context['time'] if 'time' in edited else clock(when.minute)}")
        except ValueError:
            raise field_error("time", msg("Write a time as 07:00.")) from None
        edits.section(edit.fields, "reports")["when"] = when.text
    edit.save(msg("The settings for messages are saved."))
    return redirect(_PATH)


def _add(context: RequestContext, recipient: str, field: str) -> Response:
    edit, wanted = Edit(context), _wanted(context)
    if fault := deliver(recipient, []).fault:
        raise field_error(field, fault)
    _subscribe(edit, recipient, wanted)
    if edit.save(msg("{recipient} is added. Send it a test.", recipient=shown(recipient))):
        _warn_if_public(context)
    return redirect(_PATH)


def _warn_if_public(context: RequestContext) -> None:
    if (path := context.settings_file.path).stat().st_mode & stat.S_IROTH:
        warning = msg(
            "Every user of this computer can read {file}, with any password in it. Run: `chmod 600 {file}`", file=path
        )
        context.flash(warning, "warning")


def _wanted(context: RequestContext) -> list[str]:
    if not (wanted := [kind for kind in _KINDS if kind in context.all("gets")]):
        raise field_error("gets", msg("Tick alerts, weekly reports, or both."))
    return wanted


def _subscribe(edit: Edit, recipient: str, kinds: Collection[str]) -> None:
    for kind, saved in (("alerts", edit.settings.alerts.notify), ("reports", edit.settings.reports.notify)):
        if (recipient in saved) != (kind in kinds):
            others = [one for one in saved if one != recipient]
            edits.section(edit.fields, kind)["notify"] = [*others, recipient] if kind in kinds else others


def _recipients(settings: Settings) -> dict[str, str]:
    return {key_of(recipient): recipient for recipient in settings.recipients}


def _recipient(context: RequestContext, settings: Settings) -> str:
    if (recipient := _recipients(settings).get(context["key"])) is None:
        raise UserError(msg("That recipient has been removed or changed."))
    return recipient


def _gets(settings: Settings, recipient: str) -> list[str]:
    return ["alerts"] * (recipient in settings.alerts.notify) + ["reports"] * (recipient in settings.reports.notify)


def _fields(settings: Settings) -> Fields:
    when = settings.reports.when
    moment = {"day": [str(when.day)], "time": [clock(when.minute)]}
    return {"with_words": ticked(settings.alerts.with_words), "language": [settings.language], **moment}
