"""Following a group's new name in the database, where allowed sites, pauses and teachers refer to it."""

import sqlalchemy as sa

from proxy_addon.config.schema import EVERYONE, Settings
from proxy_addon.storage.database import Database
from proxy_addon.storage.schema import accounts, allowances, time_overrides, time_used


def renamed_groups(old: Settings, new: Settings) -> dict[str, str]:
    """A group whose name is gone, with another in its place."""
    before, after = _names(old), _names(new)
    pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
    return {was: now for was, now in pairs if was not in after and now not in before}


def follow_renaming(database: Database, names: dict[str, str]) -> None:
    """The journal keeps the name that a group had at the time."""
    with database.writing() as connection:
        for was, now in names.items():
            connection.execute(time_overrides.delete().where(time_overrides.c.group == now))
            for table in (allowances, time_overrides, time_used):
                connection.execute(table.update().where(table.c.group == was).values(group=now))
        for name, groups in connection.execute(sa.select(accounts.c.name, accounts.c.groups)).all():
            renamed = [names.get(group, group) for group in groups]
            connection.execute(accounts.update().where(accounts.c.name == name).values(groups=renamed))


def _names(settings: Settings) -> list[str]:
    is_covered = any(group.matches_everyone for group in settings.groups)
    return [group.name for group in settings.groups] + [EVERYONE] * (not is_covered)
