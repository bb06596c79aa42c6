"""HTTP/2 flow control for single streams. mitmproxy grants every sender a 2 GiB window, and buffers what results."""

from dataclasses import dataclass
from functools import partial

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent
from mitmproxy.proxy.layers.http._http2 import Http2Connection, Http2Server

from proxy_addon.mitm.patches.transport import transport_of

# A stream starts with the first window, and gets up to the second while the budget allows. That is the most that its
# sender can still send once it is paused, and allows 40 MB/s at a round trip of 50 ms.
FIRST_WINDOW, LARGEST_WINDOW = 128 << 10, 2 << 20
_CONNECTION_WINDOW = 1 << 30
# Each piece that waits costs about this much besides its data.
_CHUNK_OVERHEAD = 128


@dataclass
class Throttle(HttpEvent):
    """Stop or resume granting window to one stream."""

    paused: bool


@dataclass
class ResetStream(HttpEvent):
    code: int


class FlowControlled(Http2Connection):
    def take_over(self) -> None:
        self.h2_conn.local_settings.initial_window_size = FIRST_WINDOW
        self.h2_conn.local_settings.acknowledge()
        vars(self.h2_conn)["acknowledge_received_data"] = self._acknowledge
        # hpack's Huffman coding saves a few hundred bytes a connection, in time quadratic in a value's length.
        vars(self.h2_conn.encoder)["encode"] = partial(self.h2_conn.encoder.encode, huffman=False)
        self._paused_streams: set[int] = set()
        self.transport = transport_of(self.conn)
        self.transport.h2 = self

    def is_backed_up(self, stream_id: int, backlog: int) -> bool:
        return self._unsent_of(stream_id) > backlog

    def unsent(self) -> int:
        return sum(map(self._unsent_of, self.h2_conn.stream_buffers))

    def promised(self) -> int:
        streams = self.h2_conn.streams.values()
        return sum(max(0, stream.inbound_flow_control_window - FIRST_WINDOW) for stream in streams if not stream.closed)

    def receivable(self) -> int:
        """What the peer can send before it must wait for more window."""
        return sum(stream.inbound_flow_control_window for stream in self.h2_conn.streams.values() if not stream.closed)

    def discard_unsent(self) -> None:
        """The layers refer to each other, so they would keep it until the next collection."""
        self.h2_conn.stream_buffers.clear()

    def _unsent_of(self, stream_id: int) -> int:
        return sum(len(chunk.data) + _CHUNK_OVERHEAD for chunk in self.h2_conn.stream_buffers.get(stream_id, ()))

    def _acknowledge(self, _size: int, stream_id: int) -> None:
        if self.conn.connected and self.h2_conn.inbound_flow_control_window < _CONNECTION_WINDOW // 2:
            self.h2_conn.increment_flow_control_window(_CONNECTION_WINDOW)
        stream = self.h2_conn.streams.get(stream_id)
        if stream is None or stream_id in self._paused_streams or self.is_closed(stream_id):
            return
        window = self.transport.budget.credit(FIRST_WINDOW, LARGEST_WINDOW)
        left = stream.inbound_flow_control_window
        # Most bodies fit in half of the first window, and need no more.
        is_small = stream._inbound_window_manager.max_window_size == FIRST_WINDOW
        if left <= (FIRST_WINDOW if is_small else window) // 2:
            self.h2_conn.increment_flow_control_window(window - left, stream_id)
            if window > FIRST_WINDOW:
                self.transport.watch()

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, Throttle) and event.paused:
            self._paused_streams = {*self._paused_streams, event.stream_id} & self.h2_conn.streams.keys()
        elif isinstance(event, Throttle):
            self._paused_streams.discard(event.stream_id)
            if not self.is_closed(event.stream_id):
                self._acknowledge(0, event.stream_id)
            yield from self.flush()
        elif isinstance(event, ResetStream):
            if not self.is_closed(event.stream_id):
                self.h2_conn.reset_stream(event.stream_id, event.code)
            yield from self.flush()
        else:
            yield from super()._handle_event(event)

    def flush(self) -> CommandGenerator[None]:
        if data := self.h2_conn.data_to_send():
            yield commands.SendData(self.conn, data)


class Http2Browser(Http2Server, FlowControlled):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.take_over()
