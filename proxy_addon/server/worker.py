"""A worker: mitmproxy embedded, with only the addons that filtering needs."""

import asyncio
import logging
import signal
import socket
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from mitmproxy import ctx
from mitmproxy.addons.core import Core
from mitmproxy.addons.next_layer import NextLayer
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.addons.tlsconfig import TlsConfig
from mitmproxy.master import Master
from mitmproxy.options import Options

from proxy_addon.journal.writer import Journal
from proxy_addon.mitm import patches
from proxy_addon.mitm.http_hooks import OPTIONS, Filter
from proxy_addon.net.ca import authority_secret
from proxy_addon.net.listeners import BACKLOG, endpoint_of
from proxy_addon.review.queue import Queue
from proxy_addon.review.user_reports import Desk
from proxy_addon.rules.watcher import LiveRules
from proxy_addon.server.metrics import Figures, Status
from proxy_addon.server.proxy_protocol import admit_behind_balancers
from proxy_addon.storage.database import Database

logger = logging.getLogger("lexgate")

# Under the 30 seconds that Kubernetes waits before it kills.
DRAIN_SECONDS = 20.0
# A worker whose event loop has been stuck this long does not count as healthy.
LATE_SECONDS = 5.0
# A connection that has been silent this long, with no exchange open, is idle.
_QUIET_SECONDS = 0.25


@dataclass(frozen=True)
class WorkerPlan:
    live: LiveRules
    state_dir: Path
    database_url: str | None
    mode: str
    roots_file: Path | None
    own_ports: frozenset[int]

    def database(self) -> Database:
        """Each process makes its own, as connections do not survive a fork."""
        return Database(self.state_dir, self.database_url)


def handle_signals_meanwhile(live: LiveRules) -> None:
    """Until a worker has its event loop, there is nothing to let finish."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: live.ask())


class Worker:
    def __init__(self, plan: WorkerPlan, listeners: list[socket.socket]) -> None:
        self._plan = plan
        self._listeners = listeners
        self._database = plan.database()
        self._journal = Journal(self._database, lambda: plan.live.rules.settings)
        desk = Desk(Queue(self._database), authority_secret(plan.state_dir), lambda: plan.live.rules.settings.review)
        self._addon = Filter(plan.live, self._journal, desk)
        self._addon.proxy_ports = frozenset(endpoint_of(listener).port for listener in listeners)
        self._addon.closed_ports = plan.own_ports
        self._server = Proxyserver()
        self._servers: list[asyncio.Server] = []
        self._pulse = -LATE_SECONDS
        self._draining: asyncio.Task[None] | None = None

    def run(self, supervisor: Connection | None = None) -> None:
        """SIGTERM lets open exchanges finish, and SIGINT does not."""
        with closing(self._database), closing(self._journal):
            asyncio.run(self._run(supervisor))

    def status(self) -> Status:
        """Safe to call from another thread."""
        live, report = self._plan.live, self._addon.report
        totals: Figures = Counter({("requests", *key): count for key, count in dict(report.counts).items()})
        totals["failed_handshakes",] = report.handshakes_failed
        totals["cpu_seconds",] = int(time.process_time())
        levels: Figures = Counter({("model", model.category, model.version): 1 for model in live.rules.scorer.models})
        levels["workers",] = time.monotonic() < self._pulse + LATE_SECONDS and not self._draining
        levels["connections",] = len(self._server.connections)
        levels["journal_failing",] = self._journal.is_failing
        levels["reload_failing",] = live.fault is not None
        return Status(totals, levels)

    async def _run(self, supervisor: Connection | None) -> None:
        plan, loop = self._plan, asyncio.get_running_loop()
        master = Master(Options(confdir=str(plan.state_dir / "ca")))
        master.addons.add(Core(), self._server, NextLayer(), TlsConfig(), self._addon)
        roots = plan.roots_file and str(plan.roots_file)
        ctx.options.update(**OPTIONS, mode=[plan.mode], server=False, ssl_verify_upstream_trusted_ca=roots)
        patches.take_shortcuts(self._addon)
        serve = patches.connection_handler(plan.mode, self._server)
        accept = partial(admit_behind_balancers, lambda: plan.live.rules.settings.proxy.balancers, serve)
        with suppress(NotImplementedError):  # Windows raises KeyboardInterrupt instead.
            loop.add_signal_handler(signal.SIGINT, master.shutdown)
            loop.add_signal_handler(signal.SIGTERM, self._stop, master)
            loop.add_signal_handler(signal.SIGHUP, plan.live.ask)
        self._servers = [await asyncio.start_server(accept, sock=sock, backlog=BACKLOG) for sock in self._listeners]
        self._beat()
        if supervisor:
            loop.add_reader(supervisor, self._answer, supervisor, master)
        await master.run()
        # Connections that are still open get cancelled next, and each would log that as a crash.
        logging.disable(logging.ERROR)

    def _beat(self) -> None:
        self._pulse = time.monotonic()
        asyncio.get_running_loop().call_later(1, self._beat)

    def _answer(self, supervisor: Connection, master: Master) -> None:
        try:
            supervisor.recv()
            supervisor.send((self.status(), self._plan.live.reloads))
        except (EOFError, OSError):  # The supervisor was killed, and nobody else would stop this process.
            asyncio.get_running_loop().remove_reader(supervisor)
            self._stop(master)

    def _stop(self, master: Master) -> None:
        self._draining = self._draining or asyncio.create_task(self._drain(master))

    async def _drain(self, master: Master) -> None:
        self._addon.is_closing, deadline = True, time.monotonic() + DRAIN_SECONDS
        for server in self._servers:
            server.close()
        await asyncio.sleep(0.02)  # for connections that were accepted a moment ago
        while patches.is_busy(self._server, _QUIET_SECONDS):
            if time.monotonic() > deadline:
                logger.warning("Stopping, though some exchanges are still open after %d seconds.", DRAIN_SECONDS)
                break
            await asyncio.sleep(0.05)
        master.shutdown()
