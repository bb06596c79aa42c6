"""Giving OpenSSL a little at a time. Its buffers keep the size of the largest piece for as long as they last."""

from contextlib import suppress

from mitmproxy.connection import ConnectionState
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import TLSLayer
from OpenSSL import SSL

from proxy_addon.mitm.patches.transport import transport_of

PIECE_BYTES = 32 << 10


def send_data(self: TLSLayer, data: bytes) -> CommandGenerator[None]:
    """The records go out in one write."""
    try:
        records = encrypt(self.tls, data)
    except (SSL.ZeroReturnError, SSL.SysCallError):  # The peer has closed its side.
        return
    if records:
        yield commands.SendData(self.conn, records)


def receive_data(self: TLSLayer, data: bytes) -> CommandGenerator[None]:
    """A fatal alert ends the connection too. mitmproxy only logs it, and then ignores the close that follows."""
    if self.tls.get_shutdown() & SSL.RECEIVED_SHUTDOWN:
        return
    plaintext, ending = decrypt(self.tls, data)
    if ending:
        self.tls.set_shutdown(self.tls.get_shutdown() | SSL.RECEIVED_SHUTDOWN)
    yield from self.tls_interact()
    if plaintext:
        yield from self.event_to_child(events.DataReceived(self.conn, plaintext))
    if ending:
        self.conn.state &= ~ConnectionState.CAN_READ
        transport_of(self.conn).was_reset |= not isinstance(ending, SSL.ZeroReturnError)
        yield from self.event_to_child(events.ConnectionClosed(self.conn))


def encrypt(tls: SSL.Connection, data: bytes) -> bytes:
    records = []
    for start in range(0, len(data), PIECE_BYTES):
        tls.sendall(data[start : start + PIECE_BYTES])
        records.append(tls.bio_read(2 * PIECE_BYTES))
    return b"".join(records)


def decrypt(tls: SSL.Connection, data: bytes) -> tuple[bytes, SSL.Error | None]:
    """With the error that ended the connection, if one did."""
    plaintext: list[bytes] = []
    try:
        for start in range(0, len(data) or 1, PIECE_BYTES):
            if data:
                tls.bio_write(data[start : start + PIECE_BYTES])
            with suppress(SSL.WantReadError):
                while True:
                    plaintext.append(tls.recv(PIECE_BYTES))
    except SSL.Error as error:
        return b"".join(plaintext), error.with_traceback(None)
    return b"".join(plaintext), None
