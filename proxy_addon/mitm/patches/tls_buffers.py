"""Giving OpenSSL a little at a time. Its buffers keep the size of the largest piece for as long as they last."""

from contextlib import suppress
from typing import cast

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import TLSLayer
from OpenSSL import SSL

_PIECE_BYTES = 32 << 10

_stock_send_data = TLSLayer.send_data
_stock_receive_data = TLSLayer.receive_data


def send_data(self: TLSLayer, data: bytes) -> CommandGenerator[None]:
    """The records go out in one write."""
    records = [
        cast(commands.SendData, command).data
        for start in range(0, len(data), _PIECE_BYTES)
        for command in _stock_send_data(self, data[start : start + _PIECE_BYTES])
    ]
    if records:
        yield commands.SendData(self.conn, b"".join(records))


def receive_data(self: TLSLayer, data: bytes) -> CommandGenerator[None]:
    if len(data) > _PIECE_BYTES:
        plaintext = []
        for start in range(0, len(data), _PIECE_BYTES):
            self.tls.bio_write(data[start : start + _PIECE_BYTES])
            with suppress(SSL.Error):  # It wants more. Any other error comes again below.
                while True:
                    plaintext.append(self.tls.recv(_PIECE_BYTES))
        data = b""
        if plaintext:
            yield from self.event_to_child(events.DataReceived(self.conn, b"".join(plaintext)))
    yield from _stock_receive_data(self, data)
