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

from proxy_addon.journal.writer import JournalWriter
from proxy_addon.mitm import patches
from proxy_addon.mitm.http_hooks import OPTIONS, HttpHooks
from proxy_addon.net.ca import ca_secret
from proxy_addon.net.listeners import BACKLOG, endpoint_of
from proxy_addon.review.queue import ReviewQueue
from proxy_addon.review.user_reports import UserReports
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.server.metrics import Samples, Status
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
class WorkerConfig:
    watcher: RulesWatcher
    state_dir: Path
    database_url: str | None
    mode: str
    roots_file: Path | None
    own_ports: frozenset[int]

    def database(self) -> Database:
        """Each process makes its own, as connections do not survive a fork."""
        return Database(self.state_dir, self.database_url)


def set_startup_signal_handlers(watcher: RulesWatcher) -> None:
    """Until a worker has its event loop, there is nothing to let finish."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: watcher.request_reload())


class Worker:
    def __init__(self, config: WorkerConfig, listeners: list[socket.socket]) -> None:
        self._config = config
        self._listeners = listeners
        self._database = config.database()
        self._journal = JournalWriter(self._database, lambda: config.watcher.rules.settings)
        user_reports = UserReports(
            ReviewQueue(self._database), ca_secret(config.state_dir), lambda: config.watcher.rules.settings.review
        )
        self._addon = HttpHooks(config.watcher, self._journal, user_reports)
        self._addon.proxy_ports = frozenset(endpoint_of(listener).port for listener in listeners)
        self._addon.closed_ports = config.own_ports
        self._server = Proxyserver()
        self._servers: list[asyncio.Server] = []
        self._last_heartbeat = -LATE_SECONDS
        self._draining: asyncio.Task[None] | None = None

    def run(self, supervisor: Connection | None = None) -> None:
        """SIGTERM lets open exchanges finish, and SIGINT does not."""
        with closing(self._database), closing(self._journal):
            asyncio.run(self._run(supervisor))

    def status(self) -> Status:
        """Safe to call from another thread."""
        watcher, report = self._config.watcher, self._addon.report
        counters: Samples = Counter({("requests", *key): count for key, count in dict(report.counts).items()})
        counters["failed_handshakes",] = report.handshakes_failed
        counters["cpu_seconds",] = int(time.process_time())
        gauges: Samples = Counter(
            {("model", model.category, model.version): 1 for model in watcher.rules.scorer.models}
        )
        gauges["workers",] = time.monotonic() < self._last_heartbeat + LATE_SECONDS and not self._draining
        gauges["connections",] = len(self._server.connections)
        gauges["journal_failing",] = self._journal.is_failing
        gauges["reload_failing",] = watcher.fault is not None
        return Status(counters, gauges)

    async def _run(self, supervisor: Connection | None) -> None:
        config, loop = self._config, asyncio.get_running_loop()
        master = Master(Options(confdir=str(config.state_dir / "ca")))
        master.addons.add(Core(), self._server, NextLayer(), TlsConfig(), self._addon)
        roots = config.roots_file and str(config.roots_file)
        ctx.options.update(**OPTIONS, mode=[config.mode], server=False, ssl_verify_upstream_trusted_ca=roots)
        patches.take_shortcuts(self._addon)
        serve = patches.connection_handler(config.mode, self._server)
        accept = partial(admit_behind_balancers, lambda: config.watcher.rules.settings.proxy.balancers, serve)
        with suppress(NotImplementedError):  # Windows raises KeyboardInterrupt instead.
            loop.add_signal_handler(signal.SIGINT, master.shutdown)
            loop.add_signal_handler(signal.SIGTERM, self._stop, master)
            loop.add_signal_handler(signal.SIGHUP, config.watcher.request_reload)
        self._servers = [await asyncio.start_server(accept, sock=sock, backlog=BACKLOG) for sock in self._listeners]
        self._heartbeat()
        if supervisor:
            loop.add_reader(supervisor, self._answer, supervisor, master)
        await master.run()
        # Connections that are still open get cancelled next, and each would log that as a crash.
        logging.disable(logging.ERROR)

    def _heartbeat(self) -> None:
        self._last_heartbeat = time.monotonic()
        asyncio.get_running_loop().call_later(1, self._heartbeat)

    def _answer(self, supervisor: Connection, master: Master) -> None:
        try:
            supervisor.recv()
            supervisor.send((self.status(), self._config.watcher.reloads))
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
