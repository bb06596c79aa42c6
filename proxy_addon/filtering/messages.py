"""What a front end tells the filter about a request and about a response."""

from dataclasses import dataclass
from typing import Literal

from proxy_addon.filtering.headers import Headers


@dataclass(frozen=True, slots=True)
class RequestInfo:
    """A request's head. The client chooses every name in it, and they need not agree."""

    method: str
    url: str
    scheme: str
    host: str
    """The site that it asks for: from its target or its tunnel, or in transparent mode from its Host header."""
    port: int
    path: str
    """With its query."""
    headers: Headers
    authority: str = ""
    """HTTP/2's form of the Host header."""
    sni: str = ""
    is_direct: bool = False
    """The client spoke to the proxy's own port as to a web server."""
    is_transparent: bool = False
    """A firewall redirected the connection, and the client does not know of the proxy."""
    original_destination: str = ""
    """Transparent mode: the address that the client dialled."""
    host_addresses: frozenset[str] = frozenset()
    """What `host` resolves to, where `request.needs_host_addresses` asks for that."""

    @property
    def names(self) -> set[str]:
        """Every name that it gives the site, as written."""
        return {self.host, self.authority, self.sni, *self.headers.get("host").split(",")} - {""}

    @property
    def kind(self) -> Literal["visit", "embed"]:
        """A visit is a page that somebody opened, and an embed is something that a page loaded by itself."""
        if destination := self.headers.get("sec-fetch-dest"):
            is_prefetch = "prefetch" in self.headers.get("sec-purpose")
            return "visit" if destination == "document" and not is_prefetch else "embed"
        return "visit" if "text/html" in self.headers.get("accept") or not self.headers.get("referer") else "embed"

    @property
    def opens_a_page(self) -> bool:
        """Narrower than a visit: it leaves out what programs fetch, and a page that reloads itself."""
        headers = self.headers
        is_page = self.kind == "visit" if "sec-fetch-dest" in headers else "text/html" in headers.get("accept")
        is_reload = headers.get("referer") == self.url or "max-age=0" in headers.get("cache-control")
        return is_page and not (is_reload and self.method == "GET" and "sec-fetch-user" not in headers)


@dataclass(frozen=True, slots=True)
class ResponseInfo:
    """The head of an origin's response."""

    status: int
    headers: Headers
    server: str | None = None
    """The origin's IP address, if known."""
