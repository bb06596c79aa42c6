"""Choosing a reader's language, and putting messages and templates into it."""

import gettext
import io
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import polib
from markupsafe import Markup, escape

from proxy_addon.i18n.messages import Message, category_title, worded

# They are read now, as there may be no file descriptor to spare later, and parsed when first needed.
_CATALOGUES = {path.stem: path.read_bytes() for path in sorted((Path(__file__).parent / "locale").glob("*.po"))}
LANGUAGES = ("en", *_CATALOGUES)
_WISH = re.compile(r"\s*([a-z]+)[a-z0-9-]*\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?))?")


def choose_language(accept_language: str) -> str:
    """The language that the browser likes best among ours, or English."""
    wishes = (_WISH.match(wish) for wish in accept_language.lower().split(",")[:32])
    known = [(wish[1], float(wish[2] or 1)) for wish in wishes if wish and wish[1] in LANGUAGES]
    return max((wish for wish in known if wish[1]), key=lambda wish: wish[1], default=("en", 1))[0]


@cache
def _translations(language: str) -> gettext.NullTranslations:
    if language not in _CATALOGUES:
        return gettext.NullTranslations()
    return gettext.GNUTranslations(io.BytesIO(polib.pofile(_CATALOGUES[language].decode()).to_binary()))


class Translator:
    def __init__(self, language: str, format_number: Callable[[int], str] = str) -> None:
        self.language = language
        self._format_number = format_number

    def __call__(self, value: Any) -> Any:
        """Anything but a `Message` is given back as it is."""
        if not isinstance(value, Message):
            return value
        return self._template(value.template, value.plural, value.values).format(**self._fields(value.values))

    def environment(self, folder: Path) -> jinja2.Environment:
        """Its templates call `_` and `ngettext` as code calls `msg` and `nmsg`, and print any `Message` translated."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(folder),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=self,
        )
        environment.globals |= {
            "language": self.language,
            "_": partial(self._html, None),
            "ngettext": lambda singular, plural, n, **values: self._html(plural, singular, n=n, **values),
        }
        environment.filters |= {"t": self, "named": lambda category: self(category_title(category))}
        return environment

    def _html(self, plural: str | None, template: str, /, **values: object) -> Markup:
        """Only a value that is markup already stays so."""
        return escape(self._template(template, plural, values)).format(**self._fields(values))

    def _template(self, template: str, plural: str | None, values: Mapping[str, Any]) -> str:
        translations = _translations(self.language)
        return translations.ngettext(template, plural, values["n"]) if plural else translations.gettext(template)

    def _fields(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: worded(value, self._word) for name, value in values.items()}

    def _word(self, value: Any) -> Any:
        return self._format_number(value) if type(value) is int else self(value)
