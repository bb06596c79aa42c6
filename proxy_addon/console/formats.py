"""The templates of each language, with its ways of writing numbers and dates."""

import re
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from babel import Locale, dates, numbers

from proxy_addon.config.schedule import clock, day_runs
from proxy_addon.config.titles import group_title
from proxy_addon.console.labels import STRICTNESSES, explain_detail
from proxy_addon.i18n.languages import LANGUAGES
from proxy_addon.i18n.reasons import ACTIONS, REASONS
from proxy_addon.i18n.translator import Translator


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def locale_of(language: str) -> Locale:
    """British English has the day before the month, and a 24-hour clock, as the settings do."""
    return Locale.parse("en_GB" if language == "en" else language)


@cache
def translator(language: str) -> Translator:
    return Translator(language, lambda number: numbers.format_decimal(number, locale=locale_of(language)))


def format_date(language: str, moment: datetime, skeleton: str = "yMMMd") -> str:
    return dates.format_skeleton(skeleton, moment, moment.tzinfo, locale=locale_of(language))


def format_moment(language: str, moment: datetime) -> str:
    return f"{format_date(language, moment, 'MMMd')}, {moment:%H:%M}"


def as_sentence(text: str) -> str:
    """Errors start in lower case, as a terminal prints them after the program's name."""
    return re.sub(r"^\w(?=[^\W\d_]*[ ,])", lambda first: first[0].upper(), text)


@cache
def templates(language: str) -> jinja2.Environment:
    environment, locale = translator(language).environment(Path(__file__).parent / "templates"), locale_of(language)

    def decimal(number: float, places: int) -> str:
        return numbers.format_decimal(number, f"#,##0.{'0' * places}".rstrip("."), locale=locale)

    names = {code: (Locale.parse(code).display_name or code).capitalize() for code in LANGUAGES}
    days = [[locale.days["stand-alone"][width][day] for day in range(7)] for width in ("wide", "abbreviated")]
    environment.globals |= {
        "link": link,
        "clock": clock,
        "day_runs": day_runs,
        "explain_detail": explain_detail,
        "LANGUAGES": names,
    }
    environment.globals |= {"ACTIONS": ACTIONS, "REASONS": REASONS, "STRICTNESSES": STRICTNESSES}
    environment.globals |= {"DAYS": [day.capitalize() for day in days[0]]}
    environment.globals |= {"SHORT_DAYS": [day.capitalize().rstrip(".") for day in days[1]]}
    environment.filters |= {
        "count": lambda number: decimal(number, 0),
        "decimal": decimal,
        "percent": lambda share, places=0: f"{decimal(100 * share, places)}%",
        "date": partial(format_date, language),
        "moment": partial(format_moment, language),
        "group": lambda name: translator(language)(group_title(name)),
        "sentence": lambda text: as_sentence(translator(language)(text)),
    }
    return environment
