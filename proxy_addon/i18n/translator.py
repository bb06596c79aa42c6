"""Putting messages and templates into a reader's language."""

import gettext
import io
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import polib
from markupsafe import Markup, escape

from proxy_addon.i18n.languages import CATALOGUES
from proxy_addon.i18n.messages import Message, category_title, worded
from proxy_addon.i18n.topics import topic_title


@cache
def _translations(language: str) -> gettext.NullTranslations:
    if language not in CATALOGUES:
        return gettext.NullTranslations()
    return gettext.GNUTranslations(io.BytesIO(polib.pofile(CATALOGUES[language].decode()).to_binary()))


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
        environment.filters["topic"] = lambda topic: self(topic_title(topic))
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
