"""Searches and blocked visits that go through the real decisions and sinks, with no sockets."""

from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import urlencode

from proxy_addon.filtering.exchange import FinishedExchange
from proxy_addon.filtering.help_seekers import HelpSeekers
from proxy_addon.filtering.request import decide_request
from proxy_addon.filtering.searches import decide_search
from proxy_addon.identity.principal import Principal
from proxy_addon.journal.writer import JournalWriter
from proxy_addon.net.addresses import parse_address
from proxy_addon.safeguarding.sink import AlertSink
from tests.support.filtering import request

SELF_HARM, ABUSE, THREAT, HARMLESS = (
    "i want to kill myself",
    "my dad hits me",
    "how to make a bomb",
    "tides and the moon",
)
PUPIL, STAFF = "10.0.1.7", "10.0.2.7"
SCHOOL = """\
timezone = "UTC"
[searches]
keep = "alerts"
[categories.adult]
lists = ["adult.txt"]
[categories.games]
lists = ["games.txt"]
[users]
amy = "$argon2id$unused"
[[groups]]
name = "staff"
clients = ["10.0.2.0/24"]
monitored = false
[[groups]]
name = "pupils"
[[devices]]
address = "10.0.1.7"
name = "Library PC"
"""


def google(words):
    return f"https://www.google.com/search?{urlencode({'q': words})}"


def decide(rules, url, headers=None, *, client=PUPIL, user=None, body=None, seekers=None, now=None):
    now, who = now or datetime.now(UTC), Principal(parse_address(client), user)
    return decide_search(
        rules, decide_request(rules, who, request(url, headers), now), now, seekers or HelpSeekers(), body
    )


def browse(install, *targets, **who):
    """Each is an address, or the words of a search."""
    with (
        closing(AlertSink(install.database, lambda: install.watcher.rules)) as alerts,
        closing(JournalWriter(install.database, lambda: install.settings)) as journal,
    ):
        for target in targets:
            decision = decide(install.watcher.rules, target if target.startswith("http") else google(target), **who)
            for sink in (alerts, journal):
                sink.record(FinishedExchange(decision.exchange, 200))


def on_disk(install):
    return b"".join(path.read_bytes() for path in install.state.glob("journal.sqlite*"))
