"""A stream that can drop its origin's response, and ask the origin again."""

from typing import Any, cast

from mitmproxy.proxy import events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import HttpLayer, SendHttp, _events
from mitmproxy.proxy.layers.http._events import (
    RequestData,
    RequestEndOfMessage,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    ResponseTrailers,
)

from proxy_addon.filtering.commands import PARTIAL_REQUEST_HEADERS
from proxy_addon.mitm.patches.backpressure import PacedStream

# mitmproxy 11 uses status codes where 12 has an enumeration.
_CANCEL: Any = _events.ErrorCode.CANCEL if hasattr(_events, "ErrorCode") else 499
_FROM_ORIGIN = (ResponseHeaders, ResponseData, ResponseTrailers, ResponseEndOfMessage, ResponseProtocolError)


class OriginStream(PacedStream):
    def __init__(self, context: Context, stream_id: int) -> None:
        super().__init__(context, stream_id)
        self._origin_is_sending = False
        self._origin_is_dropped = False
        self.met_stale_connection = False
        """For `origin_pool`."""

    def accept_event(self, event: events.Event) -> bool:
        """False for what is left of a response that was dropped."""
        if isinstance(event, _FROM_ORIGIN):
            if event.stream_id != self.origin_stream_id or self._origin_is_dropped:
                return False
            event.stream_id = self.stream_id
            has_body = isinstance(event, ResponseHeaders) and not event.end_stream
            self._origin_is_sending = has_body or isinstance(event, ResponseData | ResponseTrailers)
        return True

    def drop_origin(self) -> CommandGenerator[None]:
        yield from self.resume_senders()
        self._origin_is_dropped = True
        if self._origin_is_sending:
            self._origin_is_sending = False
            yield SendHttp(RequestProtocolError(self.origin_stream_id, "not wanted", _CANCEL), self.context.server)

    def refetch_whole(self) -> CommandGenerator[None]:
        yield from self.drop_origin()
        # Under an id of its own, the second response cannot be mixed up with what is left of the first.
        self.origin_stream_id, self._origin_is_dropped = -self.stream_id, False
        self._streams()[self.origin_stream_id] = self
        self.flow.response = None
        self.server_state = self.state_wait_for_response_headers
        for name in PARTIAL_REQUEST_HEADERS:
            self.flow.request.headers.pop(name, None)
        yield from self.resend()

    @property
    def is_cancelled(self) -> bool:
        """Whether the client has given up while this stream waits."""
        return any(isinstance(event, RequestProtocolError) for event in self._paused_event_queue)

    @property
    def can_resend(self) -> bool:
        """An upload that was streamed has not been kept."""
        return self.flow.request.raw_content is not None and self.client_state == self.state_done

    def resend(self) -> CommandGenerator[None]:
        yield from self.resume_senders()
        if (yield from self.make_server_connection()):
            stream_id, origin, body = self.origin_stream_id, self.context.server, self.flow.request.raw_content
            self._origin_is_sending = True
            yield SendHttp(RequestHeaders(stream_id, self.flow.request, not body), origin)
            if body:
                yield SendHttp(RequestData(stream_id, body), origin)
            yield SendHttp(RequestEndOfMessage(stream_id), origin)

    def forget_refetch(self) -> None:
        if self.origin_stream_id != self.stream_id:
            self._streams().pop(self.origin_stream_id, None)

    def handle_protocol_error(self, event: RequestProtocolError | ResponseProtocolError) -> CommandGenerator[None]:
        if isinstance(event, RequestProtocolError) and self.origin_stream_id != self.stream_id:
            # mitmproxy would tell the origin under the client's id, which the second request does not have.
            yield from self.drop_origin()
            self.client_state = self.state_consume_request_body
        yield from super().handle_protocol_error(event)

    def _streams(self) -> dict[int, Any]:
        """The table by which the HTTP layer routes events."""
        return cast(HttpLayer, self.context.layers[self.context.layers.index(self) - 1]).streams
