"""One machine's Lexgate: a single process, or several workers under a supervisor."""

import gc
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from model.support.errors import UserError
from proxy_addon.config.schema import ProxySettings, parse_workers
from proxy_addon.console.owner_password import first_password, note_who_gives_the_password
from proxy_addon.console.tls import tls_context
from proxy_addon.filtering.rules import Rules
from proxy_addon.mitm import patches
from proxy_addon.net.addresses import Endpoint
from proxy_addon.net.ca import ensure_ca, key_path, trusted_roots
from proxy_addon.net.ca_validity import Validity
from proxy_addon.net.issuer import SiteIssuer
from proxy_addon.net.listeners import endpoint_of, open_port, open_worker_ports
from proxy_addon.review.overrides_sync import log_withdrawn, sync_overrides
from proxy_addon.review.retraining import Trainer
from proxy_addon.rules.overrides import read_overrides
from proxy_addon.server import open_files
from proxy_addon.server.admin_services import AdminServices, open_console_port
from proxy_addon.server.keeping_watcher import KeepingWatcher
from proxy_addon.server.supervisor import Supervisor, usable_cores
from proxy_addon.server.worker import Worker, WorkerConfig, set_startup_signal_handlers
from proxy_addon.sinks.log import blame_no_device_while
from proxy_addon.storage.database import Database

if TYPE_CHECKING:
    from proxy_addon.mitm.embedded import EmbeddedProxy


@dataclass(frozen=True)
class Options:
    """Those of `lexgate run`. Where one is None, the settings decide."""

    config: Path | None
    state_dir: Path
    listen: Endpoint | None
    mode: str | None
    workers: str | None
    upstream_ca: Path | None


@dataclass(frozen=True)
class Started:
    """What there is to tell the user, once the ports are open."""

    rules: Rules
    mode: str
    workers: int
    proxy: list[Endpoint]
    icap: Endpoint | None
    certificate: Path
    console: str | None
    metrics: str | None
    """Their addresses, if they are on."""
    password: str | None
    """The console's, if it has just been made."""
    warnings: list[str]


def serve(options: Options, trainer: Trainer, ready: Callable[[Started], None]) -> None:
    """Filter until stopped."""
    state_dir, watcher = options.state_dir, KeepingWatcher(options.config, options.state_dir)
    settings = watcher.rules.settings
    mode, workers = options.mode or settings.proxy.mode, _count_workers(options.workers, settings.proxy)
    if mode == "transparent" and settings.proxy.balancers:
        raise UserError('proxy.balancers: behind a balancer only regular mode works. Use mode = "regular".')
    ports = open_worker_ports(
        [options.listen] if options.listen else settings.proxy.listen, workers, "another with --listen HOST:PORT"
    )
    endpoints, icap = [endpoint_of(listener) for listener in ports[0]], None
    if settings.icap.listen:
        icap_ports = open_worker_ports([settings.icap.listen], workers, "another as listen under [icap]")
        ports, icap = [own + more for own, more in zip(ports, icap_ports, strict=True)], endpoint_of(icap_ports[0][0])
    metrics = settings.metrics.listen and open_port(settings.metrics.listen, "another as listen under [metrics]")
    console = open_console_port(settings.console) if settings.console.enabled else None
    certificate, authority = ensure_ca(state_dir), key_path(state_dir).read_bytes()
    validity = Validity.of(authority)
    blame_no_device_while(lambda: not validity.is_current())
    warnings = [warning for warning in (open_files.raise_limit(), validity.warning(state_dir)) if warning]
    tls = None
    if console:
        try:
            tls = tls_context(settings.console, console, state_dir)
        except OSError as error:
            warnings.append(f"The console is off, as it needs a temporary file: {error}. Make room, and restart.")
            console.close()
            console = None
    roots = trusted_roots(options.upstream_ca) if options.upstream_ca else None
    # If the database is down, the last overrides that this machine saw stay in force.
    with closing(Database(state_dir, settings.journal.database)) as database, suppress(UserError):
        before = read_overrides(state_dir)
        if sync_overrides(database, state_dir):
            log_withdrawn(before, read_overrides(state_dir))
            watcher.reload(is_quiet=True)

    own_ports = frozenset(endpoint_of(listener).port for listener in (*ports[0], console, metrics) if listener)
    database_url, issuer = settings.journal.database, SiteIssuer(authority)
    front_end = _load_front_end(issuer)
    config = WorkerConfig(watcher, state_dir, database_url, mode, authority, issuer, roots, own_ports, front_end, icap)
    admin = AdminServices(config, console, tls, metrics, trainer, roots, endpoints)
    note_who_gives_the_password(state_dir, watcher.config)
    gc.freeze()  # What is loaded by now stays, so the collector need not look at it, and workers can share it.
    set_startup_signal_handlers(watcher)
    ready(
        Started(
            watcher.rules,
            mode,
            workers,
            endpoints,
            icap,
            certificate,
            f"{'https' if tls else 'http'}://{endpoint_of(console)}/" if console else None,
            f"http://{endpoint_of(metrics)}/metrics" if metrics else None,
            _first_password(state_dir, warnings) if console and not settings.console.password else None,
            warnings,
        )
    )
    if workers > 1:
        Supervisor(config, ports, admin).run()
    else:
        worker = Worker(config, ports[0])
        with watcher.watching(), admin.open(worker.status):
            worker.run()


def _first_password(state_dir: Path, warnings: list[str]) -> str | None:
    """A full disk must not keep the filter from starting."""
    try:
        return first_password(state_dir)
    except UserError as error:
        warnings.append(f"The console has no password. {error} Put that right, and run: lexgate password --console")
        return None


def _count_workers(option: str | None, settings: ProxySettings) -> int:
    try:
        count = settings.workers if option is None else parse_workers(option)
    except ValueError as error:
        raise UserError(f"--workers: {error}.") from error
    return usable_cores() if count == "auto" else count


def _load_front_end(issuer: SiteIssuer) -> "Callable[..., EmbeddedProxy]":
    """Before any worker is forked, so that a missing patch target is one clear error.

    The workers then share the loaded code, and the key to the tickets with which browsers resume TLS sessions.
    """
    patches.install([*patches.REQUIRED, *patches.FOR_SPEED])
    from proxy_addon.mitm.client_tls import ClientTls
    from proxy_addon.mitm.embedded import EmbeddedProxy

    return partial(EmbeddedProxy, client_tls=ClientTls(issuer))
