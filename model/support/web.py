"""One GET, for the commands and the console. The proxy's own requests do not come this way."""

import http.client
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from urllib.parse import quote, urlsplit

import certifi

REDIRECTS = frozenset({301, 302, 303, 307, 308})
Guard = Callable[[str, int], None]
"""Is shown each address and port that a name leads to before any is dialled, and raises to refuse them."""


@contextmanager
def get(
    url: str, headers: dict[str, str], timeout: float, guard: Guard | None = None, roots: str | None = None
) -> Iterator[http.client.HTTPResponse]:
    """Redirects are not followed. `roots` replaces the public ones."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("not an http:// or https:// address")
    usual_port = 443 if parts.scheme == "https" else 80
    with closing(http.client.HTTPConnection(parts.hostname, parts.port or usual_port)) as connection:
        connection.default_port = usual_port
        connection.sock = _connect(parts.hostname, connection.port, timeout, guard)
        if parts.scheme == "https":
            connection.sock = _tls(roots).wrap_socket(connection.sock, server_hostname=parts.hostname)
        connection.request("GET", quote(target_of(url), safe="%/:=&?~+!$,;'@()*[]"), headers=headers)
        yield connection.getresponse()


def target_of(url: str) -> str:
    parts = urlsplit(url)
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def _connect(host: str, port: int, timeout: float, guard: Guard | None) -> socket.socket:
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if guard:
        for address in addresses:
            guard(address, port)
    for address in addresses[:-1][:2]:
        try:
            return socket.create_connection((address, port), timeout)
        except OSError:
            continue
    return socket.create_connection((addresses[-1], port), timeout)


@lru_cache(maxsize=2)
def _tls(roots: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=roots) if roots else ssl.create_default_context(cafile=certifi.where())
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The proxy accepts what browsers do.
    return context
