"""The text of what is sent, in the settings' language."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial

from model.support.errors import printable
from proxy_addon.config.schema import Settings
from proxy_addon.config.titles import group_title
from proxy_addon.filtering.rules import Rules
from proxy_addon.i18n.messages import msg, nmsg
from proxy_addon.i18n.translator import Translator
from proxy_addon.reporting.delivery import Notification
from proxy_addon.reporting.weekly import WeeklyReport
from proxy_addon.safeguarding.records import Alert, Observation, name_of

_MAX_QUOTED, _MAX_WORDS_LENGTH = 5, 200


def for_alert(rules: Rules, alert: Alert, observations: Sequence[Observation]) -> Notification:
    settings = rules.settings
    lines: list[str] = [
        msg("Who: {name} ({group})", name=name_of(rules, alert.subject), group=group_title(alert.group)),
        msg("When: {time}", time=_local(settings, alert.first).strftime("%Y-%m-%d %H:%M %Z")),
        msg("Topic: {topic}", topic=alert.title),
    ]
    if alert.repeats > 1:
        lines.append(msg("Times: {n}", n=alert.repeats))
    for seen in observations[:_MAX_QUOTED] if settings.alerts.with_words else ():
        is_search = seen.kind == "search"
        lines.append(msg("Words: {words}", words=_inert(seen.words)) if is_search else _site(seen.site))
    lines += ["", msg("It is number {number} under Alerts in Lexgate’s console.", number=str(alert.id))]
    return _written(settings, msg("Lexgate alert: {topic}", topic=alert.title), lines)


def for_test(settings: Settings) -> Notification:
    return _written(settings, msg("Lexgate: a test"), [msg("This is a test. Lexgate’s messages will reach you here.")])


def for_report(settings: Settings, report: WeeklyReport) -> Notification:
    since, until = _date(settings, report.period.since), _date(settings, report.period.until - 1)
    title = msg(
        "Lexgate’s week for {group}: {since} to {until}", group=group_title(report.group), since=since, until=until
    )
    lines: list[str] = [*report.caveats, nmsg("{n} page was asked for.", "{n} pages were asked for.", report.visits)]
    if report.alerts is not None:
        states = (msg("{name}: {open} open, {done} acknowledged", name=x, open=y, done=z) for x, y, z in report.alerts)
        lines += _section(msg("Alerts"), states)
    else:
        lines += _section(msg("Alerts"), [msg("Only those who get the alerts are sent their counts.")])
    attempts = (
        msg("{name}: {blocked} blocked, {noted} noted", name=x, blocked=y, noted=z) for x, y, z in report.attempts
    )
    lines += _section(msg("Attempts by category"), attempts)
    lines += _section(msg("Sites blocked most"), _counted(report.blocked_sites))
    if report.visited_sites:
        lines += _section(msg("Sites visited most"), _counted(report.visited_sites))
    unread = (msg("{name}: visits {visits}, embeds {embeds}", name=x, visits=y, embeds=z) for x, y, z in report.unread)
    lines += _section(msg("What went unread"), unread)
    return _written(settings, title, [*lines, "", last_check(report, partial(_date, settings))])


def last_check(report: WeeklyReport, as_date: Callable[[float], str]) -> str:
    moment = report.checked or report.checked_anywhere
    if not moment:
        return msg("Nobody has checked yet that filtering works. Open http://lexgate.test/blocked on a device.")
    date = as_date(moment)
    if report.checked:
        return msg("Filtering was last checked on a device of this group on {date}.", date=date)
    return msg(
        "Filtering was last checked on {date}, but never on a device of this group. Open http://lexgate.test/blocked "
        "on one.",
        date=date,
    )


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return ["", title, *(msg("- {line}", line=line) for line in list(lines) or [msg("None")])]


def _counted(sites: Iterable[tuple[str, int]]) -> Iterator[str]:
    return (f"{_defanged(site)}: {visits}" for site, visits in sites)


def _site(site: str) -> str:
    return msg("Site: {site}", site=_defanged(site))


def _defanged(site: str) -> str:
    """A mail program would make a link of it, and a spam filter would stop the message for it."""
    return _inert(site, "-.").replace(".", "[.]")


def _inert(text: str, also: str = "'’") -> str:
    """Whoever searches chooses this text, so it must make no link, mention or markup in any service."""
    return " ".join("".join(c if c.isalnum() or c in also else " " for c in text[:_MAX_WORDS_LENGTH]).split())


def _local(settings: Settings, moment: float) -> datetime:
    return datetime.fromtimestamp(moment).astimezone(settings.timezone)


def _date(settings: Settings, moment: float) -> str:
    return _local(settings, moment).date().isoformat()


def _written(settings: Settings, title: str, lines: Iterable[str]) -> Notification:
    say = Translator(settings.language)
    return Notification(printable(say(title)), "\n".join(printable(say(line)) for line in lines))
