"""A group's weekly report, to read or to print."""

import time

from starlette.responses import Response

from model.support.errors import UserError
from proxy_addon.config.titles import group_title
from proxy_addon.console.context import RequestContext
from proxy_addon.console.formats import format_date
from proxy_addon.i18n.messages import msg
from proxy_addon.reporting.notifications import last_check
from proxy_addon.reporting.weekly import build_report, week, week_from
from proxy_addon.review.allowed_sites import groups_in_force

_MAX_WEEKS = 60


def show(context: RequestContext) -> Response:
    settings, groups, now = context.rules.settings, groups_in_force(context.rules), time.time()
    monitored = (name for name, group in groups.items() if group.settings.monitored)
    if (group := context.values.get("group") or next(monitored, next(iter(groups)))) not in groups:
        raise UserError(msg("There is no group named {name}. It may have been renamed or removed.", name=group))
    weeks = [week(settings, now, ago) for ago in range(min(settings.journal.keep_days // 7 + 2, _MAX_WEEKS))]
    period = week_from(settings, start) if 10**9 < (start := context.number("week")) < now else weeks[0]
    if with_alerts := context.account.is_safeguarding_lead:
        context.note_look(msg("Opened the weekly report of {group}.", group=group_title(group)))
    report = build_report(context.console.database, settings, group, period, with_alerts=with_alerts)
    return context.render(
        "report.html",
        report=report,
        groups=list(groups),
        weeks=list(dict.fromkeys([*weeks, period])),
        now=now,
        last_check=last_check(report, lambda moment: format_date(context.language, context.local(moment))),
    )
