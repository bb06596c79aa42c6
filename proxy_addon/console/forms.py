"""Forms that lose nothing: what was typed outlasts an error, and a save changes only the fields that were edited."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from markupsafe import Markup

from model.support.errors import UserError
from proxy_addon.i18n.messages import msg

Fields = Mapping[str, Sequence[str]]
"""A form's values, as a browser sends them. Names that are the same up to a "/" make one field, such as a table."""

_MAX_QUOTED = 300


class FormError(UserError):
    """Each message is shown beside the field that it is filed under."""

    def __init__(self, errors: Mapping[str, str]) -> None:
        super().__init__(" ".join(errors.values()))
        self.errors = dict(errors)


def field_error(name: str, message: str) -> FormError:
    return FormError({name: message})


def ticked(is_on: bool) -> list[str]:
    return ["on"] * is_on


def lines(texts: Iterable[str]) -> list[str]:
    return ["\n".join(texts).strip()]


@dataclass(frozen=True)
class Retry:
    """A form that was refused, for the next page to show again."""

    form: str = ""
    typed: Fields = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Form:
    """What a template draws one form from."""

    name: str
    """Tells it from the page's other forms."""
    csrf: str
    page: str
    saved: Fields
    """Given for a form that edits something, so that an edit made meanwhile is noticed."""
    retry: Retry | None

    def token(self) -> Markup:
        hidden = {"csrf": self.csrf, "form": self.name, "back": self.page, "once": secrets.token_urlsafe(9)}
        hidden |= {"base": urlencode(_digests(self.saved))} if self.saved else {}
        return Markup("").join(Markup('<input type="hidden" name="{}" value="{}">').format(*x) for x in hidden.items())

    def values(self, name: str, default: Iterable[str] = ()) -> list[str]:
        if self.retry and _is_edited(self.retry.typed, _field(name)):
            return list(self.retry.typed.get(name, ()))
        return list(self.saved.get(name, default))

    def value(self, name: str, default: str = "") -> str:
        return next(iter(self.values(name, [default])), "")

    def error(self, name: str) -> str | None:
        return self.retry.errors.get(name) if self.retry else None


def edited_fields(typed: Fields, saved: Fields) -> set[str]:
    """The fields that are to change. `saved` is as they are now, which may not be as the form showed them."""
    now, sent, base = _digests(saved), _digests(typed, saved), _base(typed)
    edited = {name for name in now if _is_edited(typed, name) and sent[name] != now[name]}
    if stale := sorted(name for name in edited if base.get(name, now[name]) != now[name]):
        raise FormError({name: _changed_meanwhile(saved.get(name)) for name in stale})
    return edited


def _changed_meanwhile(values: Sequence[str] | None) -> str:
    if not (values and any(values)):
        return msg("Someone else has changed this meanwhile. Save again to replace their change with yours.")
    text = ", ".join(line for value in values for line in value.splitlines())
    shown = text if len(text) <= _MAX_QUOTED else f"…{text[-_MAX_QUOTED:]}"
    return msg("Someone else has changed this meanwhile, to: {value}. Save again to replace it.", value=shown)


def _field(name: str) -> str:
    return name.partition("/")[0]


def _base(typed: Fields) -> dict[str, str]:
    return dict(parse_qsl("".join(typed.get("base", ()))))


def _is_edited(typed: Fields, name: str) -> bool:
    return _digest(typed, name) != _base(typed).get(name)


def _digests(fields: Fields, names: Iterable[str] | None = None) -> dict[str, str]:
    return {name: _digest(fields, name) for name in sorted(set(map(_field, names or fields)))}


def _digest(fields: Fields, name: str) -> str:
    """A box that is not ticked is not sent at all, so an empty field counts as a missing one."""
    filled = sorted((key, sorted(values)) for key, values in fields.items() if _field(key) == name and any(values))
    return hashlib.sha256(json.dumps(filled).encode()).hexdigest()[:12]
