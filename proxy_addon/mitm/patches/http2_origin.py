"""The HTTP/2 origin's side: a graceful GOAWAY, refused streams, and heads that only a browser accepts."""

import copy
import time
from dataclasses import dataclass
from typing import Any, cast

import h2.events
from h2.errors import ErrorCodes
from hyperframe.frame import GoAwayFrame
from mitmproxy import http
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent, ReceiveHttp
from mitmproxy.proxy.layers.http._events import (
    RequestEndOfMessage,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseTrailers,
)
from mitmproxy.proxy.layers.http._http2 import Http2Client

from proxy_addon.filtering.failures import Failure
from proxy_addon.mitm.patches.http2_flow_control import FlowControlled, ResetStream
from proxy_addon.mitm.patches.origin_errors import OriginError, error_at_close
from proxy_addon.net.response_head import MAX_HEAD_BYTES, InvalidResponseError, parse_http2_fields, parse_http2_head


@dataclass
class _GoAway(h2.events.Event):
    last_stream_id: int
    code: int


@dataclass
class _Exchange:
    client_id: int
    origin_id: int
    has_body: bool
    is_sent: bool = False
    has_head: bool = False
    is_answered: bool = False


class Http2Origin(Http2Client, FlowControlled):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.take_over()
        self._by_client_id: dict[int, _Exchange] = {}
        self._by_origin_id: dict[int, _Exchange] = {}
        self._queued: dict[int, list[HttpEvent]] = {}
        """Requests beyond the origin's limit on streams."""
        peer: Any = self.h2_conn
        peer.config = copy.copy(peer.config)
        peer.config.validate_inbound_headers = False  # A fault in one head would end every stream.
        peer.decoder.max_header_list_size = peer.local_settings.max_header_list_size = MAX_HEAD_BYTES
        peer.local_settings.acknowledge()
        peer._frame_dispatch_table[GoAwayFrame] = self._receive_goaway

    def is_backed_up(self, stream_id: int, backlog: int) -> bool:
        exchange = self._by_client_id.get(stream_id)
        return super().is_backed_up(exchange.origin_id, backlog) if exchange else stream_id in self._queued

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if not isinstance(event, HttpEvent):
            yield from self._handle_event2(event)
        elif isinstance(event, RequestHeaders):
            self._queued[event.stream_id] = [event]
        elif event.stream_id not in self._queued:
            yield from self._send(event)
        elif isinstance(event, RequestProtocolError):
            del self._queued[event.stream_id]
        else:
            self._queued[event.stream_id].append(event)
        yield from self._open_queued()
        if self.transport.is_retired and not self._by_origin_id and self.conn.connected:
            yield from self.close_connection("")

    def _open_queued(self) -> CommandGenerator[None]:
        peer = self.h2_conn
        limit = self.provisional_max_concurrency or peer.remote_settings.max_concurrent_streams
        while self._queued and peer.open_outbound_streams < limit and not self.transport.is_retired:
            client_id = next(iter(self._queued))
            head, *rest = self._queued.pop(client_id)
            assert isinstance(head, RequestHeaders)
            exchange = _Exchange(client_id, peer.get_next_available_stream_id(), head.request.data.method != b"HEAD")
            self._by_client_id[client_id] = self._by_origin_id[exchange.origin_id] = exchange
            yield from self._send(head)
            # Browsers ignore a wrong length, and h2 would end every stream for it.
            vars(peer.streams[exchange.origin_id])["_initialize_content_length"] = lambda _: None
            for event in rest:
                yield from self._send(event)
            self.transport.notify()

    def _send(self, event: HttpEvent) -> CommandGenerator[None]:
        if exchange := self._by_client_id.get(event.stream_id):
            event.stream_id = exchange.origin_id
            exchange.is_sent |= isinstance(event, RequestEndOfMessage)
            yield from self._handle_event2(event)
            if isinstance(event, RequestProtocolError) or (exchange.is_sent and exchange.is_answered):
                self._forget(exchange)

    def _receive_goaway(self, frame: GoAwayFrame) -> tuple[list[Any], list[h2.events.Event]]:
        """h2 would refuse every later frame, though the streams up to the last may still finish."""
        self.transport.is_retired = True
        return [], [_GoAway(frame.last_stream_id, frame.error_code)]

    def handle_h2_event(self, event: Any) -> CommandGenerator[bool]:
        exchange = self._by_origin_id.get(getattr(event, "stream_id", 0))
        if isinstance(event, _GoAway):
            yield from self._on_goaway(event.last_stream_id, event.code)
        elif isinstance(event, h2.events.DataReceived):
            if exchange and exchange.has_body and event.data:
                yield ReceiveHttp(ResponseData(exchange.client_id, event.data))
            self.h2_conn.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
        elif exchange:
            try:
                yield from self._on_stream_event(exchange, event)
            except InvalidResponseError as error:
                yield from self._handle_event2(ResetStream(exchange.origin_id, ErrorCodes.PROTOCOL_ERROR))
                yield from self._fail(exchange, Failure.INVALID, f"Invalid response: {error}")
        elif isinstance(event, Exception | h2.events.RemoteSettingsChanged):
            return (yield from super().handle_h2_event(cast(Any, event)))
        return False

    def _on_stream_event(self, exchange: _Exchange, event: Any) -> CommandGenerator[None]:
        if isinstance(event, h2.events.ResponseReceived):
            head, has_ended = parse_http2_head(event.headers), bool(event.stream_ended)
            exchange.has_head, exchange.has_body = True, exchange.has_body and head.status not in (204, 304)
            headers = http.Headers(head.fields)
            if exchange.has_body and has_ended != (head.length == 0):
                headers.pop("content-length", None)  # It would have a page pass for an empty one, or the reverse.
            response = http.Response(b"HTTP/2.0", head.status, b"", headers, None, None, time.time(), None)
            yield ReceiveHttp(ResponseHeaders(exchange.client_id, response, has_ended))
        elif isinstance(event, h2.events.TrailersReceived):
            yield ReceiveHttp(ResponseTrailers(exchange.client_id, http.Headers(parse_http2_fields(event.headers))))
        elif isinstance(event, h2.events.StreamEnded) or (exchange.has_head and _is_polite_reset(event)):
            had_ended, exchange.is_answered = exchange.is_answered, True
            if exchange.is_sent or isinstance(event, h2.events.StreamReset):
                self._forget(exchange)
            if not had_ended:
                yield ReceiveHttp(ResponseEndOfMessage(exchange.client_id))
        elif isinstance(event, h2.events.StreamReset):
            code = event.error_code
            failure = Failure.REFUSED_STREAM if code == ErrorCodes.REFUSED_STREAM else Failure.HUNG_UP
            is_advice = code in (ErrorCodes.REFUSED_STREAM, ErrorCodes.HTTP_1_1_REQUIRED)
            message = f"The site reset the stream ({getattr(code, 'name', code)})"
            yield from self._fail(exchange, failure, message, code if is_advice else None)

    def _on_goaway(self, last_stream_id: int, code: int) -> CommandGenerator[None]:
        failure = Failure.GOING_AWAY if last_stream_id else Failure.REFUSED_STREAM
        if code == ErrorCodes.HTTP_1_1_REQUIRED:
            failure, last_stream_id = Failure.HUNG_UP, 0
        else:
            code = ErrorCodes.REFUSED_STREAM
        for exchange in [one for one in self._by_origin_id.values() if one.origin_id > last_stream_id]:
            self.h2_conn.stream_buffers.pop(exchange.origin_id, None)
            yield from self._fail(exchange, failure, "The site is closing its connections", code)
        yield from self._turn_away_queued(failure, code)

    def protocol_error(self, message: str, error_code: int = ErrorCodes.PROTOCOL_ERROR) -> CommandGenerator[None]:
        self.transport.is_retired = True
        for exchange in list(self._by_origin_id.values()):
            yield from self._fail(exchange, Failure.INVALID, message)
        yield from super().protocol_error(message, error_code)

    def close_connection(self, msg: str) -> CommandGenerator[None]:
        self.transport.is_retired = True
        vars(self)["_handle_event"] = self.done
        yield commands.CloseConnection(self.conn)
        for exchange in list(self._by_origin_id.values()):
            is_stale = exchange.origin_id > 1 and not exchange.has_head
            error = error_at_close(exchange.client_id, self.transport, is_stale=is_stale)
            yield from self._fail(exchange, error.failure, error.message)
        yield from self._turn_away_queued(Failure.REFUSED_STREAM, ErrorCodes.REFUSED_STREAM)

    def _turn_away_queued(self, failure: Failure, h2_code: int) -> CommandGenerator[None]:
        queued, self._queued = self._queued, {}
        for client_id in queued:
            yield ReceiveHttp(OriginError(client_id, failure, "The site takes no requests", h2_code))

    def _fail(
        self, exchange: _Exchange, failure: Failure, message: str, h2_code: int | None = None
    ) -> CommandGenerator[None]:
        """An origin that has answered in full may refuse the rest of an upload."""
        self._forget(exchange)
        if not exchange.is_answered:
            yield ReceiveHttp(OriginError(exchange.client_id, failure, message, h2_code))

    def _forget(self, exchange: _Exchange) -> None:
        if self._by_origin_id.pop(exchange.origin_id, None):
            del self._by_client_id[exchange.client_id]
            self.streams.pop(exchange.origin_id, None)
            if not self._by_origin_id:  # An idle connection must not keep its share of the budget.
                self.transport.expect_bulk(False)


def _is_polite_reset(event: Any) -> bool:
    """Some servers end a whole response so."""
    return isinstance(event, h2.events.StreamReset) and event.error_code == ErrorCodes.NO_ERROR
