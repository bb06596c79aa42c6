"""What is kept of searches, what raises an alert, the help page, and a school's own phrases."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from starlette.responses import Response

from proxy_addon.config import edits
from proxy_addon.config.safeguarding import (
    HELP_TOPICS,
    MAX_KEEP_DAYS,
    MAX_MESSAGE_LENGTH,
    MAX_PHRASE_LENGTH,
    MAX_PHRASES,
    MAX_VISITS,
    is_phrase,
    parse_topic,
)
from proxy_addon.config.schema import Settings
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.editing import Edit
from proxy_addon.console.forms import Fields, FormError, edited_fields, field_error, lines, ticked
from proxy_addon.i18n.messages import msg
from proxy_addon.i18n.topics import topic_title
from proxy_addon.safeguarding.sink import WINDOW_MINUTES

_KEEP = {
    "none": (msg("Nothing"), msg("The help page is still shown. No alert is raised.")),
    "alerts": (msg("Only what raises an alert"), msg("Worrying searches, and repeated blocked visits.")),
    "all": (msg("Every search"), msg("Few places need this. Check that the law allows it.")),
}


def show(context: RequestContext) -> Response:
    settings = Edit(context).settings
    countries = {code: country.name for code, country in context.rules.helplines.countries.items()}
    if chosen := settings.searches.country:
        countries.setdefault(chosen, chosen)
    return context.render(
        "alert_settings.html",
        saved=_fields(settings),
        keep=_KEEP,
        topics=settings.searches.topics,
        categories=sorted(settings.category_names),
        countries=sorted(countries.items(), key=lambda country: country[1]),
        window=WINDOW_MINUTES,
    )


def save(context: RequestContext) -> Response:
    edit, errors = Edit(context), dict[str, str]()
    settings, edited = edit.settings, edited_fields(context.typed, _fields(edit.settings))
    topics, on = settings.searches.topics, sorted(settings.category_names)
    # A category that is off has no box, and stays as serious as it was.
    serious = [*(name for name in settings.alerts.categories if name not in on), *_chosen(context, "categories", on)]
    readers: dict[tuple[str, str], Callable[[], object]] = {
        ("searches", "keep"): lambda: _choice(context, "keep", _KEEP),
        ("searches", "keep_days"): lambda: _number(context, "keep_days", MAX_KEEP_DAYS),
        ("searches", "private"): lambda: _chosen(context, "private", topics),
        ("searches", "help"): lambda: bool(context["help"]),
        ("searches", "country"): lambda: _choice(context, "country", ["", *context.rules.helplines.countries]) or None,
        ("searches", "message"): lambda: _message(context),
        ("searches", "harmless"): lambda: _phrases(context, "harmless"),
        ("alerts", "categories"): lambda: sorted(serious),
        ("alerts", "visits"): lambda: _number(context, "visits", MAX_VISITS),
    }
    for (section, key), read in readers.items():
        try:
            if key in edited:
                edits.put(edits.section(edit.fields, section), key, read())
        except FormError as error:
            errors |= error.errors
    try:
        _save_phrases(context, edit, edited)
    except FormError as error:
        errors |= error.errors
    if errors:
        raise FormError(errors)
    edit.save(msg("The settings for searches and alerts are saved."))
    return redirect("/alerts/settings")


def try_search(context: RequestContext) -> Response:
    """By POST, so that the words are in no address. They are not kept."""
    words = context["words"]
    topics = context.rules.search_judge.topics(words)
    titles = [topic_title(topic) for topic in topics]
    if not topics:
        context.flash(msg("“{words}” raises nothing.", words=words))
    elif context.rules.settings.searches.help and any(topic in HELP_TOPICS for topic in topics):
        context.flash(msg("“{words}” gets the help page. Its topic: {topics}.", words=words, topics=titles), "warning")
    else:
        context.flash(msg("“{words}” is worrying. Its topic: {topics}.", words=words, topics=titles), "warning")
    return redirect("/alerts/settings")


def _save_phrases(context: RequestContext, edit: Edit, edited: set[str]) -> None:
    saved = edit.settings.searches
    changed = {topic: _phrases(context, f"phrases-{topic}") for topic in saved.topics if f"phrases-{topic}" in edited}
    if context["new_topic"] or context["new_phrases"]:
        topic, added = _new_topic(context), _phrases(context, "new_phrases")
        if not added:
            raise field_error("new_phrases", msg("Give the new topic at least one phrase."))
        changed[topic] = list(dict.fromkeys([*changed.get(topic, saved.phrases.get(topic, ())), *added]))
    for topic, phrases in changed.items():
        edits.set_phrases(edit.fields, topic, phrases)


def _new_topic(context: RequestContext) -> str:
    plain = unicodedata.normalize("NFKD", context["new_topic"]).encode("ascii", "ignore").decode().lower()
    try:
        return parse_topic("_".join(re.findall("[a-z0-9]+", plain)))
    except ValueError:
        fault = msg("Give the topic a short name that starts with a letter, and is unlike those above.")
        raise field_error("new_topic", fault) from None


def _phrases(context: RequestContext, name: str) -> list[str]:
    typed = [line.strip() for line in "\n".join(context.all(name)).splitlines()]
    for number, line in enumerate(typed, 1):
        if line and not is_phrase(line):
            fault = msg("Give some words, of up to {n} characters.", n=MAX_PHRASE_LENGTH)
            raise field_error(name, msg("Line {n}: {fault}", n=number, fault=fault))
    if len(phrases := list(dict.fromkeys(filter(None, typed)))) > MAX_PHRASES:
        raise field_error(name, msg("There are more than {n} phrases here. Keep those that matter.", n=MAX_PHRASES))
    return phrases


def _choice(context: RequestContext, name: str, options: Iterable[str]) -> str:
    if context[name] not in options:
        raise field_error(name, msg("Choose one of the options."))
    return context[name]


def _chosen(context: RequestContext, name: str, options: Iterable[str]) -> list[str]:
    return [option for option in options if option in context.all(name)]


def _number(context: RequestContext, name: str, most: int) -> int:
    if not 1 <= context.number(name) <= most:
        raise field_error(name, msg("Give a whole number from 1 to {n}.", n=most))
    return context.number(name)


def _message(context: RequestContext) -> str:
    if len(message := "".join(context.all("message"))) > MAX_MESSAGE_LENGTH:
        raise field_error("message", msg("The message is too long. Use up to {n} characters.", n=MAX_MESSAGE_LENGTH))
    return message


def _fields(settings: Settings) -> Fields:
    searches, alerts = settings.searches, settings.alerts
    return {
        "keep": [searches.keep],
        "keep_days": [str(searches.keep_days)],
        "private": list(searches.private),
        "help": ticked(searches.help),
        "country": [searches.country or ""],
        "message": [searches.message.strip()],
        "harmless": lines(searches.harmless),
        "categories": [name for name in alerts.categories if name in settings.category_names],
        "visits": [str(alerts.visits)],
        **{f"phrases-{topic}": lines(searches.phrases.get(topic, ())) for topic in searches.topics},
    }
