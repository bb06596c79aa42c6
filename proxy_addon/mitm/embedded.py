"""mitmproxy inside one of our workers, with only the addons that filtering needs. Install the patches first."""

import asyncio
import logging
import time

from mitmproxy import ctx
from mitmproxy.addons.core import Core
from mitmproxy.addons.next_layer import NextLayer
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.master import Master
from mitmproxy.options import Options

from proxy_addon.mitm.client_tls import ClientTls
from proxy_addon.mitm.connection_hooks import ConnectionHooks
from proxy_addon.mitm.garbage import GarbageCollection
from proxy_addon.mitm.http_hooks import OPTIONS, HttpHooks
from proxy_addon.mitm.open_transfers import OpenTransfers
from proxy_addon.mitm.origin_tls import OriginTls
from proxy_addon.mitm.patches.accept import connection_handler, is_busy
from proxy_addon.mitm.patches.suspend import SuspendAddon
from proxy_addon.services import Services

# A connection that has been silent this long, with no exchange open, is idle.
_QUIET_SECONDS = 0.25


class EmbeddedProxy:
    """Make it inside the event loop. It opens no port: the worker accepts connections, and gives them to `serve`."""

    def __init__(
        self,
        services: Services,
        *,
        mode: str,
        client_tls: ClientTls,
        roots: str | None,
        proxy_ports: frozenset[int],
        own_ports: frozenset[int],
    ) -> None:
        # It logs every connection, and every client that hangs up in a handshake.
        logging.getLogger("mitmproxy").setLevel(logging.ERROR)
        self._server, self._http_hooks = Proxyserver(), HttpHooks(services, proxy_ports)
        self._master, connections = Master(Options()), ConnectionHooks(services, own_ports)
        origin_tls = OriginTls(roots, connections.guard, lambda host: services.watcher.rules.upstream.parent_for(host))
        ours = connections, self._http_hooks, client_tls, origin_tls, SuspendAddon()
        upkeep = OpenTransfers(services), GarbageCollection(services.budget)
        self._master.addons.add(Core(), self._server, *ours, *upkeep, NextLayer())
        ctx.options.update(**OPTIONS, mode=[mode], server=False)
        self.serve = connection_handler(mode, self._server)

    @property
    def connections(self) -> int:
        return len(self._server.connections)

    async def run(self) -> None:
        await self._master.run()

    def shutdown(self) -> None:
        self._master.shutdown()

    async def drain(self, seconds: float) -> bool:
        """Wait for the open exchanges to end. False if some have not."""
        self._http_hooks.is_draining, deadline = True, time.monotonic() + seconds
        await asyncio.sleep(0.02)  # for connections that were accepted a moment ago
        while is_busy(self._server, _QUIET_SECONDS):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.05)
        return True
