"""A process that filters: its front ends and its sinks, its signals, and its status for the supervisor."""

import asyncio
import logging
import mmap
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from proxy_addon.activity.devices import DeviceSink
from proxy_addon.activity.usage import UsageSync
from proxy_addon.filtering.help_seekers import TABLE_BYTES, HelpSeekers
from proxy_addon.icap.server import IcapServer
from proxy_addon.journal.writer import JournalWriter
from proxy_addon.net.addresses import Endpoint
from proxy_addon.net.ca import ca_secret, certificate_of
from proxy_addon.net.issuer import SiteIssuer
from proxy_addon.net.listeners import endpoint_of
from proxy_addon.review.queue import ReviewQueue
from proxy_addon.review.sampler import ReviewSampler
from proxy_addon.review.user_reports import UserReports
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.safeguarding.sink import AlertSink
from proxy_addon.server.acceptor import Acceptor
from proxy_addon.server.metrics import Samples, Status
from proxy_addon.server.proxy_protocol import admit_behind_balancers
from proxy_addon.server.standard_streams import dropped_lines
from proxy_addon.services import Services
from proxy_addon.storage.database import Database

if TYPE_CHECKING:
    from proxy_addon.mitm.embedded import EmbeddedProxy

logger = logging.getLogger("lexgate")

# Under the 30 seconds that Kubernetes waits before it kills.
DRAIN_SECONDS = 20.0
# A worker whose event loop has been stuck this long does not count as healthy.
LATE_SECONDS = 5.0


@dataclass(frozen=True)
class WorkerConfig:
    watcher: RulesWatcher
    state_dir: Path
    database_url: str | None
    mode: str
    authority: bytes
    """The CA's key and certificate, as PEM. A worker reads no file for them, since that may be gone by then."""
    issuer: SiteIssuer
    roots: str | None
    """As PEM, if not just the public ones."""
    own_ports: frozenset[int]
    front_end: "Callable[..., EmbeddedProxy]"
    icap: Endpoint | None = None
    """Of a worker's listeners, the one at this address speaks ICAP."""
    help_seekers: HelpSeekers = field(default_factory=lambda: HelpSeekers(memoryview(mmap.mmap(-1, TABLE_BYTES))))
    """In memory that the workers share."""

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
        self._listeners = [listener for listener in listeners if endpoint_of(listener) != config.icap]
        self._icap_listeners = [listener for listener in listeners if listener not in self._listeners]
        self._database = config.database()
        watcher, certificate = config.watcher, certificate_of(config.authority)
        self._journal = JournalWriter(self._database, lambda: watcher.rules.settings)
        self._sampler = ReviewSampler(self._database, lambda: watcher.rules.settings)
        queue, secret = ReviewQueue(self._database), ca_secret(config.authority)
        user_reports = UserReports(queue, secret, lambda: watcher.rules.settings.review)
        devices = DeviceSink(self._database, lambda: watcher.rules.settings)
        alerts = AlertSink(self._database, lambda: watcher.rules)
        sinks = alerts, self._journal, self._sampler, devices
        self._services = Services(
            watcher,
            lambda: certificate,
            sinks,
            user_reports,
            config.issuer.revocation_list,
            config.help_seekers,
            alerts.record_search,
        )
        self._icap = IcapServer(self._services)
        self._writers = *sinks, UsageSync(self._database, self._services.usage, lambda: watcher.rules)
        self._proxy: EmbeddedProxy | None = None
        self._acceptor: Acceptor | None = None
        self._last_heartbeat = -LATE_SECONDS
        self._draining: asyncio.Task[None] | None = None

    def run(self, supervisor: Connection | None = None) -> None:
        """SIGTERM lets open exchanges finish, and SIGINT does not."""
        with closing(self._database), ExitStack() as writers:
            for writer in self._writers:
                writers.callback(writer.close)
            asyncio.run(self._run(supervisor))

    def status(self) -> Status:
        """Safe to call from another thread."""
        watcher, counted = self._config.watcher, self._services.counters
        counters: Samples = Counter({("requests", *key): count for key, count in dict(counted.requests).items()})
        counters["failed_handshakes",] = counted.failed_handshakes
        counters["cpu_seconds",] = int(time.process_time())
        counters["dropped_lines",] = dropped_lines()
        models = watcher.rules.scorer.models
        gauges: Samples = Counter({("model", model.category, model.version): 1 for model in models})
        is_awake = time.monotonic() < self._last_heartbeat + LATE_SECONDS and not self._draining
        gauges["workers",] = is_awake and self._acceptor is not None and self._acceptor.is_accepting
        gauges["workers_failing",] = not gauges["workers",]
        gauges["connections",] = self._icap.connections + (self._proxy.connections if self._proxy else 0)
        gauges["journal_failing",] = self._journal.is_failing
        gauges["reload_failing",] = watcher.fault is not None
        return Status(counters, gauges)

    async def _run(self, supervisor: Connection | None) -> None:
        config, loop = self._config, asyncio.get_running_loop()
        proxy = self._proxy = config.front_end(
            self._services,
            mode=config.mode,
            roots=config.roots,
            proxy_ports=frozenset(endpoint_of(listener).port for listener in self._listeners),
            own_ports=config.own_ports,
        )
        accept = partial(admit_behind_balancers, lambda: config.watcher.rules.settings.proxy.balancers, proxy.serve)
        with suppress(NotImplementedError):  # Windows raises KeyboardInterrupt instead.
            loop.add_signal_handler(signal.SIGINT, proxy.shutdown)
            loop.add_signal_handler(signal.SIGTERM, self._stop, proxy)
            loop.add_signal_handler(signal.SIGHUP, config.watcher.request_reload)
        self._acceptor = Acceptor(
            dict.fromkeys(self._listeners, accept) | dict.fromkeys(self._icap_listeners, self._icap.serve)
        )
        self._heartbeat()
        if supervisor:
            loop.add_reader(supervisor, self._send_status, supervisor, proxy)
        await proxy.run()
        # Connections that are still open get cancelled next, and each would log that as a crash.
        logging.disable(logging.ERROR)

    def _heartbeat(self) -> None:
        self._last_heartbeat = time.monotonic()
        if self._acceptor:
            self._acceptor.check_room()  # Connections to origins can use the files up, with no new client.
        asyncio.get_running_loop().call_later(1, self._heartbeat)

    def _send_status(self, supervisor: Connection, proxy: "EmbeddedProxy") -> None:
        try:
            supervisor.recv()
            supervisor.send((self.status(), self._config.watcher.reloads))
        except (EOFError, OSError):  # The supervisor was killed, and nobody else would stop this process.
            asyncio.get_running_loop().remove_reader(supervisor)
            self._stop(proxy)

    def _stop(self, proxy: "EmbeddedProxy") -> None:
        self._draining = self._draining or asyncio.create_task(self._drain(proxy))

    async def _drain(self, proxy: "EmbeddedProxy") -> None:
        if self._acceptor:
            self._acceptor.close()
        if not all(await asyncio.gather(proxy.drain(DRAIN_SECONDS), self._icap.drain(DRAIN_SECONDS))):
            logger.warning("Stopping, though some exchanges are still open after %d seconds.", DRAIN_SECONDS)
        proxy.shutdown()
