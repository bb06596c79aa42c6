"""Encrypting and sending together all that one event gives a TLS connection.

mitmproxy gives each head, piece of body and end of stream a TLS record and a system call of its own.
"""

import logging
from dataclasses import dataclass, field

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import TLSLayer
from mitmproxy.proxy.tunnel import TunnelState

from proxy_addon.mitm.patches.transport import transport_of

# Backpressure cannot see what has not been written. asyncio's own buffer takes this much before it counts as full.
_MOST_BYTES = 64 << 10

_stock_event_to_child = TLSLayer.event_to_child


@dataclass(slots=True)
class _Unwritten:
    """One for each layer: an event can come while another is being handled, and the order must hold."""

    pieces: list[bytes] = field(default_factory=list)
    size: int = 0


def event_to_child(self: TLSLayer, event: events.Event) -> CommandGenerator[None]:
    if self.tunnel_state is not TunnelState.OPEN:
        yield from _stock_event_to_child(self, event)
        return
    connection, unwritten = self.conn, vars(self).get("unwritten") or vars(self).setdefault("unwritten", _Unwritten())
    for command in self.child_layer.handle_event(event):
        if getattr(command, "connection", None) is not connection:
            if type(command) is not commands.Log or command.level >= logging.ERROR:  # A worker shows no others.
                yield command
        elif type(command) is commands.SendData:
            unwritten.pieces.append(command.data)
            unwritten.size += len(command.data)
            if unwritten.size >= _MOST_BYTES:
                yield from _write(self, unwritten)
        else:
            yield from _write(self, unwritten)
            yield from self._handle_command(command)
    if unwritten.size:
        yield from _write(self, unwritten)


def _write(layer: TLSLayer, unwritten: _Unwritten) -> CommandGenerator[None]:
    data, unwritten.pieces, unwritten.size = b"".join(unwritten.pieces), [], 0
    yield from layer.send_data(data)
    if (transport := transport_of(layer.conn)).socket and transport.socket.get_write_buffer_size():
        transport.keep_watching()
