"""Passing on all that asyncio takes from a socket at once. mitmproxy sends it through its layers in four pieces."""

from mitmproxy.connection import Connection
from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches import read_loop
from proxy_addon.mitm.patches.transport import transport_of

_READ_BYTES = 256 << 10


async def handle_connection(self: ConnectionHandler, connection: Connection) -> None:
    transport_of(connection).max_read_size = _READ_BYTES
    await read_loop.handle_connection(self, connection)
