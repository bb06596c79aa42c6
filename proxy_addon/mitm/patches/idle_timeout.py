"""Telling a quiet connection from an idle one. mitmproxy closes both after ten minutes."""

import asyncio
import time

from mitmproxy.proxy.server import ConnectionHandler

from proxy_addon.mitm.patches.transport import transport_of

_stock_on_timeout = ConnectionHandler.on_timeout


async def on_timeout(self: ConnectionHandler) -> None:
    client, watchdog = transport_of(self.client), self.timeout_watchdog
    while not client.unsent() and all(connection.connected for connection in self.transports):
        if not (client.is_relay or client.flowing_streams):
            origins = [connection for connection in self.transports if connection is not self.client]
            if not (client.open_streams and origins):
                break
            for origin in origins:  # The requests that wait for them get our page.
                transport_of(origin).time_out()
        watchdog.register_activity()
        while (left := watchdog.last_activity + watchdog.timeout - time.time()) > 0:
            await asyncio.sleep(left)
    await _stock_on_timeout(self)
    client.cut()
