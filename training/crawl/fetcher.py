"""Fetching pages politely: robots.txt is obeyed, each site gets one request at a time, and everything is bounded."""

import http.client
import ipaddress
import ssl
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from urllib.parse import urljoin
from urllib.robotparser import RobotFileParser

from model.corpus import Record
from model.sites import site_of
from model.support import web
from training.corpora.saved_pages import page_record

AGENT = "Lexgate"
MAX_PAGE_BYTES = 4 << 20
_TIMEOUT = 20.0
_MAX_REDIRECTS = 5
_MAX_CRAWL_DELAY = 30.0
_THREADS = 8
_HEADERS = {"User-Agent": f"{AGENT} (web filter training)", "Accept": "text/html,text/plain", "Accept-Encoding": "gzip"}


class NotFetchedError(Exception):
    """The message is a short reason, fit for counting."""


@dataclass
class _Site:
    turn: threading.Lock = field(default_factory=threading.Lock)
    next_request: float = 0.0


@dataclass(frozen=True)
class _Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Fetcher:
    def __init__(self, delay: float = 1.0, *, allow_private: bool = False) -> None:
        self._delay = delay
        self._allow_private = allow_private
        self._sites: dict[str, _Site] = {}
        self._robots: dict[str, RobotFileParser] = {}
        self.failures: Counter[str] = Counter()

    def fill_in(self, records: Iterable[Record]) -> Iterator[Record]:
        """Pass the records on, fetching those that have only an address and leaving out the failures."""
        return (record for _, record in self.attempts(records) if isinstance(record, Record))

    def attempts(self, records: Iterable[Record]) -> Iterator[tuple[Record, Record | NotFetchedError]]:
        """Each record with its page, or with why there is none. The order never depends on timing."""
        waiting: deque[tuple[Record, Future[Record]]] = deque()
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for record in records:
                if record.text is not None or record.html is not None:
                    yield record, record
                    continue
                waiting.append((record, pool.submit(self._page, record)))
                if len(waiting) > 4 * _THREADS:
                    yield self._outcome(*waiting.popleft())
            while waiting:
                yield self._outcome(*waiting.popleft())
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _outcome(self, record: Record, future: "Future[Record]") -> tuple[Record, Record | NotFetchedError]:
        try:
            return record, future.result()
        except NotFetchedError as error:
            self.failures[str(error)] += 1
            return record, error

    def _page(self, record: Record) -> Record:
        url = record.url or ""
        url = url if "://" in url else f"http://{url}"
        try:
            url, response = self._follow(url, obey_robots=True)
        except ssl.SSLError as error:
            raise NotFetchedError("bad certificate") from error
        except (OSError, http.client.HTTPException) as error:
            raise NotFetchedError("no answer") from error
        except ValueError as error:
            raise NotFetchedError("not a web address") from error
        if response.status != 200:
            raise NotFetchedError(f"status {response.status}")
        # A dead domain often leads to a page that offers it for sale, which is no example of what it was.
        if site_of(url) != site_of(record.url or ""):
            raise NotFetchedError("moved to another site")
        content_type, coding = (
            response.headers.get("content-type", "text/html"),
            response.headers.get("content-encoding", ""),
        )
        if page := page_record(record.url or url, response.body, content_type, coding, record):
            return page
        raise NotFetchedError("not a page")

    def _follow(self, url: str, *, obey_robots: bool) -> tuple[str, _Response]:
        for _ in range(_MAX_REDIRECTS + 1):
            delay = self._delay
            if obey_robots:
                robots = self._robots_for(url)
                if not robots.can_fetch(AGENT, url):
                    raise NotFetchedError("refused by robots.txt")
                delay = max(delay, min(float(robots.crawl_delay(AGENT) or 0), _MAX_CRAWL_DELAY))
            site = self._sites.setdefault(site_of(url) or "", _Site())
            with site.turn:
                time.sleep(max(0, site.next_request - time.monotonic()))
                try:
                    response = self._get(url)
                finally:
                    site.next_request = time.monotonic() + delay
            if response.status not in web.REDIRECTS or "location" not in response.headers:
                return url, response
            url = urljoin(url, response.headers["location"])
        raise NotFetchedError("too many redirects")

    def _robots_for(self, url: str) -> RobotFileParser:
        address = urljoin(url, "/robots.txt")
        with self._sites.setdefault(address, _Site()).turn:
            if address not in self._robots:
                _, response = self._follow(address, obey_robots=False)
                text = page_record(
                    address, response.body, "text/plain", response.headers.get("content-encoding", ""), Record()
                )
                # RFC 9309: a missing file allows everything, and a server error nothing.
                rules = (text.text or "") if text and response.status == 200 else ""
                self._robots[address] = parser = RobotFileParser()
                parser.parse(("User-agent: *\nDisallow: /" if response.status >= 500 else rules).splitlines())
            return self._robots[address]

    def _get(self, url: str) -> _Response:
        with web.get(url, _HEADERS, _TIMEOUT, None if self._allow_private else _refuse_private) as response:
            body, deadline = bytearray(), time.monotonic() + _TIMEOUT
            while len(body) < MAX_PAGE_BYTES and time.monotonic() < deadline and (piece := response.read1(1 << 16)):
                body += piece
            return _Response(response.status, response.headers, bytes(body[:MAX_PAGE_BYTES]))


def _refuse_private(address: str, port: int) -> None:
    """A listed name may point anywhere, so it must not lead into the user's own network unasked."""
    if not ipaddress.ip_address(address).is_global:
        raise NotFetchedError("a private address (see --allow-private)")
