"""Passing on all that asyncio takes from a socket at once. mitmproxy sends it through its layers in four pieces."""

import asyncio

from mitmproxy.connection import Connection
from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches import transport

_READ_BYTES = 256 << 10


async def handle_connection(self: ConnectionHandler, connection: Connection) -> None:
    transport.transport_of(connection).read_size = _READ_BYTES
    if isinstance(reader := self.transports[connection].reader, asyncio.StreamReader):
        vars(reader)["_limit"] = _READ_BYTES // 2  # It pauses its socket when it holds twice this.
    await transport.handle_connection(self, connection)
