"""HTTP/1 that mitmproxy would hang on or buffer without limit: interim responses, trailers and endless headers."""

import re
from typing import Any

import h11
from h11._readers import ChunkedReader
from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent
from mitmproxy.proxy.layers.http._events import RequestTrailers, ResponseTrailers
from mitmproxy.proxy.layers.http._http1 import Http1Client, Http1Connection, Http1Server

from proxy_addon.mitm.patches.transport import transport_of

# Chromium's limit for a response's headers.
MAX_HEADER_BYTES = 256 << 10
_INTERIM = re.compile(rb"HTTP/1\.[01] 1(?!01)[0-9][0-9]\s")


class _ChunksWithoutTrailers(ChunkedReader):
    def __call__(self, buffer: Any) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buffer)
        if event is None and len(buffer) > MAX_HEADER_BYTES:
            raise h11.RemoteProtocolError("a chunk header is too long")
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


class _Tolerant(Http1Connection):
    def __init__(self, context: Context, conn: Connection) -> None:
        super().__init__(context, conn)
        transport_of(conn).unparsed = self.buf

    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(self.body_reader) is ChunkedReader:
            self.body_reader = _ChunksWithoutTrailers()
        return super().read_body(event)

    def wait(self, event: events.Event) -> CommandGenerator[None]:
        yield from super().wait(event)
        yield from self._refuse_long_head()

    def _refuse_long_head(self) -> CommandGenerator[None]:
        if self.state in (self.read_headers, self.wait) and len(self.buf) > MAX_HEADER_BYTES:
            self.buf.maybe_extract_at_most(len(self.buf))
            yield commands.CloseConnection(self.conn)


class Http1Origin(Http1Client, _Tolerant):
    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        if not isinstance(event, RequestTrailers):
            yield from super().send(event)

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while _INTERIM.match(self.buf._data) and self.buf.maybe_extract_lines():
            pass
        yield from super().read_headers(event)
        yield from self._refuse_long_head()


class Http1Browser(Http1Server, _Tolerant):
    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        if not isinstance(event, ResponseTrailers):
            yield from super().send(event)

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        yield from super().read_headers(event)
        yield from self._refuse_long_head()
