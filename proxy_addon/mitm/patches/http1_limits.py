"""The HTTP/1 client's side: requests that mitmproxy would hang on or buffer without limit, and framing responses."""

import re
from typing import Any

import h11
from h11._readers import ChunkedReader
from mitmproxy import http
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent
from mitmproxy.proxy.layers.http._events import ResponseData, ResponseEndOfMessage, ResponseHeaders, ResponseTrailers
from mitmproxy.proxy.layers.http._http1 import Http1Server

from proxy_addon.mitm.patches.own_errors import make_error_response
from proxy_addon.mitm.patches.transport import transport_of
from proxy_addon.net.response_head import MAX_HEAD_BYTES

# What has come of a request could still become one: a method, then a line that ends in a version.
_COULD_BE_HTTP = re.compile(rb"\s*(?:[-!#$%&'*+.^_`|~\w]*\Z|[-!#$%&'*+.^_`|~\w]+ (?:[^\n]*\Z|[^\n]* HTTP/))")
_SNIFFED_BYTES = 1024


class _ChunksWithoutTrailers(ChunkedReader):
    def __call__(self, buffer: Any) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buffer)
        if event is None and len(buffer) > MAX_HEAD_BYTES:
            raise h11.RemoteProtocolError("a chunk header is too long")
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


class Http1Browser(Http1Server):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        transport_of(self.conn).unparsed = self.buf
        self._left: int | None = None

    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        if isinstance(event, ResponseHeaders) and self.request:
            self._left = _frame(self.request, event.response)
        elif isinstance(event, ResponseData) and self._left is not None:
            # An HTTP/2 origin's length may be wrong, and what is past it would pass for the next response.
            event.data, self._left = event.data[: max(0, self._left)], self._left - len(event.data)
        elif isinstance(event, ResponseEndOfMessage) and self._left:
            yield from self._hang_up()
        if not isinstance(event, ResponseTrailers):
            yield from super().send(event)

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        yield from super().read_headers(event)
        if self.state == self.read_headers and self.buf and not _COULD_BE_HTTP.match(self.buf._data[:_SNIFFED_BYTES]):
            yield commands.SendData(self.conn, make_error_response(400))
            yield from self._hang_up()
        yield from self._refuse_long_head()

    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(self.body_reader) is ChunkedReader:
            self.body_reader = _ChunksWithoutTrailers()
        return super().read_body(event)

    def wait(self, event: events.Event) -> CommandGenerator[None]:
        yield from super().wait(event)
        yield from self._refuse_long_head()

    def _refuse_long_head(self) -> CommandGenerator[None]:
        if self.state in (self.read_headers, self.wait) and len(self.buf) > MAX_HEAD_BYTES:
            yield from self._hang_up()

    def _hang_up(self) -> CommandGenerator[None]:
        self.buf.maybe_extract_at_most(len(self.buf))
        yield commands.CloseConnection(self.conn)


def _frame(request: http.Request, response: http.Response) -> int | None:
    """Give the body's length. One of unknown length is chunked, so that the client can tell its end from a cut."""
    status, headers = response.status_code, response.headers
    if request.data.method in (b"HEAD", b"CONNECT") or status < 200 or status in (204, 304):
        return None
    if "content-length" in headers:
        return int(headers["content-length"])
    if request.data.http_version == b"HTTP/1.1":
        headers["Transfer-Encoding"] = "chunked"
    else:
        headers["Connection"] = "close"
    return None
