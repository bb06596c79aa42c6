"""What a reload took away. A file cut off at the end of a line looks like an edit, so the log must show it."""

from collections.abc import Iterator

from pydantic import BaseModel

from proxy_addon.config.schema import GroupSettings, ListSettings, PeriodSettings
from proxy_addon.filtering.rules import Rules
from proxy_addon.net.addresses import Endpoint
from proxy_addon.net.redaction import redact_url

_MOST_LOSSES, _MOST_ITEMS = 12, 3


def describe_losses(old: Rules, new: Rules) -> str:
    """An empty string if there are none."""
    losses = list(_lost("", old.settings, new.settings))
    had = {(category, loaded.source): loaded.entries for category, loaded in old.loaded_lists}
    for category, loaded in new.loaded_lists:
        if loaded.entries < (entries := had.get((category, loaded.source), 0)):
            losses.append(f"{entries - loaded.entries:,} of the {entries:,} entries of {redact_url(loaded.source)}")
    return _first(losses, _MOST_LOSSES, "; ")


def _lost(place: str, old: object, new: object) -> Iterator[str]:
    """Keys and the items of lists. A key's value is never given, as it may be a password."""
    before, after = _keys(old), _keys(new) or {}
    if before is not None:
        for key, value in before.items():
            inner = f"{place}.{key}".removeprefix(".")
            if key in after:
                yield from _lost(inner, value, after[key])
            elif not place and _keys(value):  # "groups" alone would not say which.
                yield from _lost(inner, value, {})
            else:
                yield inner
    elif isinstance(old, tuple | frozenset) and isinstance(new, tuple | frozenset) and not isinstance(old, Endpoint):
        kept = set(map(_text, new))
        if items := [text for text in map(_text, old) if text not in kept]:
            yield f"{_first(items, _MOST_ITEMS, ', ')} from {place}"


def _keys(value: object) -> dict[str, object] | None:
    if isinstance(value, BaseModel):
        return {key: one for key, one in value if key in value.model_fields_set}
    if isinstance(value, tuple) and value and isinstance(value[0], GroupSettings):
        return {group.name: group for group in value}
    return value if isinstance(value, dict) else None


def _text(item: object) -> str:
    if isinstance(item, ListSettings):
        return redact_url(item.source)
    if isinstance(item, PeriodSettings):
        return f"{' and '.join(item.block)} at {' and '.join(times.text for times in item.when)}"
    return str(item)


def _first(texts: list[str], most: int, separator: str) -> str:
    return separator.join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
