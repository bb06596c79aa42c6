"""A journal that is filled through its real writer, and the console's pages on it, with no sockets."""

import html
import re
from contextlib import closing, contextmanager
from urllib.parse import parse_qsl, urlsplit

from proxy_addon.admin.accounts import Account
from proxy_addon.console.context import Console, RequestContext
from proxy_addon.console.sessions import Session
from proxy_addon.console.views import journal, overview
from proxy_addon.filtering.exchange import Exchange, FinishedExchange
from proxy_addon.filtering.verdict import Action, Reason, Verdict
from proxy_addon.journal.writer import JournalWriter
from proxy_addon.net.addresses import parse_address
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.storage.database import Database
from tests.support.filtering import request


def text_of(page):
    main = re.sub(r"(?s)<svg.*?</svg>|<select.*?</select>", "", page.partition("<main")[2].partition(">")[2])
    return " ".join(html.unescape(re.sub("<.*?>", " ", main)).split())


def total_of(page):
    found = re.search(r"<h2>([\d,]+) entr(?:y|ies)</h2>", page)
    return int(found[1].replace(",", "")) if found else 0


def linked_numbers(page):
    """Each link to the journal, with the number that it shows."""
    found = re.findall(r'href="(/journal\?[^"]*)">(?:<b[^>]*>)?([\d,]+)<', page)
    assert len(found) == page.count('href="/journal?')
    return [(html.unescape(target), int(number.replace(",", ""))) for target, number in found]


def finished(
    verdict="block listed violence", url="http://a.test/", *, kind="visit", client="10.0.0.1", group="pupils", **more
):
    """`verdict` is an action, a reason and perhaps a category, or else a `Verdict`."""
    user = more.pop("user", None)
    if isinstance(verdict, str):
        action, reason, *category = verdict.split()
        verdict = Verdict(Action(action), Reason(reason), *category, **more)
    asked = request(url, {"Sec-Fetch-Dest": "document" if kind == "visit" else "image"})
    return FinishedExchange(Exchange(parse_address(client), asked, verdict, user, group), 403)


class Journal:
    def __init__(self, folder, settings, database_url=None):
        (folder / "lexgate.toml").write_text(settings)
        self.watcher, self.database = RulesWatcher(folder / "lexgate.toml", folder), Database(folder, database_url)
        self.console = Console(self.watcher, self.database, folder, None, None, None, frozenset())
        self.session = Session(Account("admin", "administrator", ""))

    def close(self):
        self.database.close()

    @contextmanager
    def writer(self):
        with closing(JournalWriter(self.database, lambda: self.watcher.rules.settings)) as writer:
            yield writer

    def add(self, *exchanges):
        with self.writer() as writer:
            for exchange in exchanges:
                writer.record(exchange)

    def get(self, target, language="en", **query):
        """It follows a redirect."""
        path, values = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query)) | query
        view = {"/": overview.show, "/journal": journal.search}.get(path, journal.explain)
        values["id"] = path.rpartition("/")[2]
        response = view(
            RequestContext(self.console, self.session, parse_address("::1"), path, values, language=language)
        )
        return self.get(response.headers["location"]) if response.status_code == 303 else response.body.decode()
