"""The few headers that Lexgate changes, each because it would let a page go unread."""

from mitmproxy import http

from model.text.codings import READABLE_CODINGS

_DROPPED_FROM_REQUESTS = frozenset(
    {b"available-dictionary", b"dictionary-id", b"proxy-authorization", b"proxy-connection"}
)
# Alt-Svc would move the browser to HTTP/3, around the proxy. A verdict header from an origin is forged.
_DROPPED_FROM_RESPONSES = frozenset({b"alt-svc", b"use-as-dictionary", b"x-lexgate-verdict"})


class HeaderView:
    """Looks headers up by lower-case name. mitmproxy's own look-up walks all of them each time."""

    def __init__(self, headers: http.Headers) -> None:
        self._values: dict[bytes, bytes] = {}
        for name, value in headers.fields:
            name = name.lower()
            self._values[name] = self._values[name] + b", " + value if name in self._values else value
        self.names = self._values.keys()

    def __call__(self, name: str) -> str:
        return self._values.get(name.encode(), b"").decode("latin-1")


def prepare_request(headers: http.Headers, view: HeaderView) -> None:
    for name in _DROPPED_FROM_REQUESTS.intersection(view.names):
        del headers[name]
    if accepted := view("accept-encoding"):
        offers = accepted.split(",")
        readable = [offer.strip() for offer in offers if offer.partition(";")[0].strip().lower() in READABLE_CODINGS]
        if len(readable) < len(offers):
            headers["accept-encoding"] = ", ".join(readable) or "identity"
    # Several ranges come back in a multipart body. No browser asks for them, and a server may always send the whole.
    if "," in view("range"):
        del headers["range"]
    if view("upgrade").lower() not in ("", "websocket"):
        for other in ("upgrade", "http2-settings", "connection"):
            headers.pop(other, None)


def prepare_response(headers: http.Headers, view: HeaderView) -> None:
    for name in _DROPPED_FROM_RESPONSES.intersection(view.names):
        del headers[name]
