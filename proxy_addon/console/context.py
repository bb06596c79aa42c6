"""What a view is given for one request, and how it responds."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from starlette.responses import HTMLResponse, RedirectResponse, Response

from model.catalogue import display_name
from model.support.errors import UserError, printable
from proxy_addon.console.labels import REASONS
from proxy_addon.console.sessions import Session, SessionStore
from proxy_addon.filtering import access
from proxy_addon.filtering.rules import Rules
from proxy_addon.net.addresses import Address, parse_address
from proxy_addon.net.ca_validity import Validity
from proxy_addon.net.listeners import is_own_listener
from proxy_addon.review.retraining import Trainer
from proxy_addon.review.service import ReviewService
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.storage.database import Database

logger = logging.getLogger("lexgate")


def _link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"link": _link, "REASONS": REASONS}
TEMPLATES.filters |= {"count": "{:,}".format, "named": display_name}


@dataclass
class Console:
    watcher: RulesWatcher
    database: Database
    state_dir: Path
    sessions: SessionStore
    trainer: Trainer
    roots: str | None
    own_ports: frozenset[int]
    retraining: set[str] = field(default_factory=set)
    """The categories that are being retrained now."""
    ca_validity: Validity | None = None


@dataclass(frozen=True)
class RequestContext:
    console: Console
    session: Session
    client: Address
    path: str
    values: Mapping[str, str]
    """From the path, and the query or the form."""

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "").replace("\0", "").strip()

    @property
    def rules(self) -> Rules:
        return self.console.watcher.rules

    @cached_property
    def review(self) -> ReviewService:
        console = self.console
        return ReviewService(console.database, self.rules, console.state_dir, console.roots, self._guard)

    def number(self, name: str) -> int:
        """0 if there is none."""
        return int(self[name]) if self[name].isascii() and self[name].isdigit() and len(self[name]) < 19 else 0

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment).astimezone(self.rules.settings.timezone)

    def flash(self, notice: str, tone: str = "done") -> None:
        self.session.notices.append((tone, notice))

    def confirm(self, change: str) -> None:
        """After a change to what is filtered: log it, load it, and tell the user whether it is in force."""
        logger.info("%s", printable(f"Console, from {self.client}: {change}"))
        self.console.watcher.reload(is_quiet=True)
        if fault := self.console.watcher.fault:
            self.flash(f"That is saved, but is not in force until this is put right: {fault}", "fault")
        else:
            self.flash(change)

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        notices, self.session.notices = self.session.notices, []
        try:
            reported = self.review.queue.count_reported()
        except UserError:
            reported = 0
        shared = {"csrf": self.session.csrf, "path": self.path, "notices": notices, "reported": reported}
        html = TEMPLATES.get_template(template).render(shared | values, local=self.local)
        return HTMLResponse(html, status)

    def _guard(self, address: str, port: int) -> None:
        """The console fetches for its user only what the proxy would."""
        target = parse_address(address)
        if not access.may_reach(
            self.client, target, is_own_listener=is_own_listener(target, port, self.console.own_ports)
        ):
            raise UserError(f"{address}: {access.OUT_OF_BOUNDS}. Give a page on another computer.")


View = Callable[[RequestContext], Response]


def redirect(path: str, **query: object) -> Response:
    return RedirectResponse(_link(path, **query), 303)
