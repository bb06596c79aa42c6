"""Giving OpenSSL a little at a time. Its buffers keep the size of the largest piece for as long as they last."""

from contextlib import suppress

from mitmproxy.connection import ConnectionState
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import TLSLayer
from OpenSSL import SSL

from proxy_addon.mitm.patches.transport import transport_of

_PIECE_BYTES = 32 << 10


def send_data(self: TLSLayer, data: bytes) -> CommandGenerator[None]:
    """The records go out in one write."""
    plaintext, records = memoryview(data), []
    with suppress(SSL.ZeroReturnError, SSL.SysCallError):  # The peer has closed its side.
        for start in range(0, len(data), _PIECE_BYTES):
            self.tls.sendall(plaintext[start : start + _PIECE_BYTES])
            records.append(self.tls.bio_read(2 * _PIECE_BYTES))
    if records:
        yield commands.SendData(self.conn, b"".join(records))


def receive_data(self: TLSLayer, data: bytes) -> CommandGenerator[None]:
    """A fatal alert ends the connection too. mitmproxy only logs it, and then ignores the close that follows."""
    if self.tls.get_shutdown() & SSL.RECEIVED_SHUTDOWN:
        return
    records, plaintext = memoryview(data), list[bytes]()
    ending: SSL.Error | None = None
    try:
        for start in range(0, len(data) or 1, _PIECE_BYTES):
            if data:
                self.tls.bio_write(records[start : start + _PIECE_BYTES])
            with suppress(SSL.WantReadError):
                while True:
                    plaintext.append(self.tls.recv(_PIECE_BYTES))
    except SSL.Error as error:
        ending = error.with_traceback(None)
        self.tls.set_shutdown(self.tls.get_shutdown() | SSL.RECEIVED_SHUTDOWN)
    yield from self.tls_interact()
    if plaintext:
        yield from self.event_to_child(events.DataReceived(self.conn, b"".join(plaintext)))
    if ending:
        self.conn.state &= ~ConnectionState.CAN_READ
        transport_of(self.conn).was_reset |= not isinstance(ending, SSL.ZeroReturnError)
        yield from self.event_to_child(events.ConnectionClosed(self.conn))
