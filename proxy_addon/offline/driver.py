"""Taking a file or an address through `filtering`, as the proxy would take a request."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import httpx

from model.support import http_client
from model.support.errors import UserError
from proxy_addon.filtering.commands import Command, Hold, RefetchWhole, Release
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import RequestInfo, ResponseInfo
from proxy_addon.filtering.request import Forward
from proxy_addon.filtering.response import ResponseFilter
from proxy_addon.filtering.rules import Rules
from proxy_addon.sinks.log import log_fault

Decide = Callable[[RequestInfo], Forward | Exchange]
"""Gives an `Exchange` where a request ends without being sent."""

_MAX_REDIRECTS = 10
_TIMEOUT = 30.0
_REQUEST_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Lexgate)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}


class _EndedEarly(Exception):
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange


def judge_response(response_filter: ResponseFilter, response: ResponseInfo, body: Iterator[bytes]) -> Command:
    """Feed a filter for as long as it reads, and give its last command."""
    command: Command | None = response_filter.on_headers(response)
    while response_filter.is_reading and (piece := next(body, b"")):
        *_, command = response_filter.on_data(piece)
    return response_filter.on_end() if command is None or isinstance(command, Hold | Release) else command


def fetch(
    rules: Rules, decide: Decide, url: str, roots: str | None = None, guard: http_client.Guard | None = None
) -> Exchange:
    """The exchange in which the redirects from `url` end. `roots` replaces the public ones."""
    try:
        exchange = _Fetch(rules, decide).run(url, roots, guard)
    except _EndedEarly as early:
        exchange = early.exchange
    except http_client.CertificateError as error:
        raise UserError(f"{url}: {error}. If you trust its CA, name it with --upstream-ca.") from error
    except http_client.TooManyRedirectsError as error:
        raise UserError(f"{url}: {error}. Give the address where they end.") from error
    except http_client.FetchError as error:
        raise UserError(f"{url}: cannot fetch it ({error}). Check the address and the connection.") from error
    log_fault(exchange)
    return exchange


class _Fetch:
    _filter: ResponseFilter

    def __init__(self, rules: Rules, decide: Decide) -> None:
        self._rules = rules
        self._decide = decide
        self._is_refetch = False

    def run(self, url: str, roots: str | None, guard: http_client.Guard | None) -> Exchange:
        with http_client.get(
            url,
            _REQUEST_HEADERS,
            tls=http_client.browser_tls(roots),
            timeout=_TIMEOUT,
            max_redirects=_MAX_REDIRECTS,
            guard=guard,
            before_request=self._before_request,
        ) as response:
            head = ResponseInfo(response.status_code, Headers(response.headers.raw))
            self._is_refetch = isinstance(judge_response(self._filter, head, _body_so_far(response)), RefetchWhole)
        return self.run(str(response.url), roots, guard) if self._is_refetch else self._filter.close()

    def _before_request(self, request: httpx.Request) -> None:
        url = request.url
        host, port = url.raw_host.decode(), http_client.port_of(url)
        headers = Headers(request.headers.raw)
        forward = self._decide(RequestInfo("GET", str(url), url.scheme, host, port, url.raw_path.decode(), headers))
        if isinstance(forward, Exchange):
            raise _EndedEarly(forward)
        if not self._is_refetch:  # A filter asks only once for the whole, so the same one must see the answer.
            self._filter = ResponseFilter(self._rules, forward)
        if self._filter.skip():
            raise _EndedEarly(self._filter.close())
        if forward.path:
            request.url = url.copy_with(raw_path=forward.path.encode())
        for name, value in forward.header_edits.items():
            request.headers.pop(name, None)
            request.headers.update({} if value is None else {name: value})
        request.extensions[http_client.RESOLVE_AS] = forward.resolve_as


def _body_so_far(response: httpx.Response) -> Iterator[bytes]:
    with suppress(httpx.HTTPError):  # As in the proxy, what came before a fault is judged.
        yield from http_client.raw_body(response, _TIMEOUT)
