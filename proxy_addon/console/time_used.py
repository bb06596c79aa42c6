"""How much of today's allowance each user or device has used."""

from datetime import datetime

from proxy_addon.activity.usage import read_uses
from proxy_addon.console.context import RequestContext
from proxy_addon.console.labels import device_title
from proxy_addon.filtering.rules import Group
from proxy_addon.filtering.time_limits import minutes_left
from proxy_addon.identity.principal import USER_PREFIX


def minutes_used(context: RequestContext, now: datetime) -> dict[str, dict[str, int]]:
    """By group and subject. One that has been moved takes its time along."""
    rules, used = context.rules, dict[str, dict[str, int]]()
    for subject, use in read_uses(context.console.database).items() if rules.metered else ():
        device = rules.devices.get(subject)
        if seconds := use.seconds_today(now, rules.zone):
            used.setdefault(device.group if device and device.group else use.group, {})[subject] = seconds // 60
    return used


def out_of_time(context: RequestContext, group: Group, used: dict[str, int], now: datetime) -> list[str]:
    """The titles of those who have none left."""
    spent = (subject for subject, minutes in used.items() if minutes_left(group, 60 * minutes, now) == 0)
    return [subject_title(context, subject) for subject in spent]


def subject_title(context: RequestContext, subject: str) -> str:
    if subject.startswith(USER_PREFIX):
        return subject.removeprefix(USER_PREFIX)
    return device_title(subject, context.rules.devices.get(subject))
