"""HTTP/2 flow control for single streams. mitmproxy grants every sender a 2 GiB window, and buffers what results."""

from dataclasses import dataclass

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent
from mitmproxy.proxy.layers.http._http2 import Http2Client, Http2Connection, Http2Server

from proxy_addon.mitm.patches.transport import transport_of

# The most that a paused stream's sender can still send. It allows 40 MB/s at a round trip of 50 ms.
WINDOW = 2 << 20


@dataclass
class Throttle(HttpEvent):
    """Stop or resume granting window to one stream."""

    paused: bool


class _Throttled(Http2Connection):
    def _take_over_windows(self) -> None:
        self.h2_conn.local_settings.initial_window_size = WINDOW
        self.h2_conn.local_settings.acknowledge()
        self._withheld: dict[int, int] = {}
        self._grant = self.h2_conn.acknowledge_received_data
        vars(self.h2_conn)["acknowledge_received_data"] = self._acknowledge
        transport_of(self.conn).h2_buffers = self.h2_conn.stream_buffers

    def _acknowledge(self, size: int, stream_id: int) -> None:
        if stream_id in self._withheld:
            self._withheld[stream_id] += size
        else:
            self._grant(size, stream_id)

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if not isinstance(event, Throttle):
            yield from super()._handle_event(event)
        elif event.paused:
            self._withheld.setdefault(event.stream_id, 0)
        elif size := self._withheld.pop(event.stream_id, 0):
            self._grant(size, event.stream_id)
            if data := self.h2_conn.data_to_send():
                yield commands.SendData(self.conn, data)


class Http2Origin(Http2Client, _Throttled):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._take_over_windows()
        transport_of(self.conn).h2_stream_ids = self.our_stream_id


class Http2Browser(Http2Server, _Throttled):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._take_over_windows()
