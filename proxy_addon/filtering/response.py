"""One request and its response, from the first header to the verdict. Nothing here knows mitmproxy."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from model.text.codings import parse_codings
from model.text.media import Kind, looks_binary, parse_content_type
from proxy_addon.filtering import ranges
from proxy_addon.filtering.access import OUT_OF_BOUNDS
from proxy_addon.filtering.circumvention import is_dns_over_https
from proxy_addon.filtering.content import ContentScan, PageText
from proxy_addon.filtering.policy import AddressDecision
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.verdict import Action, Reason, Verdict, allow, block
from proxy_addon.net.addresses import Address
from proxy_addon.pages import render

logger = logging.getLogger(__name__)

# A response is held back until it ends, or one of these is reached. The size is above that of real pages.
HOLD_BYTES = 4 << 20
HOLD_SECONDS = 5.0

HeaderLookup = Callable[[str], str]
"""Gives a header's values joined by commas, or an empty string."""


@dataclass(frozen=True, slots=True)
class RequestInfo:
    """What is known of a request."""

    client: Address
    method: str
    url: str
    header: HeaderLookup
    group: str | None = None
    user: str | None = None

    @property
    def kind(self) -> str:
        """ "visit" if somebody opened the page, and "embed" if a page loaded it by itself."""
        if destination := self.header("sec-fetch-dest"):
            is_prefetch = "prefetch" in self.header("sec-purpose")
            return "visit" if destination == "document" and not is_prefetch else "embed"
        return "visit" if "text/html" in self.header("accept") or not self.header("referer") else "embed"


@dataclass(slots=True)
class ResponseInfo:
    """What went to the client."""

    status: int = 0
    media_type: str = ""
    size: int = 0
    was_read: bool = False
    began: float = field(default_factory=time.monotonic)
    origin_status: int = 0
    header: HeaderLookup | None = None
    server: str | None = None
    """The origin's status, its headers and its address."""
    page: PageText | None = None


Report = Callable[[RequestInfo, Verdict, ResponseInfo], None]
Seal = Callable[[RequestInfo, Verdict, ResponseInfo], str | None]
"""Gives what the block page's button sends back, if it is to have one."""


def as_enforced(verdict: Verdict, rules: Rules, group: Group) -> Verdict:
    """In a log-only group a block is only noted, unless nothing may override its category."""
    is_noted = verdict.blocked and group.settings.log_only and verdict.category not in rules.always
    return replace(verdict, action=Action.LOG) if is_noted else verdict


