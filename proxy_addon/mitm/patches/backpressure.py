"""Backpressure: a stream that pauses its sender while its receiver is behind.

It is needed where either side speaks HTTP/2. Between two HTTP/1 connections, `read_loop` simply waits.
"""

import time
from dataclasses import dataclass

from mitmproxy.connection import Connection
from mitmproxy.proxy import events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import HttpStream, SendHttp
from mitmproxy.proxy.layers.http._events import RequestData, RequestEndOfMessage, ResponseData

from proxy_addon.mitm.patches.http2_flow_control import Throttle
from proxy_addon.mitm.patches.transport import transport_of
from proxy_addon.mitm.patches.wakeups import EarlyWakeup

# mitmproxy's limit for an idle connection. A client's other streams would keep that from applying.
_MAX_STALL_SECONDS = 600.0


@dataclass
class _Stall:
    is_upload: bool
    since: float


class PacedStream(HttpStream):
    def __init__(self, context: Context, stream_id: int) -> None:
        super().__init__(context, stream_id)
        self.origin_stream_id = stream_id
        self._stalls: dict[EarlyWakeup, _Stall] = {}
        self._paused_senders: set[bool] = set()

    def pause_sender(self, paused: bool, *, is_upload: bool) -> CommandGenerator[None]:
        if paused == (is_upload in self._paused_senders):
            return
        if not (paused or is_upload) and any(isinstance(event, ResponseData) for event in self._paused_event_queue):
            return  # Queued data is handled first, and that will resume the sender.
        yield from self._set_paused(paused, is_upload=is_upload)

    def _set_paused(self, paused: bool, *, is_upload: bool) -> CommandGenerator[None]:
        self._paused_senders ^= {is_upload}
        sender, stream_id = self._end(is_client=is_upload)
        if sender.alpn == b"h2":
            yield SendHttp(Throttle(stream_id, paused), sender)
        else:
            transport_of(sender).set_paused(self, paused)

    def resume_senders(self) -> CommandGenerator[None]:
        """The connections outlive this stream, so none may be left paused."""
        for wakeup in self._stalls:
            wakeup.wake_now()
        self._stalls.clear()
        for is_upload in tuple(self._paused_senders):
            yield from self._set_paused(False, is_upload=is_upload)

    def pace(self, *, is_upload: bool) -> CommandGenerator[None]:
        """After forwarding data: pause its sender if the receiver has fallen behind."""
        receiver, stream_id = self._end(is_client=not is_upload)
        transport = transport_of(receiver)
        if any(stall.is_upload == is_upload for stall in self._stalls.values()):
            return
        is_multiplexed = b"h2" in (self.context.client.alpn, self.context.server.alpn)
        is_behind = is_multiplexed and transport.is_backed_up(stream_id)
        yield from self.pause_sender(is_behind, is_upload=is_upload)
        if is_multiplexed:
            transport.keep_watching()
        if is_behind:
            wakeup = EarlyWakeup(_MAX_STALL_SECONDS)
            self._stalls[wakeup] = _Stall(is_upload, time.monotonic())
            transport.wake_when_ready(wakeup, stream_id)
            yield wakeup

    def on_wakeup(self, event: events.Wakeup) -> CommandGenerator[bool]:
        """Look at a paused transfer again. Returns whether it has stalled for too long."""
        if not isinstance(event.command, EarlyWakeup) or not (stall := self._stalls.pop(event.command, None)):
            return False
        if time.monotonic() - stall.since > _MAX_STALL_SECONDS - 1:
            return True
        yield from self.pace(is_upload=stall.is_upload)
        return False

    def _end(self, *, is_client: bool) -> tuple[Connection, int]:
        return (self.context.client, self.stream_id) if is_client else (self.context.server, self.origin_stream_id)

    def start_request_stream(self) -> CommandGenerator[None]:
        # While the origin is being connected to, mitmproxy queues all that the client sends.
        yield from self.pause_sender(True, is_upload=True)
        yield from super().start_request_stream()
        yield from self.pause_sender(False, is_upload=True)

    def state_stream_request_body(self, event: RequestData | RequestEndOfMessage) -> CommandGenerator[None]:
        yield from super().state_stream_request_body(event)
        if isinstance(event, RequestData):
            yield from self.pace(is_upload=True)
