"""A field with one site on each line."""

import re
from collections.abc import Sequence

from proxy_addon.console.context import RequestContext
from proxy_addon.i18n.messages import msg
from proxy_addon.net.site_patterns import parse_site
from proxy_addon.review.allowed_sites import breadth_warning, is_many_sites, tidy_site
from proxy_addon.rules.warnings import site_fault

_MAX_SITES, _MAX_FAULTS = 5000, 3


def read_sites(context: RequestContext, key: str, saved: Sequence[str], errors: dict[str, str]) -> list[str]:
    """Sites that were there already pass as they are. A pasted address loses its scheme and its query."""
    sites, faults, known = [], [], set(saved)
    for number, line in enumerate("\n".join(context.all(key)).splitlines(), 1):
        for text in [line.strip()] if line.strip() in known else _words(line):
            sites.append(site := text if text in known else _site(key, text))
            if text not in known and (fault := _fault(context, key, text, site)):
                faults.append(msg("Line {n}: {fault}", n=number, fault=fault))
    if len(sites) > _MAX_SITES:
        faults.insert(
            0, msg("There are more than {n} sites here. Put them in a file, and add it as a list.", n=_MAX_SITES)
        )
    if faults:
        errors[key] = " ".join(map(context.say, faults[:_MAX_FAULTS]))
    return list(dict.fromkeys(sites))


def warn_of_broad_sites(context: RequestContext, key: str, saved: Sequence[str]) -> None:
    """After a save: a site that was pasted may cover much more, or less, than it seemed to."""
    texts = [text for text in _words("\n".join(context.all(key))) if text not in saved]
    warnings = list(filter(None, map(breadth_warning, texts)))
    for site in (_site(key, text) for text in texts if key == "block_sites"):
        if (whole := _without_www(site)) != site:
            warnings.append(
                msg("{site} blocks only that name. To block the whole site, write {whole}.", site=site, whole=whole)
            )
    for warning in warnings[:_MAX_FAULTS]:
        context.flash(warning, "warning")


def _site(key: str, text: str) -> str:
    """Whoever pastes an address to block means its site, which also answers at m. and with no prefix."""
    return _without_www(tidy_site(text)) if key == "block_sites" and "://" in text else tidy_site(text)


def _without_www(site: str) -> str:
    rest = site.removeprefix("www.")
    return site if is_many_sites(rest.partition("/")[0]) else rest


def _words(text: str) -> list[str]:
    """People also put commas between sites, but a path may have its own."""
    words = (word.rstrip(",;") for word in text.split())
    return [site for word in words for site in ([word] if "/" in word else re.split("[,;]", word)) if site]


def _fault(context: RequestContext, key: str, text: str, site: str) -> str | None:
    # The file takes "intranet" or "xxx". Here a name with no dot is far likelier to be "tiktok" for tiktok.com.
    if parse_site(site) is None or not re.search("[.:]", site.partition("/")[0]) or "@" in text.partition("/")[0]:
        return msg('{text} is not a site. Write it as "example.org" or "example.org/games".', text=repr(text[:100]))
    return site_fault(site, key, context.rules.help_sites)
