"""One machine's Lexgate: a single process, or several workers under a supervisor."""

import gc
import logging
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from model.support.errors import UserError
from model.support.files import write_atomically
from proxy_addon.console.sessions import first_password
from proxy_addon.console.tls import tls_context
from proxy_addon.net.addresses import Endpoint
from proxy_addon.net.ca import ensure_authority, trusted_roots
from proxy_addon.net.listeners import endpoint_of, open_port, open_proxy_ports
from proxy_addon.review.overrides_sync import mirror
from proxy_addon.review.retraining import Trainer
from proxy_addon.rules.watcher import LiveRules
from proxy_addon.server.admin_services import Office, open_console_port
from proxy_addon.server.supervisor import Supervisor
from proxy_addon.server.worker import Worker, WorkerPlan, handle_signals_meanwhile
from proxy_addon.storage.database import Database


@dataclass(frozen=True)
class Options:
    listen: Sequence[Endpoint]
    mode: str
    workers: int
    state_dir: Path
    upstream_ca: Path | None


@dataclass(frozen=True)
class Opened:
    proxy: list[Endpoint]
    certificate: Path
    console: str | None
    metrics: str | None
    """Their addresses, if they are on."""
    password: str | None
    """The console's, if it has just been made."""


def serve(live: LiveRules, options: Options, trainer: Trainer, ready: Callable[[Opened], None]) -> None:
    """Filter until stopped. `ready` is called once the ports are open."""
    settings, state_dir = live.rules.settings, options.state_dir
    if options.mode == "transparent" and settings.proxy.balancers:
        raise UserError('proxy.balancers: behind a balancer only regular mode works. Use mode = "regular".')
    ports = open_proxy_ports(options.listen, options.workers)
    metrics = settings.metrics.listen and open_port(settings.metrics.listen, "another as listen under [metrics]")
    console = open_console_port(settings.console) if settings.console.enabled else None
    _raise_file_limit()
    certificate = ensure_authority(state_dir)
    tls = tls_context(settings.console, console, state_dir) if console else None
    roots, roots_file = None, None
    if options.upstream_ca:
        roots, roots_file = trusted_roots(options.upstream_ca), state_dir / "upstream-roots.pem"
        write_atomically(roots_file, roots.encode())
    # If the database is down, the last decisions that this machine saw will do.
    with closing(Database(state_dir, settings.journal.database)) as database, suppress(UserError):
        if mirror(database, state_dir):
            live.reload(is_quiet=True)

    # mitmproxy logs every connection, and every client that hangs up in a handshake.
    logging.getLogger("mitmproxy").setLevel(logging.ERROR)
    own_ports = frozenset(endpoint_of(listener).port for listener in (*ports[0], console, metrics) if listener)
    plan = WorkerPlan(live, state_dir, settings.journal.database, options.mode, roots_file, own_ports)
    office = Office(plan, console, tls, metrics, trainer, roots)
    gc.freeze()  # What is loaded by now stays, so the collector need not look at it, and workers can share it.
    handle_signals_meanwhile(live)
    ready(
        Opened(
            [endpoint_of(listener) for listener in ports[0]],
            certificate,
            f"{'https' if tls else 'http'}://{endpoint_of(console)}/" if console else None,
            f"http://{endpoint_of(metrics)}/metrics" if metrics else None,
            first_password(state_dir) if console and not settings.console.password else None,
        )
    )
    if options.workers > 1:
        Supervisor(plan, ports, office).run()
    else:
        worker = Worker(plan, ports[0])
        with live.watching(), office.open(worker.status):
            worker.run()


def _raise_file_limit() -> None:
    """The usual limit of 1,024 open files is a few dozen browsers."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (65536 if hard < 0 else min(hard, 1 << 20), hard))
