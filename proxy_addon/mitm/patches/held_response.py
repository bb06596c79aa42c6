"""A stream that holds the start of a response, then replaces it with the block page or lets it flow."""

import time
from typing import Any, cast

from mitmproxy import http
from mitmproxy.proxy import events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import TCPLayer
from mitmproxy.proxy.layers.http import DropStream, HttpLayer, HTTPMode, SendHttp, _events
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
from mitmproxy.proxy.layers.http._hooks import HttpResponseHook

from proxy_addon.filtering.memory_budget import MemoryBudget
from proxy_addon.filtering.response import ResponseFilter
from proxy_addon.mitm.convert import to_response
from proxy_addon.mitm.patches import direct_hooks
from proxy_addon.mitm.patches.backpressure import PacedStream
from proxy_addon.mitm.patches.transport import EarlyWakeup, TakeTurnHook, transport_of
from proxy_addon.pages import render

# After this much work on one piece of a body, other connections get a turn.
_TIME_SLICE = 0.01
_MAX_PIECE_BYTES = 256 << 10
# mitmproxy 11 uses status codes where 12 has an enumeration.
_CANCEL: Any = _events.ErrorCode.CANCEL if hasattr(_events, "ErrorCode") else 499
_KILL: Any = _events.ErrorCode.KILL if hasattr(_events, "ErrorCode") else 444
_FROM_ORIGIN = (ResponseHeaders, ResponseData, ResponseTrailers, ResponseEndOfMessage, ResponseProtocolError)

_budget = MemoryBudget()


def attach(flow: http.HTTPFlow, exchange: ResponseFilter | None = None) -> ResponseFilter | None:
    """Give a flow its exchange, or look that up. It is not in `flow.metadata`, which mitmproxy saves to files."""
    if exchange:
        vars(flow)["lexgate_exchange"] = exchange
    return cast(ResponseFilter | None, vars(flow).get("lexgate_exchange"))


def names_no_site(flow: http.HTTPFlow) -> bool:
    """Whether a client spoke to a regular proxy as to a web server. mitmproxy then goes by the Host header."""
    return "lexgate_names_no_site" in vars(flow.request)


