"""Sites that have been allowed for a group, for a while or for good, and what allowing one would and would not open."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from model.sites import is_public_suffix, normal_host
from model.support.errors import UserError
from proxy_addon.config.errors import suggest
from proxy_addon.filtering import policy
from proxy_addon.filtering.rules import Group, Rules, TimeOverride
from proxy_addon.filtering.verdict import Verdict
from proxy_addon.i18n.messages import msg
from proxy_addon.lists.site_set import SiteSet
from proxy_addon.net.redaction import redact_url
from proxy_addon.net.site_patterns import parse_allowed_site, parse_site
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import allowances

_MAX_SITE_LENGTH = 300


def groups_in_force(rules: Rules) -> dict[str, Group]:
    """With "everyone" if some client can be in none of the others."""
    is_covered = any(group.matches_everyone for group in rules.settings.groups)
    name = rules.everyone_else.settings.name
    return rules.groups_by_name | ({} if is_covered or name in rules.groups_by_name else {name: rules.everyone_else})


def group_names(rules: Rules) -> list[str]:
    return list(groups_in_force(rules))


def current_allowances(database: Database) -> list[Row]:
    is_current = allowances.c.until.is_(None) | (allowances.c.until > time.time())
    return database.rows(sa.select(allowances).where(is_current).order_by(allowances.c.site, allowances.c.id))


def tidy_site(address: str) -> str:
    """A pasted address, less what a site cannot have."""
    host, slash, path = re.sub(r"(?i)^https?://", "", redact_url(address.strip())).partition("/")
    host = host if host.count(":") > 1 and "]" not in host else re.sub(r":[0-9]+$", "", host)
    return (host.lower() + slash + path).rstrip("/")


def site_to_allow(address: str) -> str:
    site = tidy_site(address)
    # A name without dots, such as "com", would cover everything under it.
    if len(site) > _MAX_SITE_LENGTH or "." not in site.partition("/")[0] or parse_site(site) is None:
        text = repr(address[:100])
        raise UserError(msg('{text} is not a site. Write it as "example.org" or "example.org/games".', text=text))
    return site


def is_many_sites(site: str) -> bool:
    return "/" not in site and is_public_suffix(normal_host(site.lstrip("*.")))


def breadth_warning(address: str) -> str | None:
    site = tidy_site(address)
    if is_many_sites(site):
        return msg("{site} is not one site. It covers every site whose name ends so, whoever runs it.", site=site)
    if re.search(r"\?[^#]", address):
        return msg(
            "What follows the “?” cannot be used, so this is not one page or video. It covers everything at {site}.",
            site=site,
        )
    return None


def verdict_once_allowed(rules: Rules, group: Group, site: str, address: str) -> Verdict | None:
    sites = SiteSet.of(filter(None, [parse_allowed_site(site, is_pasted=True)]))
    return verdict_without_limits(rules, replace(group, allowances=(*group.allowances, (math.inf, sites))), address)


def verdict_without_limits(rules: Rules, group: Group, address: str) -> Verdict | None:
    """What the address alone gets, time limits apart. None means that the page's words decide."""
    settings = group.settings.model_copy(update={"offline": (), "daily_minutes": None})
    group = replace(group, settings=settings, time_override=TimeOverride())
    host, _, path = tidy_site(address).partition("/")
    destination = policy.Destination(frozenset({normal_host(host.lstrip("*."))}), f"/{path}")
    return policy.decide(rules, group, destination, datetime.now(UTC)).verdict


def still_blocked(rules: Rules, group: Group, site: str) -> list[str]:
    """The group's blocked sites that lie inside this one, and win as they are narrower."""
    covering = SiteSet.of(filter(None, [parse_site(site)]))
    entries = {entry: tidy_site(entry).lstrip("*.").partition("/") for entry in group.settings.block_sites}
    inside = (entry for entry, (host, _, path) in entries.items() if covering.find(host, f"/{path}"))
    verdicts = {entry: verdict_once_allowed(rules, group, site, entry) for entry in inside}
    return [entry for entry, verdict in verdicts.items() if verdict and verdict.blocked]


def caveats(rules: Rules, address: str, group: str | None) -> Iterator[str]:
    """For a terminal: where allowing a site opens more, or less, than it seems to."""
    site = tidy_site(address)
    yield from filter(None, [breadth_warning(address)])
    for name, one in groups_in_force(rules).items():
        verdict = verdict_once_allowed(rules, one, site, site) if group in (None, name) else None
        if verdict and verdict.blocked:
            yield f"for {name}, {site} stays blocked: {verdict.detail or verdict.reason}."
        elif verdict and (narrower := still_blocked(rules, one, site)):
            yield f"for {name}, these stay blocked until they are allowed by name: {', '.join(narrower)}."


def allow_site(
    database: Database, rules: Rules, address: str, group: str | None, seconds: float | None, author: str | None = None
) -> str:
    """Takes a site or a pasted address, and gives the site. Of two allowances for a group, the longer stays."""
    site, now = site_to_allow(address), time.time()
    if group is not None and group not in group_names(rules):
        raise UserError(f"there is no group {group!r}. {suggest(group, group_names(rules))}")
    until, is_same = seconds and now + seconds, (allowances.c.site == site) & (allowances.c.group == group)
    with database.writing() as connection:
        is_shorter = allowances.c.until < until if until else allowances.c.until.is_not(None)
        connection.execute(allowances.delete().where((is_same & is_shorter) | (allowances.c.until <= now)))
        if connection.scalar(sa.select(allowances.c.id).where(is_same).limit(1)) is None:
            connection.execute(allowances.insert().values(site=site, group=group, until=until, author=author))
    return site


def end_allowance(database: Database, number: int) -> str:
    """Returns the site that it was for."""
    ending = allowances.delete().where(allowances.c.id == number).returning(allowances.c.site)
    with database.writing() as connection:
        if site := 0 < number < 1 << 31 and connection.scalar(ending):
            return str(site)
    raise UserError(f"there is no allowed site {number}. It may have ended already.")
