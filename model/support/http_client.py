"""Fetching an address, for the commands and the console. The proxy's own requests do not come this way."""

import socket
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

import certifi
import httpx

Guard = Callable[[str, int], None]
"""Is shown each address and port that a name resolves to before any is dialled, and raises to refuse them."""

RESOLVE_AS = "lexgate_resolve_as"
"""A request's extension: a name to look up in place of its host."""


class FetchError(Exception):
    def __init__(self, kind: str, detail: object) -> None:
        super().__init__(str(detail) or kind)
        self.kind = kind
        """A few words, the same for every failure of its sort."""


class CertificateError(FetchError):
    pass


class TooManyRedirectsError(FetchError):
    pass


@contextmanager
def get(
    url: str,
    headers: dict[str, str],
    *,
    tls: ssl.SSLContext,
    timeout: float,
    max_redirects: int,
    guard: Guard | None = None,
    before_request: Callable[[httpx.Request], None] = lambda request: None,
) -> Iterator[httpx.Response]:
    """Follow redirects, and give the last response with its body unread. `before_request` sees every hop.

    The environment's proxy is not used, as it may well be Lexgate.
    """
    try:
        with (
            httpx.Client(
                transport=_GuardedTransport(tls, guard),
                headers={"Accept-Encoding": "identity"} | headers,
                timeout=timeout,
                follow_redirects=True,
                max_redirects=max_redirects,
                event_hooks={"request": [_require_web_address, before_request]},
                trust_env=False,
            ) as client,
            client.stream("GET", url) as response,
        ):
            yield response
    except httpx.TooManyRedirects as error:
        raise TooManyRedirectsError("too many redirects", f"more than {max_redirects} redirects") from error
    except (httpx.InvalidURL, UnicodeError) as error:
        raise FetchError("not a web address", error) from error
    except (httpx.HTTPError, socket.gaierror) as error:
        if reason := str(error).partition("certificate verify failed: ")[2]:
            raise CertificateError("bad certificate", reason.partition(" (_ssl")[0].rstrip(".")) from error
        raise FetchError("no answer", error) from error


def port_of(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def raw_body(response: httpx.Response, seconds: float) -> Iterator[bytes]:
    """As much of the body as comes in time, still compressed: httpx would inflate it without a limit."""
    deadline = time.monotonic() + seconds
    for piece in response.iter_raw():
        yield piece
        if time.monotonic() > deadline:
            return


@lru_cache(maxsize=2)
def browser_tls(roots: str | None = None) -> ssl.SSLContext:
    """Trusts what the proxy does: the public roots, or else the PEM in `roots`."""
    context = ssl.create_default_context(cadata=roots) if roots else ssl.create_default_context(cafile=certifi.where())
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _require_web_address(request: httpx.Request) -> None:
    if request.url.scheme not in ("http", "https") or not request.url.raw_host:
        raise FetchError("not a web address", "not an http:// or https:// address")
    if not 0 <= (request.url.port or 0) <= 65535:  # The resolver would wrap it round to a port that no guard has seen.
        raise FetchError("not a web address", "the port is out of range")


def _location_of(response: httpx.Response) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in response.headers.raw if name.lower() == b"location"][:1]


class _GuardedTransport(httpx.HTTPTransport):
    """Connects to the very addresses that the guard has seen. A second look-up could give others."""

    def __init__(self, tls: ssl.SSLContext, guard: Guard | None) -> None:
        # A pooled connection is known by its address, and its certificate was checked for one name only.
        super().__init__(verify=tls, limits=httpx.Limits(max_keepalive_connections=0))
        self._guard = guard

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = self._send(request)
        if not response.has_redirect_location:
            return response
        response.close()  # httpx would read a redirect's body to its end, however long.
        return httpx.Response(response.status_code, headers=_location_of(response))

    def _send(self, request: httpx.Request) -> httpx.Response:
        host, port = request.url.raw_host.decode(), port_of(request.url)
        found = socket.getaddrinfo(request.extensions.get(RESOLVE_AS) or host, port, type=socket.SOCK_STREAM)
        addresses = [str(entry[4][0]) for entry in found]
        if self._guard:
            for address in addresses:
                self._guard(address, port)

        def send_to(address: str) -> httpx.Response:
            url, extensions = request.url.copy_with(host=address), request.extensions | {"sni_hostname": host}
            pinned = httpx.Request("GET", url, headers=request.headers, extensions=extensions)
            return super(_GuardedTransport, self).handle_request(pinned)

        for address in addresses[:-1][:2]:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return send_to(address)
        return send_to(addresses[-1])
