"""The keys under `[searches]`, `[alerts]` and `[reports]`, and their validation."""

import difflib
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from model.category import CATEGORY_NAME
from model.searches.judge import has_words
from model.searches.topics import TOPICS
from proxy_addon.config.errors import suggest
from proxy_addon.config.schedule import WeeklyMoment, parse_weekly_moment
from proxy_addon.config.section import Section, one_or_many
from proxy_addon.i18n.languages import LANGUAGES

HELP_TOPICS = ("self_harm", "abuse")
"""A search about these is offered help, and is never blocked."""
MAX_PHRASE_LENGTH, MAX_PHRASES = 100, 5000
MAX_MESSAGE_LENGTH = 1000
MAX_KEEP_DAYS, MAX_VISITS = 3650, 100


def parse_topic(name: str) -> str:
    """A near miss of a built-in topic would silently become a new one, which offers no help."""
    if name not in TOPICS and (nearest := difflib.get_close_matches(name.lower(), TOPICS, n=1, cutoff=0.8)):
        raise ValueError(f'{name!r} is not a topic. Did you mean "{nearest[0]}"?')
    if not re.match(CATEGORY_NAME, name):
        raise ValueError(f'{name!r} cannot name a topic. Use lower-case letters, digits and "_"')
    return name


def is_phrase(text: str) -> bool:
    return len(text) <= MAX_PHRASE_LENGTH and has_words(text)


def is_recipient(url: str) -> bool:
    """Only Apprise knows the rest, and it is too heavy to load with the settings."""
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*://[^\x00-\x1f]*", url))


def _phrase(text: str) -> str:
    if not is_phrase(text):
        raise ValueError(f"{text[:200]!r} is not a phrase. Give some words, of up to {MAX_PHRASE_LENGTH} characters")
    return text


def _country(value: str) -> str:
    if not re.fullmatch("[A-Za-z]{2}", code := value.strip()):
        raise ValueError(f'{value!r} is not the code of a country. Write its two letters, as in "BR"')
    return "GB" if code.upper() == "UK" else code.upper()


def _recipient(url: str) -> str:
    # The value is not quoted back, as it may hold a password.
    if not is_recipient(url.strip()):
        example = '"mailtos://user:password@mail.example?to=lead@school.example" or "ntfys://ntfy.example/topic"'
        raise ValueError(f"this is not an Apprise address. Write it as {example}")
    return url.strip()


def _language(code: str) -> str:
    if code not in LANGUAGES:
        raise ValueError(f"{code!r} is not a language that Lexgate writes. {suggest(code, LANGUAGES)}")
    return code


Phrases = Annotated[tuple[Annotated[str, AfterValidator(_phrase)], ...], Field(max_length=MAX_PHRASES)]
Recipients = Annotated[tuple[Annotated[str, AfterValidator(_recipient)], ...], BeforeValidator(one_or_many)]
Language = Annotated[str, AfterValidator(_language)]


class SearchSettings(Section):
    keep: Literal["none", "alerts", "all"] = "none"
    keep_days: Annotated[int, Field(ge=1, le=MAX_KEEP_DAYS)] = 30
    private: tuple[str, ...] = ()
    """Topics of which nothing is recorded or sent."""
    help: bool = True
    country: Annotated[str, AfterValidator(_country)] | None = None
    message: Annotated[str, Field(max_length=MAX_MESSAGE_LENGTH)] = ""
    phrases: dict[Annotated[str, AfterValidator(parse_topic)], Phrases] = Field(default_factory=dict)
    harmless: Phrases = ()

    @property
    def topics(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*TOPICS, *self.phrases)))


class AlertSettings(Section):
    notify: Recipients = ()
    with_words: bool = False
    categories: tuple[str, ...] = ("adult", "drugs", "hate", "self_harm", "violence", "weapons")
    visits: Annotated[int, Field(ge=1, le=MAX_VISITS)] = 5
    """This many blocked visits in one of `categories`, close together, raise an alert."""


class ReportSettings(Section):
    notify: Recipients = ()
    when: Annotated[WeeklyMoment, PlainValidator(parse_weekly_moment)] = WeeklyMoment(0, 7 * 60)
