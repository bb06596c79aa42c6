"""What runs beside the workers: the console, the metrics, and syncing the overrides."""

import asyncio
import logging
import selectors
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from model.support.errors import UserError
from proxy_addon.config.schema import ConsoleSettings
from proxy_addon.net.addresses import Endpoint
from proxy_addon.net.listeners import open_port
from proxy_addon.review.overrides_sync import syncing_overrides
from proxy_addon.review.retraining import Trainer
from proxy_addon.server import metrics
from proxy_addon.server.metrics import Status
from proxy_addon.server.worker import WorkerConfig
from proxy_addon.storage.database import Database

DEFAULT_ENDPOINT = Endpoint("127.0.0.1", 8480)


@dataclass(frozen=True)
class AdminServices:
    config: WorkerConfig
    console: socket.socket | None
    tls: ssl.SSLContext | None
    metrics: socket.socket | None
    trainer: Trainer
    roots: str | None

    @property
    def listeners(self) -> list[socket.socket]:
        return [listener for listener in (self.console, self.metrics) if listener]

    @contextmanager
    def open(self, status: Callable[[], Status]) -> Iterator[None]:
        """Each part has a thread, which ends with the process."""
        with closing(self.config.database()) as database, syncing_overrides(database, self.config.state_dir):
            if self.console:
                _start(lambda: self._console_app(database), self.console, self.tls)
            if self.metrics:
                _start(lambda: metrics.make_app(status), self.metrics, None)
            yield

    def _console_app(self, database: Database) -> Any:
        from proxy_addon.console.app import make_app
        from proxy_addon.console.context import Console
        from proxy_addon.console.sessions import SessionStore

        config = self.config
        sessions = SessionStore(config.state_dir, lambda: config.watcher.rules.settings.console)
        console = Console(
            config.watcher, database, config.state_dir, sessions, self.trainer, self.roots, config.own_ports
        )
        return make_app(console, has_tls=self.tls is not None)


def _start(make_app: Callable[[], Any], listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    def serve() -> None:
        # Import nothing until the first connection, to spare the memory of a worker in the same process.
        with selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            selector.select()
        import uvicorn

        logging.getLogger("uvicorn").setLevel(logging.ERROR)
        quiet: dict[str, Any] = {"log_config": None, "access_log": False, "server_header": False}
        config = uvicorn.Config(
            make_app(), http="h11", ws="none", lifespan="off", proxy_headers=False, limit_concurrency=200, **quiet
        )
        config.load()
        config.ssl = tls
        asyncio.run(uvicorn.Server(config).serve([listener]))

    threading.Thread(target=serve, name="admin", daemon=True).start()


def open_console_port(settings: ConsoleSettings) -> socket.socket:
    """If the usual port is taken, any other will do: a second proxy on one computer must still start."""
    fix = "another as listen under [console]"
    try:
        return open_port(settings.listen or DEFAULT_ENDPOINT, fix)
    except UserError:
        if settings.listen:
            raise
        return open_port(DEFAULT_ENDPOINT._replace(port=0), fix)
