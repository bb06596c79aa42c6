"""The stream that gives a response's events to its `ResponseFilter`, and carries out the commands."""

import asyncio
import time
from typing import Any, assert_never

from h2.errors import ErrorCodes
from mitmproxy.proxy import events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import TCPLayer
from mitmproxy.proxy.layers.http import DropStream, HTTPMode, SendHttp, _events
from mitmproxy.proxy.layers.http._events import (
    RequestData,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    ResponseTrailers,
)

from proxy_addon.filtering.commands import Abort, Command, Hold, NotModified, RefetchWhole, Release, Replace, Resend
from proxy_addon.filtering.failures import Failure
from proxy_addon.filtering.own_pages import OwnPage
from proxy_addon.filtering.response import ResponseFilter, State
from proxy_addon.mitm.patches.http2_flow_control import ResetStream
from proxy_addon.mitm.patches.origin_errors import OriginError, failure_of
from proxy_addon.mitm.patches.origin_stream import OriginStream
from proxy_addon.mitm.patches.silent_tunnel import ListeningTunnel
from proxy_addon.mitm.patches.suspend import SuspendHook
from proxy_addon.mitm.patches.transport import transport_of
from proxy_addon.mitm.patches.wakeups import EarlyWakeup
from proxy_addon.mitm.state import FlowState, client_state, flow_state, origin_form_requests

# After this much work on one piece of a body, other connections get a turn.
_TIME_SLICE_SECONDS = 0.01
# mitmproxy 11 uses status codes where 12 has an enumeration.
_KILL: Any = _events.ErrorCode.KILL if hasattr(_events, "ErrorCode") else 444


