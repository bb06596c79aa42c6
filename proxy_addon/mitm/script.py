"""Lexgate as an addon of stock mitmproxy, with its CA and its ports, and with no journal or console."""

import logging
from contextlib import ExitStack
from pathlib import Path

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader

from model.support.errors import UserError
from model.support.files import DEFAULT_STATE_DIR
from proxy_addon.mitm.connection_hooks import ConnectionHooks
from proxy_addon.mitm.http_hooks import OPTIONS, HttpHooks
from proxy_addon.mitm.open_transfers import OpenTransfers
from proxy_addon.mitm.patches.suspend import SuspendAddon
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.services import Services


class Lexgate:
    def __init__(self) -> None:
        self._services = Services(RulesWatcher(None, DEFAULT_STATE_DIR), _ca_certificate)
        self._connection_hooks, self._http_hooks = ConnectionHooks(self._services), HttpHooks(self._services)
        self.addons = [self._connection_hooks, self._http_hooks, SuspendAddon(), OpenTransfers(self._services)]
        self._watching = ExitStack()

    def load(self, loader: Loader) -> None:
        loader.add_option("lexgate_config", str, "", "The path of lexgate.toml.")

    def configure(self, updated: set[str]) -> None:
        if any(getattr(ctx.options, name) != value for name, value in OPTIONS.items()):
            ctx.options.update(**OPTIONS)
        if "lexgate_config" in updated and ctx.options.lexgate_config:
            try:
                self._services.watcher = RulesWatcher(Path(ctx.options.lexgate_config), DEFAULT_STATE_DIR)
            except UserError as error:
                logging.error("%s", error)  # At start, this makes mitmdump exit.

    def running(self) -> None:
        ports = frozenset(address[1] for address in ctx.master.addons.get("proxyserver").listen_addrs())
        self._http_hooks.proxy_ports = self._connection_hooks.own_ports = ports
        self._watching.enter_context(self._services.watcher.watching())

    def done(self) -> None:
        self._watching.close()


def _ca_certificate() -> bytes:
    return bytes(ctx.master.addons.get("tlsconfig").certstore.default_ca.to_pem())
