"""What the proxy would do with a file or an address, worked out by the proxy's own code."""

import http.client
import mimetypes
import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urljoin, urlsplit

from model.sites import normal_host
from model.support import web
from model.support.errors import UserError, file_error
from model.text.codings import PIECE
from proxy_addon.filtering.policy import Destination, decide
from proxy_addon.filtering.response import HeaderLookup, RequestInfo, ResponseFilter
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.verdict import Reason, Verdict, allow
from proxy_addon.net.addresses import parse_address

_MAX_REDIRECTS = 10
_TIMEOUT = 30.0
_REQUEST_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Lexgate)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}
# Python's own table, not the system's, so that a file reads the same on every computer.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("application/xhtml+xml", ".xhtml")
_TYPES.add_type("application/json", ".jsonl")
_TYPES.encodings_map[".zst"] = "zstd"


@dataclass(frozen=True)
class SimulatedClient:
    """Who asks for a page, and when."""

    rules: Rules
    group: Group
    now: datetime
    by_content_alone: bool = False

    def exchange(self, host: str | None = None, path: str = "/") -> ResponseFilter:
        """A file has no host, so only its content counts."""
        exchange = ResponseFilter(
            self.rules, RequestInfo(parse_address("127.0.0.1"), "GET", "", lambda name: ""), lambda *_: None
        )
        exchange.released = True  # There is no second request to make.
        if not self.by_content_alone:
            destination = Destination(frozenset({normal_host(host)} if host else ()), path)
            exchange.on_ruling(decide(self.rules, self.group, destination, self.now))
        return exchange


def judge_file(asker: SimulatedClient, path: Path) -> Verdict:
    """Judge a file as a server would send it, with the type that its name implies."""
    media_type, coding = _TYPES.guess_type(f"file{''.join(path.suffixes[-2:]).lower()}")
    try:
        with path.open("rb") as file:
            return judge_stream(asker, file, {"content-type": media_type or "", "content-encoding": coding or ""})
    except OSError as error:
        raise file_error(path, error) from error


def judge_stream(asker: SimulatedClient, stream: BinaryIO, headers: dict[str, str]) -> Verdict:
    return _judge(asker.exchange(), 200, lambda name: headers.get(name, ""), iter(lambda: stream.read(PIECE), b""))


def fetch(asker: SimulatedClient, url: str, roots: str | None = None, guard: web.Guard | None = None) -> ResponseFilter:
    """Fetch an address if no rule decides first, following redirects. `roots` replaces the public ones."""
    asked = url
    try:
        for _ in range(_MAX_REDIRECTS):
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError("not an http:// or https:// address")
            exchange = asker.exchange(parts.hostname, web.target_of(url))
            is_passed = parts.scheme == "https" and asker.rules.no_inspect.find(normal_host(parts.hostname))
            if is_passed and not (exchange.verdict.blocked or asker.by_content_alone):
                exchange.verdict = allow(Reason.NO_INSPECT)
                return exchange
            if exchange.verdict.blocked or not exchange.reads_pages:
                if exchange.verdict.reason is Reason.NO_RESPONSE:
                    exchange.verdict = allow(Reason.NO_CATEGORY)
                return exchange
            with web.get(url, _REQUEST_HEADERS, _TIMEOUT, guard, roots) as response:
                if response.status not in web.REDIRECTS or not response.getheader("location"):
                    _judge_response(exchange, response)
                    return exchange
                url = urljoin(url, response.getheader("location"))
    except ssl.SSLCertVerificationError as error:
        raise UserError(f"{asked}: {error.verify_message}. If you trust its CA, name it with --upstream-ca.") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(f"{asked}: cannot fetch it ({error}). Check the address and the connection.") from error
    raise UserError(f"{asked}: more than {_MAX_REDIRECTS} redirects. Give the address where they end.")


def _judge_response(exchange: ResponseFilter, response: http.client.HTTPResponse) -> None:
    def pieces() -> Iterator[bytes]:
        deadline = time.monotonic() + _TIMEOUT
        try:
            while time.monotonic() < deadline and (piece := response.read1(PIECE)):
                yield piece
        except (OSError, http.client.HTTPException):
            return  # As in the proxy, what came before a fault is judged.

    _judge(exchange, response.status, lambda name: response.getheader(name, ""), pieces())


def _judge(exchange: ResponseFilter, status: int, header: HeaderLookup, pieces: Iterator[bytes]) -> Verdict:
    exchange.on_response(status, header)
    while exchange.reading and (piece := next(pieces, b"")):
        for _ in exchange.feed(piece):
            pass
        if not exchange.can_hold_more:
            exchange.judge(ended=False)
    exchange.judge(ended=True)
    return exchange.verdict
