"""Sites that an administrator has allowed for a group, for a while or for good."""

import re
import time

import sqlalchemy as sa

from model.support.errors import UserError
from proxy_addon.config.errors import suggest
from proxy_addon.filtering.rules import Rules
from proxy_addon.net.redaction import redact_url
from proxy_addon.net.site_patterns import parse_site
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import allowances

_MAX_SITE_LENGTH = 300


def group_names(rules: Rules) -> list[str]:
    """The groups' names, and "everyone" if some client can be in none of them."""
    is_covered = any(group.clients is None and group.users is None for group in rules.settings.groups)
    groups = rules.groups if is_covered else (*rules.groups, rules.everyone_else)
    return list(dict.fromkeys(group.settings.name for group in groups))


def current_allowances(database: Database) -> list[Row]:
    is_current = allowances.c.until.is_(None) | (allowances.c.until > time.time())
    return database.rows(sa.select(allowances).where(is_current).order_by(allowances.c.site, allowances.c.id))


def allow_site(
    database: Database, rules: Rules, address: str, group: str | None, seconds: float | None, author: str | None = None
) -> str:
    """Takes a site or a pasted address, and gives the site. This replaces its earlier allowance for the group."""
    host, slash, path = re.sub(r"(?i)^https?://", "", redact_url(address.strip())).partition("/")
    site = (re.sub(r":[0-9]+$", "", host).lower() + slash + path).rstrip("/")
    # A name without dots, such as "com", would cover everything under it.
    if len(site) > _MAX_SITE_LENGTH or "." not in host or parse_site(site) is None:
        raise UserError(f'{address[:100]!r} is not a site. Write it as "example.org" or "example.org/games".')
    if group is not None and group not in group_names(rules):
        raise UserError(f"there is no group {group!r}. {suggest(group, group_names(rules))}")
    with database.writing() as connection:
        is_same = (allowances.c.site == site) & (allowances.c.group == group)
        connection.execute(allowances.delete().where(is_same | (allowances.c.until <= time.time())))
        connection.execute(allowances.insert().values(site=site, group=group, until=seconds and time.time() + seconds))
    return site


def end_allowance(database: Database, number: int) -> str:
    """Returns the site that it was for."""
    ending = allowances.delete().where(allowances.c.id == number).returning(allowances.c.site)
    with database.writing() as connection:
        if site := 0 < number < 1 << 31 and connection.scalar(ending):
            return str(site)
    raise UserError(f"there is no allowed site {number}. It may have ended already.")
