"""The colour of each category, reason and group. It follows from the settings, so it is the same in every chart."""

import zlib
from collections.abc import Sequence

from model.catalogue import CATALOGUE
from proxy_addon.config.schema import EVERYONE, Settings
from proxy_addon.filtering.verdict import Reason

# journal.css has this many hues, each in this many shades.
_HUES, _SHADES = 10, 3
# The rarest come first, as they are paler shades of the commonest categories' hues.
_REASONS = (
    Reason.LOCAL_ADDRESS,
    Reason.PORT,
    Reason.TEST_PAGE,
    Reason.DNS_OVER_HTTPS,
    Reason.UNREADABLE,
    Reason.NOT_ALLOWED,
    Reason.BLOCKED_SITE,
    Reason.TIME_USED,
    Reason.PAUSED,
    Reason.OFFLINE,
)


def colour_of(column: str, name: str, settings: Settings) -> str:
    """CSS classes, for a value of the journal's `group`, `category` or `reason`."""
    if column == "group":
        known = list(dict.fromkeys([*(group.name for group in settings.groups), EVERYONE]))
    else:
        own = (category for category in settings.categories if category not in CATALOGUE)
        known = [*CATALOGUE, *(f"reason {reason}" for reason in _REASONS), *own]
    shade, hue = divmod(_position(f"reason {name}" if column == "reason" else name, known), _HUES)
    return f"hue{hue} shade{shade % _SHADES}"


def _position(name: str, known: Sequence[str]) -> int:
    """A name that the settings no longer have takes a colour that they leave free."""
    if name in known:
        return known.index(name)
    free = _HUES * _SHADES - len(known) % (_HUES * _SHADES)
    return len(known) + zlib.crc32(name.encode()) % free