class _HeldBody:
    """Kept in pieces, so that each can be freed as soon as the client has taken it."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        # Joining keeps a body that comes byte by byte from costing forty times its size.
        if self.pieces and len(self.pieces[-1]) < max(4096, min(4 * len(data), _MAX_PIECE_BYTES)):
            self.pieces[-1] += data
        elif data:
            self.pieces.append(data)


class FilteredStream(PacedStream):
    """Carries out what the flow's `ResponseFilter` decides. A flow without one behaves as in stock mitmproxy."""

    def __init__(self, context: Context, stream_id: int) -> None:
        super().__init__(context, stream_id)
        self._exchange: ResponseFilter | None = None
        self._held: _HeldBody | None = None
        self._hold_timer: EarlyWakeup | None = None
        self._is_connecting = False
        self._origin_is_busy = False
        self._origin_is_dropped = False

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, _FROM_ORIGIN):
            if event.stream_id != self.origin_stream_id or self._origin_is_dropped:
                return
            event.stream_id = self.stream_id
            if self._exchange and isinstance(event, ResponseData):
                self._exchange.delivery.size += len(event.data)
            self._origin_is_busy = isinstance(event, ResponseHeaders | ResponseData | ResponseTrailers)
        if not isinstance(event, events.Wakeup):
            commands = super()._handle_event(event)
            yield from commands if direct_hooks.addon is None else self._with_direct_hooks(commands)
        elif event.command is self._hold_timer and self._exchange:
            self._hold_timer = None
            yield from self._decide(self._exchange, ended=False)
        elif (yield from self.on_poll(event)):
            yield from self._cut()

    def _with_direct_hooks(self, commands: CommandGenerator[None]) -> CommandGenerator[None]:
        reply = None
        while True:
            try:
                command = commands.send(reply)
            except StopIteration:
                return
            if type(command) not in direct_hooks.HOOKS or (type(command) is HttpResponseHook and self._must_pause()):
                reply = yield command
            else:
                reply = (yield rest) if (rest := direct_hooks.call(command)) else None

    def _must_pause(self) -> bool:
        """Before the end of a response, mitmproxy relies on the hook's pause to put its parsers in order.

        That matters only if the client has sent more already, or if the connection changes its protocol.
        """
        unparsed = transport_of(self.context.client).unparsed
        return bool(unparsed) or not self._exchange or self._exchange.delivery.origin_status == 101

    def shed(self) -> None:
        if self._hold_timer:
            self._hold_timer.wake_now()
        elif self._exchange and self._held is None:  # Otherwise the whole body is here, and is about to be judged.
            self._exchange.give_up("too many large pages are being read at once")

    def state_wait_for_request_headers(self, event: RequestHeaders) -> CommandGenerator[None]:
        if self.mode is HTTPMode.regular and not event.request.host:
            vars(event.request)["lexgate_names_no_site"] = True
        if event.request.data.method != b"CONNECT":
            transport_of(self.context.client).open_streams.add(self.stream_id)
        yield from super().state_wait_for_request_headers(event)

    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if not (self.flow.response and isinstance(event, RequestData)):  # A refused upload is not kept.
            yield from super().state_consume_request_body(event)

    def state_wait_for_response_headers(self, event: ResponseHeaders) -> CommandGenerator[None]:
        yield from super().state_wait_for_response_headers(event)
        exchange = self._exchange = attach(self.flow)
        if exchange is None or self.server_state != self.state_consume_response_body:
            return
        if exchange.reading or exchange.wants_whole or exchange.verdict.blocked:
            self._held = _HeldBody()
            self.server_state = self._state_hold
            if event.end_stream:
                return
            if not exchange.can_hold_more:
                yield from self._decide(exchange, ended=False)
            elif not self._has_whole_body(exchange):
                self._hold_timer = EarlyWakeup(exchange.hold_seconds)
                yield self._hold_timer

    def _has_whole_body(self, exchange: ResponseFilter) -> bool:
        """Whether the body came with its headers, as most do, and so needs no timer."""
        header, unparsed = exchange.delivery.header, transport_of(self.context.server).unparsed
        return bool(
            header and unparsed and header("content-length") == str(len(unparsed)) and not header("transfer-encoding")
        )

    def _state_hold(self, event: events.Event) -> CommandGenerator[None]:
        exchange, held = self._exchange, self._held
        assert exchange and held is not None and self.flow.response
        if isinstance(event, ResponseData):
            held.add(event.data)
            yield from self._read(exchange, event.data)
            if exchange.can_hold_more:
                _budget.charge(self, held.size, exchange.memory)
            else:
                yield from self._decide(exchange, ended=False)
        elif isinstance(event, ResponseTrailers):
            self.flow.response.trailers = event.trailers
        else:
            yield from self._decide(exchange, ended=True)

    def _read(self, exchange: ResponseFilter, data: bytes) -> CommandGenerator[None]:
        deadline = time.perf_counter() + _TIME_SLICE
        for _ in exchange.feed(data):
            if time.perf_counter() > deadline:
                _budget.charge(self, self._held.size if self._held else 0, exchange.memory)
                yield from self.pause_sender(True, is_upload=False)
                yield TakeTurnHook(self.flow.id)
                deadline = time.perf_counter() + _TIME_SLICE
        if self._held is not None:
            yield from self.pause_sender(False, is_upload=False)

    def _decide(self, exchange: ResponseFilter, *, ended: bool) -> CommandGenerator[None]:
        """Judge what is held, and send the block page, or the response so far."""
        assert self._held is not None and self.flow.response
        exchange.judge(ended=ended)
        held = self._held
        self._stop_holding()
        if exchange.wants_whole:
            yield from self._ask_again_without_range()
        elif exchange.verdict.blocked:
            yield from self._answer(exchange.block_page())
        elif ended and len(held.pieces) <= 1:
            self.flow.response.data.content = b"".join(held.pieces)
            yield from self.send_response()
            if (
                direct_hooks.addon
            ):  # Nobody else wants the body, and a stream's cycles would keep it until a collection.
                self.flow.response.data.content = b""
        else:
            exchange.released = True
            yield from self.start_response_stream()
            for piece in held.pieces:
                yield SendHttp(ResponseData(self.stream_id, piece), self.context.client)
            yield from self.send_response(already_streamed=True) if ended else self.pace(is_upload=False)
        _budget.watch(transport_of(self.context.client).unsent)

    def state_stream_response_body(self, event: events.Event) -> CommandGenerator[None]:
        exchange = self._exchange
        if exchange and exchange.reading:
            if isinstance(event, ResponseData):
                yield from self._read(exchange, event.data)
            exchange.judge(ended=not isinstance(event, ResponseData))
            _budget.charge(self, 0, exchange.memory)
        if exchange and exchange.verdict.blocked:
            yield from self._cut()
        elif isinstance(event, ResponseData):
            if event.data:  # An empty chunk would end a chunked body.
                yield SendHttp(event, self.context.client)
            yield from self.pace(is_upload=False)
        else:
            yield from self.resume_senders()
            yield from super().state_stream_response_body(event)

    def make_server_connection(self) -> CommandGenerator[bool]:
        self._is_connecting = True
        connected = yield from super().make_server_connection()
        self._is_connecting = False
        return connected

    def handle_protocol_error(self, event: RequestProtocolError | ResponseProtocolError) -> CommandGenerator[None]:
        exchange = attach(self.flow)
        if exchange and isinstance(event, ResponseProtocolError):
            self._origin_is_busy = False
            if self._held and self._held.size:  # A browser would show the part that came.
                exchange.judge(ended=True)
                yield from self._decide(exchange, ended=False)
                if exchange.verdict.blocked or exchange.wants_whole:
                    return
            elif self.server_state == self.state_stream_response_body:
                exchange.judge(ended=True)
            elif self._is_connecting:
                # mitmproxy remembers a failure for as long as the client's connection lasts.
                yield from self._answer(exchange.on_connect_error(event.message), close=True)
                return
        yield from self._wind_up()
        if isinstance(event, RequestProtocolError) and self.origin_stream_id != self.stream_id:
            yield from self._drop_origin()
            self.client_state = self.state_consume_request_body
        yield from super().handle_protocol_error(event)

    def flow_done(self) -> CommandGenerator[None]:
        yield from self._wind_up()
        if self.flow.websocket and attach(self.flow):
            # Messages are not read, and mitmproxy would keep every one, inflated, for the life of the connection.
            self.child_layer = TCPLayer(self.context, ignore=True)
            vars(self)["_handle_event"] = self.passthrough
            yield from self.child_layer.handle_event(events.Start())
            yield SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
        else:
            yield from super().flow_done()

    def _answer(self, reply: render.HttpResponse, *, close: bool = False) -> CommandGenerator[None]:
        """Send a page of our own in place of the origin's."""
        yield from self._drop_origin()
        is_uploading = self.client_state != self.state_done
        self.flow.response = to_response(reply, self.flow.request)
        if close or is_uploading:
            self.flow.response.headers["connection"] = "close"
        yield from self.send_response()
        if is_uploading:
            yield SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
            yield from self._cut()

    def _cut(self) -> CommandGenerator[None]:
        yield from self._drop_origin()
        yield from self._wind_up()
        yield SendHttp(ResponseProtocolError(self.stream_id, "cut by Lexgate", _KILL), self.context.client)
        self.client_state = self.server_state = self.state_errored
        self.flow.live = False
        if exchange := attach(self.flow):
            exchange.finish()
        yield DropStream(self.stream_id)

    def _ask_again_without_range(self) -> CommandGenerator[None]:
        yield from self._drop_origin()
        # Under a number of its own, the second response cannot be mixed up with what is left of the first.
        self.origin_stream_id, self._origin_is_dropped = -self.stream_id, False
        self._siblings()[self.origin_stream_id] = self
        self.flow.response = None
        self.server_state = self.state_wait_for_response_headers
        for name in ("range", "if-range"):
            self.flow.request.headers.pop(name, None)
        if (yield from self.make_server_connection()):
            self._origin_is_busy = True
            yield SendHttp(RequestHeaders(self.origin_stream_id, self.flow.request, True), self.context.server)
            yield SendHttp(RequestEndOfMessage(self.origin_stream_id), self.context.server)

    def _drop_origin(self) -> CommandGenerator[None]:
        yield from self.resume_senders()
        self._origin_is_dropped = True
        if self._origin_is_busy:
            self._origin_is_busy = False
            yield SendHttp(RequestProtocolError(self.origin_stream_id, "not wanted", _CANCEL), self.context.server)

    def _stop_holding(self) -> None:
        self._held = None
        _budget.discharge(self)
        if self._hold_timer:
            self._hold_timer.wake_now()
            self._hold_timer = None

    def _wind_up(self) -> CommandGenerator[None]:
        self._stop_holding()
        transport_of(self.context.client).open_streams.discard(self.stream_id)
        yield from self.resume_senders()
        if self.origin_stream_id != self.stream_id:
            self._siblings().pop(self.origin_stream_id, None)

    def _siblings(self) -> dict[int, Any]:
        return cast(HttpLayer, self.context.layers[self.context.layers.index(self) - 1]).streams