class ResponseFilter:
    """Holds the verdict so far, which is final once `finish` has reported it."""

    def __init__(self, rules: Rules, visit: RequestInfo, report: Report, make_token: Seal | None = None) -> None:
        self.rules = rules
        self.visit = visit
        self.verdict = allow(Reason.NO_RESPONSE)
        self.delivery = ResponseInfo()
        self.hold_seconds = HOLD_SECONDS
        self.wants_whole = False
        """The response is a slice of something readable: ask again without Range."""
        self.released = False
        """The response has begun to reach the client, so it can be cut off but not replaced."""
        self._report: Report | None = report
        self._seal = make_token
        self._scan: ContentScan | None = None
        self._is_json = False
        self._ruling = AddressDecision(rules.everyone_else, None, rules.everyone_else.thresholds)
        self._is_unsniffed_slice = False
        self._asked_for_whole = False

    @property
    def reading(self) -> bool:
        return self._scan is not None

    @property
    def reads_pages(self) -> bool:
        """Whether the policy leaves any category to read a page for."""
        return bool(self._ruling.thresholds)

    @property
    def can_hold_more(self) -> bool:
        reader = self._scan.reader if self._scan else None
        return reader is not None and not reader.stopped and reader.size <= HOLD_BYTES

    @property
    def memory(self) -> int:
        return self._scan.memory if self._scan else 0

    @contextmanager
    def catch_all(self) -> Iterator[None]:
        """The one place where a fault of our own ends up. mitmproxy would log it and deliver the page."""
        try:
            yield
        except Exception as error:
            logger.exception("Lexgate failed on a request. Please report this.")
            self.give_up(f"internal error ({type(error).__name__})")

    def give_up(self, why: str) -> None:
        if not self.verdict.blocked:
            self._settle(self.rules.unreadable(why))

    def on_ruling(self, ruling: AddressDecision) -> None:
        self._ruling = ruling
        if ruling.verdict:
            self._settle(ruling.verdict)

    def on_connect_error(self, message: str) -> render.HttpResponse:
        if OUT_OF_BOUNDS in message:
            self.verdict = block(Reason.LOCAL_ADDRESS)
            return self.block_page()
        self._settle(allow(Reason.NO_RESPONSE, detail=message))
        return render.unreachable(self.visit.url, message, self.visit.header("accept-language"))

    def on_response(self, status: int, header: HeaderLookup) -> None:
        """Decide from the headers whether the body is to be read."""
        self.wants_whole = self._is_unsniffed_slice = False
        media = parse_content_type(header("content-type"))
        self.delivery.status, self.delivery.media_type = status, header("content-type")
        self.delivery.origin_status, self.delivery.header = status, header
        self._is_json = media.kind is Kind.JSON
        if status == 101:
            self._settle(allow(Reason.WEBSOCKET))
        elif self.visit.method == "HEAD" or status in (204, 304) or header("content-length") == "0":
            self._settle(allow(Reason.NO_BODY))
        elif is_dns_over_https(header("content-type")):
            self._settle(block(Reason.DNS_OVER_HTTPS))
        elif media.kind is Kind.OTHER:
            self._settle(allow(Reason.NOT_TEXT))
        elif not self.reads_pages:
            self._settle(allow(Reason.NO_CATEGORY))
        else:
            codings = parse_codings(header("content-encoding") + "," + header("transfer-encoding"))
            self._scan = ContentScan(self.rules, self._ruling.thresholds, media, codings)
            self.delivery.was_read = True
            self.hold_seconds = 0 if media.is_stream else HOLD_SECONDS
            if status == 206 and not ranges.is_whole(header("content-range")):
                if ranges.is_past_ceiling(header("content-range")):
                    self._settle(allow(Reason.CEILING))
                elif media.kind in (Kind.UNLABELLED, Kind.PLAIN) and not codings:
                    self._is_unsniffed_slice = True  # Servers label unknown files, video too, as plain text.
                else:
                    self._ask_for_whole()

    def feed(self, data: bytes) -> Iterator[None]:
        """Read a piece of the body, yielding after each small step."""
        with self.catch_all():
            if self._is_unsniffed_slice:
                self._is_unsniffed_slice = False
                # A slice of UTF-16 text has no mark to know it by, only its zeros.
                if looks_binary(data) and data.count(0) < len(data) // 3:
                    self._settle(allow(Reason.NOT_TEXT))
                else:
                    self._ask_for_whole()
            if self._scan:
                yield from self._scan.feed(data)

    def judge(self, *, ended: bool) -> None:
        """Bring the verdict up to date with what has been read."""
        with self.catch_all():
            if scan := self._scan:
                self._record(scan.judge(ended=ended))
                if ended or self.verdict.blocked or scan.reader.stopped:
                    self._scan, self.delivery.page = None, scan.page_text()

    def block_page(self) -> render.HttpResponse:
        header = self.visit.header
        is_json = self._is_json or ("json" in header("accept") and "html" not in header("accept"))
        is_opened = header("sec-fetch-mode") == "navigate"
        if is_json and not is_opened and self.verdict.reason is not Reason.SIGN_IN:
            return render.blocked_json(self.verdict)
        sealed = self._seal(self.visit, self.verdict, self.delivery) if self._seal else None
        has_text = self.delivery.page is not None
        return render.blocked(self.verdict, self.visit.url, header("accept-language"), sealed, has_text=has_text)

    def finish(self) -> None:
        """Report the verdict, once."""
        self._scan = None
        report, self._report = self._report, None
        if report:
            report(self.visit, self.verdict, self.delivery)
        self.delivery.page = None

    def _settle(self, verdict: Verdict) -> None:
        self._record(verdict)
        self._scan = None

    def _record(self, verdict: Verdict) -> None:
        # What the address decided stands, unless the page itself is then blocked.
        verdict = as_enforced(verdict, self.rules, self._ruling.group)
        by_address = self._ruling.verdict
        self.verdict = (
            verdict if verdict.blocked or not by_address else as_enforced(by_address, self.rules, self._ruling.group)
        )

    def _ask_for_whole(self) -> None:
        if self._asked_for_whole or self.released or self.visit.method != "GET":
            self.give_up("the server sends only a part of the page")
        else:
            self.wants_whole = self._asked_for_whole = True
            self._scan = None
