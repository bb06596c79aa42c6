"""Pausing a group, and giving it more time."""

import time
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime, timedelta, tzinfo

import sqlalchemy as sa

from proxy_addon.config.schedule import midnight, next_change
from proxy_addon.config.schema import GroupSettings
from proxy_addon.filtering.rules import TimeOverride
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import time_overrides

EXTRA_MINUTES = 30
# The year 9000, as JSON has no infinity.
UNTIL_RESUMED = 221_845_392_000.0


def current_time_overrides(database: Database) -> dict[str, TimeOverride]:
    table, now = time_overrides.c, time.time()
    is_current = (table.paused_until > now) | (table.awake_until > now) | (table.extra_until > now)
    return {row["group"]: _override(row) for row in database.rows(sa.select(time_overrides).where(is_current))}


def change_time_override(database: Database, group: str, change: Callable[[TimeOverride], TimeOverride]) -> None:
    is_it = time_overrides.c.group == group
    with database.writing() as connection:
        row = connection.execute(sa.select(time_overrides).where(is_it)).mappings().first()
        new = change(_override(row) if row else TimeOverride())
        connection.execute(time_overrides.delete().where(is_it))
        connection.execute(time_overrides.insert().values(group=group, **asdict(new)))


def with_extra_time(
    override: TimeOverride, group: GroupSettings, minutes_used: int, now: datetime, zone: tzinfo | None
) -> TimeOverride:
    """Half an hour more of whichever limit is in the way, however far the allowance has been overrun."""
    extra = timedelta(minutes=EXTRA_MINUTES)
    if group.daily_minutes is not None:
        given = override.extra_minutes if now.timestamp() < override.extra_until else 0
        minutes = max(given, minutes_used - group.daily_minutes) + EXTRA_MINUTES
        override = replace(override, extra_minutes=minutes, extra_until=midnight(now, zone, days=1).timestamp())
    start = next_bedtime(override, group, now, zone)
    if start and start <= max(now, datetime.fromtimestamp(override.awake_until, UTC)) + extra:
        override = replace(override, awake_until=(start + extra).timestamp())
    return override


def next_bedtime(override: TimeOverride, group: GroupSettings, now: datetime, zone: tzinfo | None) -> datetime | None:
    """`now`, if it has begun."""
    earliest = max(now, datetime.fromtimestamp(override.awake_until, UTC))
    is_bedtime = any(times.covers(earliest.astimezone(zone)) for times in group.offline)
    return earliest if is_bedtime else next_change(group.offline, earliest, zone)


def _override(row: Row) -> TimeOverride:
    return TimeOverride(**{field.name: row[field.name] for field in fields(TimeOverride)})
