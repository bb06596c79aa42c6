"""Fetching pages politely: robots.txt is obeyed, each site gets one request at a time, and everything is bounded."""

import http.client
import ipaddress
import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from urllib.parse import urljoin
from urllib.robotparser import RobotFileParser

from model.corpus import Record
from model.sites import site_of
from model.support import http_client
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
    lock: threading.Lock = field(default_factory=threading.Lock)
    next_request: float = 0.0

    @contextmanager
    def turn(self, delay: float) -> Iterator[None]:
        """Wait until the site may be asked. The next request comes `delay` seconds after this one has ended."""
        with self.lock:
            time.sleep(max(0, self.next_request - time.monotonic()))
            try:
                yield
            finally:
                self.next_request = time.monotonic() + delay


@dataclass(frozen=True)
class _Response:
    url: str
    """Where the redirects ended."""
    status: int
    content_type: str
    coding: str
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
        response = self._get(url if "://" in url else f"http://{url}", obey_robots=True)
        if response.status != 200:
            raise NotFetchedError(f"status {response.status}")
        # A dead domain often leads to a page that offers it for sale, which is no example of what it was.
        if site_of(response.url) != site_of(url):
            raise NotFetchedError("moved to another site")
        if page := page_record(url, response.body, response.content_type, response.coding, record):
            return page
        raise NotFetchedError("not a page")

    def _get(self, url: str, *, obey_robots: bool) -> _Response:
        with ExitStack() as turn:

            def wait_for_site(hop: http_client.Hop) -> None:
                turn.close()  # Let go of the previous hop's site.
                delay = self._crawl_delay(hop.url) if obey_robots else self._delay
                turn.enter_context(self._sites.setdefault(site_of(hop.url) or "", _Site()).turn(delay))

            try:
                with http_client.get(
                    url,
                    _HEADERS,
                    tls=http_client.browser_tls(),
                    timeout=_TIMEOUT,
                    max_redirects=_MAX_REDIRECTS,
                    guard=None if self._allow_private else _refuse_private,
                    before_request=wait_for_site,
                ) as response:
                    return _read(response)
            except http_client.FetchError as error:
                raise NotFetchedError(error.kind) from error

    def _crawl_delay(self, url: str) -> float:
        """The seconds to leave after this request, if robots.txt allows it at all."""
        robots = self._robots_at(urljoin(url, "/robots.txt"))
        if not robots.can_fetch(AGENT, url):
            raise NotFetchedError("refused by robots.txt")
        return max(self._delay, min(float(robots.crawl_delay(AGENT) or 0), _MAX_CRAWL_DELAY))

    def _robots_at(self, url: str) -> RobotFileParser:
        with self._sites.setdefault(url, _Site()).lock:
            if url not in self._robots:
                response = self._get(url, obey_robots=False)
                text = page_record(url, response.body, "text/plain", response.coding, Record())
                # RFC 9309: a missing file allows everything, and a server error nothing.
                rules = (text.text or "") if text and response.status == 200 else ""
                self._robots[url] = parser = RobotFileParser()
                parser.parse(("User-agent: *\nDisallow: /" if response.status >= 500 else rules).splitlines())
            return self._robots[url]


def _read(response: http.client.HTTPResponse) -> _Response:
    body, headers = bytearray(), response.headers
    for piece in http_client.read_body(response, _TIMEOUT):
        body += piece
        if len(body) >= MAX_PAGE_BYTES:
            break
    content_type, coding = headers.get("content-type", "text/html"), headers.get("content-encoding", "")
    return _Response(response.url, response.status, content_type, coding, bytes(body[:MAX_PAGE_BYTES]))


def _refuse_private(address: str, port: int) -> None:
    """A listed name may point anywhere, so it must not lead into the user's own network unasked."""
    if not ipaddress.ip_address(address).is_global:
        raise NotFetchedError("a private address (see --allow-private)")
