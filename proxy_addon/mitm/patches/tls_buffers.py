"""Giving OpenSSL a little at a time. Its buffers keep the size of the largest piece for as long as they last."""

from contextlib import suppress
from typing import Any

from mitmproxy.connection import ConnectionState
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import TLSLayer
from OpenSSL import SSL

from proxy_addon.mitm.patches.transport import transport_of

_PIECE_BYTES = 32 << 10
_SCRATCH_BYTES = 288 << 10

_openssl: Any = vars(SSL)["_lib"]
_ffi: Any = vars(SSL)["_ffi"]
_scratch = _ffi.new("char[]", _SCRATCH_BYTES)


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
    plaintext, ending = _decrypt(self.tls, data)
    if ending:
        self.tls.set_shutdown(self.tls.get_shutdown() | SSL.RECEIVED_SHUTDOWN)
    yield from self.tls_interact()
    if plaintext:
        yield from self.event_to_child(events.DataReceived(self.conn, plaintext))
    if ending:
        self.conn.state &= ~ConnectionState.CAN_READ
        transport_of(self.conn).was_reset |= not isinstance(ending, SSL.ZeroReturnError)
        yield from self.event_to_child(events.ConnectionClosed(self.conn))


def _decrypt(tls: Any, data: bytes) -> tuple[bytes, SSL.Error | None]:
    """As `recv` in a loop, which would take four calls and a buffer of its own for each record."""
    records, pieces, filled, ending = memoryview(data), list[bytes](), 0, None
    try:
        for start in range(0, len(data) or 1, _PIECE_BYTES):
            if data:
                tls.bio_write(records[start : start + _PIECE_BYTES])
            while (result := _openssl.SSL_read(tls._ssl, _scratch + filled, _SCRATCH_BYTES - filled)) > 0:
                if (filled := filled + result) == _SCRATCH_BYTES:
                    pieces.append(_ffi.unpack(_scratch, filled))
                    filled = 0
            if _openssl.SSL_get_error(tls._ssl, result) != _openssl.SSL_ERROR_WANT_READ:
                tls._raise_ssl_error(tls._ssl, result)
    except SSL.Error as error:
        ending = error.with_traceback(None)
    return b"".join([*pieces, _ffi.unpack(_scratch, filled)]), ending
