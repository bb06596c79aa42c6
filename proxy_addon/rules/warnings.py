"""Settings that are valid, but will not do what they seem to."""

import re
from collections.abc import Iterator
from pathlib import Path

from model.catalogue import CATALOGUE
from model.sites import address_of, normal_host
from model.support.errors import printable
from proxy_addon.config.schema import ListSettings, Settings
from proxy_addon.filtering.safesearch import SearchEngines, needs_decrypting
from proxy_addon.lists.site_set import SiteList, SiteSet
from proxy_addon.net.redaction import redact_url
from proxy_addon.net.site_patterns import Scope, parse_site
from proxy_addon.rules.failed_saves import is_blank

_LIKE_A_NETWORK = re.compile(r"[0-9.]+/[0-9.]+|\[?[0-9a-f]*:[0-9a-f:.]*\]?/[0-9]+|[0-9.-]+", re.IGNORECASE)


def coverage_warnings(sources: dict[str, str], listed: list[tuple[str, ListSettings]]) -> Iterator[str]:
    """`listed` has the lists that are loaded and not empty, each with its category."""
    models = " ".join(f"{name} {Path(source).name}" for name, source in sources.items()).lower()
    lists = " ".join(f"{name} {Path(one.source).name} {one.folder or ''}" for name, one in listed).lower()
    for name, entry in CATALOGUE.items():
        if not (warning := entry.warning) or any(word in lists for word in warning.known_as):
            continue
        if any(word in models for word in warning.known_as):
            yield (
                f"No {name} list is loaded, so {warning.subject} is recognised only by its words, and a site with "
                "little text passes. The settings that `lexgate init` writes have a list."
            )
        else:
            yield f"No {name} list or model is loaded, so {warning.subject} is NOT blocked. {entry.how_to_turn_on}."


def empty_list_warnings(category: str, loaded: SiteList, files: list[Path]) -> Iterator[str]:
    """For a list with no entries. One with only comments is meant so."""
    start = f"The {category} list {redact_url(loaded.source)} blocks nothing"
    if loaded.skipped:
        yield f"{start}, as every line was skipped ({printable(loaded.examples[0])}). Put one site on each line."
    elif all(map(is_blank, files)):
        yield f'{start}, as it is empty. Restore it, or leave a comment in it, such as "# none".'


def site_warnings(settings: Settings) -> Iterator[str]:
    named = {"proxy.no_inspect": settings.proxy.no_inspect}
    for number, group in enumerate(settings.groups):
        named[f"groups[{number}].allow_sites"] = group.allow_sites
        named[f"groups[{number}].block_sites"] = group.block_sites
    for place, sites in named.items():
        for site in sites:
            if _is_mistyped_network(site):
                yield f'{place}: {site!r} is not read as an address or a network. Write one as "203.0.113.0/24".'
            elif place == "proxy.no_inspect" and (parse_site(site) or "").startswith(Scope.PATH):
                yield f"{place}: {site!r} has no effect, as a path is seen only by decrypting. Name the site alone."


def safesearch_warnings(settings: Settings, no_inspect: SiteSet, known: SearchEngines) -> Iterator[str]:
    groups = settings.groups
    if groups and groups[-1].clients is None and groups[-1].users is None and not any(g.safe_search for g in groups):
        return
    hosts = {normal_host(site.lstrip("*.")) for site in settings.proxy.no_inspect}
    hosts.update(name for engine in known.engines for name in engine.names)
    if unsafe := sorted(host for host in hosts if no_inspect.find(host) and needs_decrypting(known, host)):
        yield (
            f"proxy.no_inspect: SafeSearch is OFF on {', '.join(unsafe)}, where it works only by decrypting. "
            "Take the site out of no_inspect, or add it to block_sites."
        )


def _is_mistyped_network(site: str) -> bool:
    if not _LIKE_A_NETWORK.fullmatch(site):
        return False
    if "/" in site:
        return not (parse_site(site) or "").startswith(Scope.NETWORK)
    # A browser reads "192.168" as 192.0.0.168, but nobody means that.
    return address_of(normal_host(site)) is None or site.count(".") in (1, 2)
