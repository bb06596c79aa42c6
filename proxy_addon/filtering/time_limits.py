"""When a group has no web at all: it is paused, it is bedtime, or the day's allowance is used up."""

from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from proxy_addon.config.schedule import midnight, next_change
from proxy_addon.filtering.rules import Group
from proxy_addon.filtering.verdict import Reason, Verdict, block

# Limits that follow one another for longer than this have no end worth telling.
_HORIZON = timedelta(days=8)


class Limit(NamedTuple):
    reason: Reason
    end: float
    detail: str


def minutes_allowed(group: Group, now: datetime) -> int | None:
    """Today, with any extra time."""
    daily, override = group.settings.daily_minutes, group.time_override
    return None if daily is None else daily + (override.extra_minutes if now.timestamp() < override.extra_until else 0)


def minutes_left(group: Group, seconds_used: int, now: datetime) -> int | None:
    allowed = minutes_allowed(group, now)
    return None if allowed is None else max(0, allowed - seconds_used // 60)


def limit_at(group: Group, seconds_used: int, now: datetime, zone: tzinfo | None) -> Limit | None:
    override, moment, horizon = group.time_override, now.timestamp(), (now + _HORIZON).timestamp()
    if moment < override.paused_until:
        return Limit(Reason.PAUSED, min(override.paused_until, horizon), "")
    if group.settings.offline and moment >= override.awake_until:
        local = now.astimezone(zone)
        if times := next((times for times in group.settings.offline if times.covers(local)), None):
            end = next_change(group.settings.offline, now, zone)
            return Limit(Reason.OFFLINE, end.timestamp() if end else horizon, f"offline has {times.text}")
    if minutes_left(group, seconds_used, now) == 0:
        detail = f"daily_minutes has {minutes_allowed(group, now)}"
        return Limit(Reason.TIME_USED, midnight(now, zone, days=1).timestamp(), detail)
    return None


def time_verdict(group: Group, seconds_used: int, now: datetime, zone: tzinfo | None) -> Verdict | None:
    """It names the limit that applies now, and the time at which none does: midnight may fall within bedtime."""
    if not (group.has_time_limits and (first := limit_at(group, seconds_used, now, zone))):
        return None
    limit: Limit | None = first
    until, tomorrow = now, midnight(now, zone, days=1)
    while limit and until < now + _HORIZON:
        # On the night that the clocks go back, an end by the wall clock can lie in the past.
        until = datetime.fromtimestamp(max(limit.end, until.timestamp() + 1), now.tzinfo)
        limit = limit_at(group, seconds_used if until < tomorrow else 0, until, zone)
    is_near = until < now + _HORIZON - timedelta(hours=12)
    return block(first.reason, detail=first.detail, until=until.astimezone(zone) if is_near else None)
