"""Everything that is kept about one person, in the order of time: alerts, searches, and the journal's entries."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from proxy_addon.i18n.messages import category_title, msg
from proxy_addon.i18n.reasons import ACTIONS, REASONS
from proxy_addon.i18n.topics import topic_title
from proxy_addon.identity.principal import USER_PREFIX
from proxy_addon.journal.query import NONE, JournalQuery, Search
from proxy_addon.safeguarding.store import AlertStore
from proxy_addon.storage.database import Database


@dataclass(frozen=True)
class Event:
    time: float
    what: str
    about: list[str]
    """Its topics, its category, or its reason."""
    site: str = ""
    text: str = ""
    """A search's words, or a note."""
    author: str = ""
    alert: int | None = None


def timeline(database: Database, subject: str, newest: int | None = None) -> list[Event]:
    """Oldest first."""
    store = AlertStore(database)
    events = [*_searches(store, subject), *_alerts(store, subject), *_entries(database, subject, newest)]
    return sorted(events, key=lambda event: event.time)[-(newest or 0) :]


def _searches(store: AlertStore, subject: str) -> Iterator[Event]:
    for (moment, site, words), same in groupby(store.searches_by(subject), lambda one: (one.time, one.site, one.words)):
        yield Event(moment, msg("Searched for"), [topic_title(one.topic) for one in same if one.topic], site, words)


def _alerts(store: AlertStore, subject: str) -> Iterator[Event]:
    for alert in store.alerts_about(subject):
        yield Event(alert.first, msg("Alert"), [alert.title], alert=alert.id)
        if alert.acknowledged:
            note, author = alert.note or "", alert.author or ""
            yield Event(alert.acknowledged, msg("Acknowledged"), [alert.title], "", note, author, alert.id)


def _entries(database: Database, subject: str, newest: int | None) -> Iterator[Event]:
    """What someone did on a device while signed in is theirs, and not the device's."""
    user = subject.removeprefix(USER_PREFIX)
    whose = {"user": user} if user != subject else {"device": subject, "user": NONE}
    journal, search = JournalQuery(database), Search({**whose, "kind": "visit"})
    for entry in journal.newest(search, newest) if newest else journal.entries(search):
        is_for_category = entry["category"] and entry["action"] != "allow"
        why = category_title(entry["category"]) if is_for_category else REASONS[entry["reason"]]
        yield Event(entry["time"], ACTIONS[entry["action"]], [why], entry["address"])
