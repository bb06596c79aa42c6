"""mitmproxy embedded, with only the addons that filtering needs."""

import asyncio
import errno
import logging
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from mitmproxy import ctx
from mitmproxy.addons.core import Core
from mitmproxy.addons.next_layer import NextLayer
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.addons.tlsconfig import TlsConfig
from mitmproxy.master import Master
from mitmproxy.options import Options

from model.errors import UserError
from model.files import write_atomically
from proxy_addon.authority import ensure_authority, trusted_roots
from proxy_addon.hooks import OPTIONS, Filter
from proxy_addon.journal.schema import journal_path
from proxy_addon.journal.writing import Journal
from proxy_addon.reloading import LiveRules
from proxy_addon.settings import Endpoint


def serve(
    live: LiveRules,
    listen: Sequence[Endpoint],
    mode: str,
    state_dir: Path,
    upstream_ca: Path | None,
    ready: Callable[[list[Endpoint], Path], None],
) -> None:
    """Filter until interrupted. `ready` gets the addresses and the CA's certificate once the ports are open."""
    # The presets listen on both families, and a machine may have IPv6 switched off.
    listen = [
        endpoint for endpoint in listen if endpoint.host != "::" or len(listen) == 1 or socket.has_dualstack_ipv6()
    ]
    for endpoint in listen:
        _check_can_listen(endpoint)
    _raise_file_limit()
    certificate = ensure_authority(state_dir)
    options: dict[str, object] = {"mode": [f"{mode}@{host}:{port}" for host, port in listen]}
    if upstream_ca:
        roots = state_dir / "upstream-roots.pem"
        write_atomically(roots, trusted_roots(upstream_ca).encode())
        options["ssl_verify_upstream_trusted_ca"] = str(roots)
    # mitmproxy logs every connection, and every client that hangs up in a handshake.
    logging.getLogger("mitmproxy").setLevel(logging.ERROR)
    with closing(Journal(journal_path(state_dir), lambda: live.rules.settings.journal)) as journal:
        asyncio.run(_run(Filter(live, journal), certificate.parent, options, lambda bound: ready(bound, certificate)))


async def _run(
    addon: Filter, ca_dir: Path, options: dict[str, object], ready: Callable[[list[Endpoint]], None]
) -> None:
    master = Master(Options(confdir=str(ca_dir)))
    server = Proxyserver()
    master.addons.add(Core(), server, NextLayer(), TlsConfig(), addon)
    ctx.options.update(**OPTIONS, **options)
    if not await server.setup_servers():
        raise UserError("The proxy could not open its port. Choose another with --listen HOST:PORT.")
    with suppress(NotImplementedError):  # Windows raises KeyboardInterrupt instead.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, master.shutdown)
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, addon.live.ask)
    ready([Endpoint(*address[:2]) for address in server.listen_addrs()])
    await master.run()
    # Connections that are still open get cancelled next, and each would log that as a crash.
    logging.disable(logging.ERROR)


def _check_can_listen(listen: Endpoint) -> None:
    try:
        socket.create_server(listen, family=socket.AF_INET6 if ":" in listen.host else socket.AF_INET).close()
    except OSError as error:
        problem = {
            errno.EADDRINUSE: "the port is in use. Stop the program that has it, or choose",
            errno.EACCES: "ports below 1024 need privileges. Choose",
        }.get(error.errno or 0, "this is not an address of this computer. Choose")
        raise UserError(f"{listen}: {problem} another with --listen HOST:PORT.") from error


def _raise_file_limit() -> None:
    """The usual limit of 1,024 open files is a few dozen browsers."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (65536 if hard < 0 else min(hard, 1 << 20), hard))