class FilteredStream(OriginStream):
    """A flow that is not forwarded has no filter, and behaves as in stock mitmproxy."""

    _state: FlowState
    _filter: ResponseFilter | None = None

    def __init__(self, context: Context, stream_id: int) -> None:
        super().__init__(context, stream_id)
        self.origin_has_answered = False
        self._hold_timer: EarlyWakeup | None = None
        self._is_under_pressure = False
        self._length = 0

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        try:
            yield from self._dispatch(event)
        except Exception as fault:  # mitmproxy would leave the client waiting, and drop other streams' events.
            if not self._filter:
                raise
            command = self._filter.on_fault(fault)
            # Part of the body may have been lost on the way, so the response cannot go on.
            yield from self._carry_out(command if isinstance(command, Replace) else Abort())

    def _dispatch(self, event: events.Event) -> CommandGenerator[None]:
        if not isinstance(event, events.Wakeup):
            if self.accept_event(event):
                yield from super()._handle_event(event)
        elif event.command is self._hold_timer and self._filter:
            self._hold_timer = None
            on_event = self._filter.on_memory_pressure if self._is_under_pressure else self._filter.on_timer
            yield from self._carry_out(on_event())
        elif (yield from self.on_wakeup(event)):
            yield from self._abort()

    def shed(self) -> None:
        """The budget calls this while another stream runs. A stream can send only while it handles its own event."""
        if self._hold_timer:
            self._is_under_pressure = True
            self._hold_timer.wake_now()
        elif self._filter and self._filter.state is State.STREAMING:
            self._filter.on_memory_pressure()  # If it aborts, it says so again at the next event.

    def state_wait_for_request_headers(self, event: RequestHeaders) -> CommandGenerator[None]:
        if self.mode is HTTPMode.regular and not event.request.host:
            origin_form_requests.add(event.request)
        if event.request.data.method != b"CONNECT":
            transport_of(self.context.client).open_streams.add(self.stream_id)
        yield from super().state_wait_for_request_headers(event)

    def handle_connect_finish(self) -> CommandGenerator[None]:
        if client_state(self.context.client).is_tunnel_exempt:
            self.child_layer = ListeningTunnel(self.context)
        yield from super().handle_connect_finish()  # type: ignore[no-untyped-call]

    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if not (self.flow.response and isinstance(event, RequestData)):  # A refused upload is not kept.
            yield from super().state_consume_request_body(event)

    def make_server_connection(self) -> CommandGenerator[bool]:
        if state := flow_state(self.flow):
            self._state, self._filter = state, state.response_filter
        elif not self.flow.is_replay:  # The hook failed even in its own handling of a fault.
            yield from self._abort()
            return False
        if is_connected := (yield from super().make_server_connection()):
            transport_of(self.context.server).expect_download(0)
        return is_connected

    def state_wait_for_response_headers(self, event: ResponseHeaders) -> CommandGenerator[None]:
        self.origin_has_answered = True
        yield from super().state_wait_for_response_headers(event)
        if self._filter and self.server_state == self.state_consume_response_body:
            command = self._state.head_command or self._filter.on_fault(RuntimeError("The hook did not see the head."))
            self._state.head_command = None
            if not (event.end_stream and isinstance(command, Hold | Release)):  # Otherwise its end follows at once.
                yield from self._carry_out(command)

    def start_response_stream(self) -> CommandGenerator[None]:
        assert self.flow.response
        self._length = int(self.flow.response.headers.get("content-length", 0))
        transport_of(self.context.client).flowing_streams.add(self.stream_id)
        return super().start_response_stream()

    def state_consume_response_body(self, event: events.Event) -> CommandGenerator[None]:
        return self._on_body(self._filter, event) if self._filter else super().state_consume_response_body(event)

    def state_stream_response_body(self, event: events.Event) -> CommandGenerator[None]:
        return self._on_body(self._filter, event) if self._filter else super().state_stream_response_body(event)

    def handle_protocol_error(self, event: RequestProtocolError | ResponseProtocolError) -> CommandGenerator[None]:
        if self._filter and isinstance(event, ResponseProtocolError):
            self._origin_is_sending = False
            failure, detail = failure_of(event)
            self.met_stale_connection = failure is Failure.STALE
            command = self._filter.on_failure(failure, detail, can_resend=self.can_resend)
            h2_code = event.h2_code if isinstance(event, OriginError) and self.flow.request.is_http2 else None
            is_for_client = h2_code == ErrorCodes.HTTP_1_1_REQUIRED or not self.can_resend
            if h2_code and is_for_client and isinstance(command, Replace):
                yield SendHttp(ResetStream(self.stream_id, h2_code), self.context.client)
                command = Abort()
            yield from self._carry_out(command)
            if isinstance(command, Release):
                yield from self._abort()
            return
        yield from self._wind_up()
        yield from super().handle_protocol_error(event)

    def flow_done(self) -> CommandGenerator[None]:
        yield from self._wind_up()
        if self.flow.websocket and self._filter:
            # Messages are not read, and mitmproxy would keep every one, inflated, for the life of the connection.
            transport_of(self.context.client).is_relay = True
            self.child_layer = TCPLayer(self.context, ignore=True)
            vars(self)["_handle_event"] = self.passthrough
            yield from self.child_layer.handle_event(events.Start())
            yield SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
        else:
            yield from super().flow_done()

    def _on_body(self, response_filter: ResponseFilter, event: events.Event) -> CommandGenerator[None]:
        assert self.flow.response
        if isinstance(event, ResponseTrailers):
            self.flow.response.trailers = event.trailers
        elif isinstance(event, ResponseData):
            self._state.bytes_received += len(event.data)
            deadline = time.perf_counter() + _TIME_SLICE_SECONDS
            for command in response_filter.on_data(event.data):
                if command:
                    self._charge(response_filter)
                    yield from self._carry_out(command)
                elif time.perf_counter() > deadline:
                    self._charge(response_filter)
                    yield from self.pause_sender(True, is_upload=False)
                    yield SuspendHook(_let_others_run())
                    deadline = time.perf_counter() + _TIME_SLICE_SECONDS
        else:
            yield from self._carry_out(response_filter.on_end())

    def _charge(self, response_filter: ResponseFilter) -> None:
        if response_filter.is_reading:
            self._state.services.budget.charge(self, *response_filter.memory)
        else:
            self._state.services.budget.discharge(self)

    def _carry_out(self, command: Command) -> CommandGenerator[None]:
        has_started = self.server_state == self.state_stream_response_body
        match command:
            case Hold(timer=seconds):
                yield from self.pause_sender(False, is_upload=False)
                if seconds is not None:
                    self._hold_timer = EarlyWakeup(seconds)
                    yield self._hold_timer
            case Release() if has_started:
                yield from self._send_body(command)
            case Release():
                yield from self._release_held(command)
            case Replace(page=page) if not has_started:
                yield from self._replace(page)
            case RefetchWhole() if not has_started:
                self._stop_holding()
                yield from self.refetch_whole()
            case Resend() if not has_started:
                yield from self.resend()
            case NotModified() if not has_started:
                yield from self._not_modified()
            # If another addon has started to stream the response, it is too late to replace it or ask again.
            case Abort() | Replace() | RefetchWhole() | Resend() | NotModified():
                yield from self._abort()
            case _:
                assert_never(command)

    def _release_held(self, release: Release) -> CommandGenerator[None]:
        assert self.flow.response
        self._stop_holding()
        response, has_body = self.flow.response, any(release.pieces)
        # The origin's length may be wrong, and is not checked over HTTP/2.
        if release.is_end and has_body:
            response.headers["content-length"] = str(sum(map(len, release.pieces)))
        if release.is_end and len(release.pieces) <= 1:
            response.data.content = b"".join(release.pieces)
            yield from self.resume_senders()
            yield from self.send_response()
        else:
            yield from self.start_response_stream()
            yield from self._send_body(release)
        transport_of(self.context.client).watch()

    def _not_modified(self) -> CommandGenerator[None]:
        assert self.flow.response
        self._stop_holding()
        yield from self.drop_origin()
        response = self.flow.response
        response.data.status_code, response.data.reason, response.data.content = 304, b"Not Modified", b""
        for name in ("content-length", "content-type", "content-encoding"):
            response.headers.pop(name, None)
        response.trailers = None
        yield from self.send_response()

    def _send_body(self, release: Release) -> CommandGenerator[None]:
        for piece in release.pieces:
            yield SendHttp(ResponseData(self.stream_id, piece), self.context.client)
        if release.is_end:
            yield from self.resume_senders()
            yield from self.send_response(already_streamed=True)
        else:
            yield from self.pace(is_upload=False)
            transport_of(self.context.server).expect_download(self._unhurried_bytes())

    def _unhurried_bytes(self) -> int:
        """What is still to come of a download or a film, unless its connection carries anything else."""
        assert self._filter
        client, origin = transport_of(self.context.client), transport_of(self.context.server)
        is_uploading = self.client_state != self.state_done or origin.unsent()
        if self._filter.is_reading or is_uploading or (origin.h2 and len(client.open_streams) > 1):
            return 0
        return self._length - self._state.bytes_received

    def _replace(self, page: OwnPage) -> CommandGenerator[None]:
        self._stop_holding()
        yield from self.drop_origin()
        is_uploading = self.client_state != self.state_done
        self._state.respond(self.flow, page)
        if self.flow.response and is_uploading:
            self.flow.response.headers["connection"] = "close"
        yield from self.send_response()
        if is_uploading:
            yield SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)
            yield from self._abort()

    def _abort(self) -> CommandGenerator[None]:
        yield from self.drop_origin()
        yield from self._wind_up()
        yield SendHttp(ResponseProtocolError(self.stream_id, "cut by Lexgate", _KILL), self.context.client)
        self.client_state = self.server_state = self.state_errored
        self.flow.live = False
        if state := flow_state(self.flow):
            state.finish(self.flow)
        yield DropStream(self.stream_id)

    def _stop_holding(self) -> None:
        if self._filter:
            self._state.services.budget.discharge(self)
        if self._hold_timer:
            self._hold_timer.wake_now()
            self._hold_timer, self._is_under_pressure = None, False

    def _wind_up(self) -> CommandGenerator[None]:
        self._stop_holding()
        self.forget_refetch()
        client = transport_of(self.context.client)
        client.open_streams.discard(self.stream_id)
        client.flowing_streams.discard(self.stream_id)
        yield from self.resume_senders()


async def _let_others_run() -> None:
    await asyncio.sleep(0.001)
