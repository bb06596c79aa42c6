"""Handing mitmproxy connections that we accepted, and telling whether any is still busy."""

import asyncio
import time
from typing import Any

from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.proxy.mode_servers import ServerInstance

from proxy_addon.mitm.patches.transport import transport_of
from proxy_addon.net.listeners import Serve


def connection_handler(mode: str, server: Proxyserver) -> Serve:
    instance: ServerInstance[Any] = ServerInstance.make(mode, server)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, client: tuple[str, int] | None) -> None:
        if client:
            stock = writer.get_extra_info
            vars(writer)["get_extra_info"] = lambda name, default=None: (
                client if name == "peername" else stock(name, default)
            )
        await instance.handle_stream(reader, writer)

    return serve


def is_busy(server: Proxyserver, quiet_seconds: float) -> bool:
    """A WebSocket or an uninspected tunnel has no end to wait for, so it counts only while data flows."""
    return any(
        time.time() - handler.timeout_watchdog.last_activity < quiet_seconds
        or transport_of(handler.client).unsent()
        or transport_of(handler.client).open_streams
        for handler in server.connections.values()
    )
