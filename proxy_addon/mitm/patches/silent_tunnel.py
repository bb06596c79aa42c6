"""A tunnel to an exempt host whose server may be the one to speak first, as in mail or SSH.

mitmproxy waits for the client. Relaying at once would not do either: what the client sends must still be looked at,
since a TLS hello or an HTTP request could name another site on the same server.
"""

from mitmproxy.connection import Server
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import TCPLayer

from proxy_addon.mitm.patches.transport import transport_of

NextLayer = layer.NextLayer

# A client that speaks first does so within a round trip.
_PATIENCE_SECONDS = 0.25


def relay(undecided: NextLayer) -> None:
    undecided.layer = TCPLayer(undecided.context, ignore=True)


class ListeningTunnel(layer.Layer):
    """If the client is silent, it dials the server. Whoever then speaks first is shown to the `next_layer` hook."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        context.layers.remove(self)
        self._child = NextLayer(context)
        self._timer = commands.RequestWakeup(_PATIENCE_SECONDS)
        self._probe: Server | None = None
        self._is_silent = True

    def _handle_event(self, event: events.Event) -> layer.CommandGenerator[None]:
        if isinstance(event, events.Start):
            yield self._timer
        elif isinstance(event, events.Wakeup) and event.command is self._timer:
            if self._is_silent:
                self._probe = Server(address=self.context.server.address)
                if (yield commands.OpenConnection(self._probe)):
                    yield commands.CloseConnection(self.context.client)
            return
        elif isinstance(event, events.ConnectionEvent) and self._is_silent:
            self._is_silent = False
            if self._probe and event.connection is not self._probe:
                yield commands.CloseConnection(self._probe)
            elif self._probe and isinstance(event, events.DataReceived):
                self.context.server, self._probe = self._probe, None
            elif self._probe:
                yield commands.CloseConnection(self.context.client)
        if isinstance(event, events.ConnectionEvent) and event.connection is self._probe:
            return
        for command in self._child.handle_event(event):
            if isinstance(command, commands.CloseTcpConnection) and command.connection is self.context.server:
                transport_of(command.connection).half_close()  # mitmproxy would close it whole, and lose the answer.
            else:
                yield command
