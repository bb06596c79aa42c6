"""Lexgate as a script for stock mitmproxy: `mitmdump -s proxy_addon/addon.py [--set lexgate_config=lexgate.toml]`."""

import logging
from contextlib import ExitStack
from pathlib import Path

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader

from model.support.errors import UserError
from model.support.files import DEFAULT_STATE_DIR
from proxy_addon.mitm.http_hooks import OPTIONS, HttpHooks
from proxy_addon.rules.watcher import RulesWatcher


class Lexgate(HttpHooks):
    _watching = ExitStack()

    def load(self, loader: Loader) -> None:
        loader.add_option("lexgate_config", str, "", "The path of lexgate.toml.")

    def running(self) -> None:
        addresses = ctx.master.addons.get("proxyserver").listen_addrs()
        self.proxy_ports = self.closed_ports = frozenset(address[1] for address in addresses)
        self._watching.enter_context(self.watcher.watching())

    def done(self) -> None:
        self._watching.close()

    def configure(self, updated: set[str]) -> None:
        if any(getattr(ctx.options, name) != value for name, value in OPTIONS.items()):
            ctx.options.update(**OPTIONS)
        if "lexgate_config" in updated and ctx.options.lexgate_config:
            try:
                self.watcher = RulesWatcher(Path(ctx.options.lexgate_config), DEFAULT_STATE_DIR)
            except UserError as error:
                logging.error("%s", error)  # At start, this makes mitmdump exit.


addons = [Lexgate(RulesWatcher(None, DEFAULT_STATE_DIR))]
