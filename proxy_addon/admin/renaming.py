"""Following a change to the groups' names in the database, where allowed sites, pauses and teachers refer to them."""

import tomllib
from collections.abc import Iterator

import sqlalchemy as sa

from proxy_addon.admin.history import History
from proxy_addon.config.merge import Table
from proxy_addon.config.schema import EVERYONE
from proxy_addon.storage.database import Database
from proxy_addon.storage.schema import accounts, allowances, checks, outbox, time_overrides, time_used


def follow_groups(database: Database, old: Table, new: Table, *, is_undo: bool) -> bool:
    """Whether there was anything to follow. The journal keeps the name that a group had at the time.

    What a removed group had is kept for an undo, but never passes to another group that is given its name.
    """
    before, after = _names(old), _names(new)
    renamed = _renamed(before, after)
    added = set() if is_undo else {*after} - {*before}
    reused = added and added & _removed(History(database))
    if not (renamed or reused):
        return False
    with database.writing() as connection:
        for table in (allowances, time_overrides):
            connection.execute(table.delete().where(table.c.group.in_(reused)))
        for was, now in renamed.items():
            for table in (time_overrides, checks, outbox):
                connection.execute(table.delete().where(table.c.group == now))
            for table in (allowances, time_overrides, time_used, checks, outbox):
                connection.execute(table.update().where(table.c.group == was).values(group=now))
        for name, groups in connection.execute(sa.select(accounts.c.name, accounts.c.groups)).all():
            kept = [renamed.get(group, group) for group in groups if group not in reused]
            connection.execute(accounts.update().where(accounts.c.name == name).values(groups=kept))
    return True


def name_now(history: History, name: str | None, since: float) -> str | None:
    """Of the group that had this name at that time. None if the console has removed it."""
    for before, after in _changes(history, since) if name else ():
        if name in before and name not in after:
            name = _renamed(before, after).get(name)
    return name


def names_since(history: History, name: str, since: float) -> set[str]:
    """Those that a group has had since a time."""
    names = {name}
    for before, after in reversed(list(_changes(history, since))):
        name = {now: was for was, now in _renamed(before, after).items()}.get(name, name)
        names.add(name)
    return names


def _removed(history: History) -> set[str]:
    names: set[str] = set()
    for before, after in _changes(history, 0):
        names = {*names, *before} - {*after, *_renamed(before, after)}
    return names


def _changes(history: History, since: float) -> Iterator[tuple[list[str], list[str]]]:
    for change in history.saved_since(since):
        yield _names(tomllib.loads(change.before or "")), _names(tomllib.loads(change.after or ""))


def _renamed(before: list[str], after: list[str]) -> dict[str, str]:
    """A group whose name is gone, with another in its place."""
    gone, come = [name for name in before if name not in after], [name for name in after if name not in before]
    return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}


def _names(fields: Table) -> list[str]:
    groups = fields.get("groups", ())
    is_covered = any(not {"clients", "users"} & group.keys() for group in groups)
    return [group["name"] for group in groups] + [EVERYONE] * (not is_covered)
