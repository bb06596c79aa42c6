"""The live rules, replaced whole when one of their files changes. A broken file leaves the last good rules running."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from model.support.errors import UserError, printable
from model.support.files import file_signature
from proxy_addon.config.schema import Settings
from proxy_addon.filtering.rules import Rules
from proxy_addon.rules.loader import load_rules

logger = logging.getLogger("lexgate")

_POLL_SECONDS = 0.4


class RulesWatcher:
    def __init__(self, config: Path | None, state_dir: Path) -> None:
        self._config = config
        self._state_dir = state_dir
        self._signatures: dict[Path, object] = {}
        self._reload_requested = False
        self._lock = threading.Lock()
        self.rules = self._load()
        self.reloads = 0
        self.fault: str | None = None
        """Why the files on disk are not the rules in force."""

    def request_reload(self) -> None:
        """Reload soon, whether or not anything seems to have changed."""
        self._reload_requested = True

    @contextmanager
    def watching(self, *, is_quiet: bool = False) -> Iterator[None]:
        """Of several processes that watch the same files, all but one are quiet."""
        stopping = threading.Event()

        def watch() -> None:
            before = None
            while not stopping.wait(_POLL_SECONDS):
                now = {path: file_signature(path) for path in self._signatures}
                # Wait until the files stop changing: a half-saved one can be valid, and block too little.
                if self._reload_requested or self._signatures != now == before:
                    self._reload_requested = False
                    self.reload(is_quiet=is_quiet)
                before = now

        threading.Thread(target=watch, name="reloading", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()

    def reload(self, *, is_quiet: bool = False) -> None:
        with self._lock:
            old = self.rules
            try:
                self.rules, self.fault = self._load(), None
            except Exception as error:
                self.fault, is_ours = printable(str(error)), not isinstance(error, UserError)
                if not is_quiet:
                    logger.error("Not reloaded; the last good rules stay. %s", self.fault, exc_info=is_ours)
                return
            self.reloads += 1
        if not is_quiet:
            _announce(old, self.rules)

    def _load(self) -> Rules:
        signatures: dict[Path, object] = {}
        try:
            return load_rules(
                self._config, self._state_dir, reading=lambda path: signatures.update({path: file_signature(path)})
            )
        finally:
            self._signatures = signatures


def _announce(old: Rules, new: Rules) -> None:
    logger.info("Reloaded the settings, lists and models.")
    before = _read_at_start(old.settings)
    if changed := [name for name, value in _read_at_start(new.settings).items() if value != before[name]]:
        logger.warning("A change to %s takes a restart.", " or ".join(changed))
    for warning in set(new.warnings) - set(old.warnings):
        logger.warning("%s", warning)


def _read_at_start(settings: Settings) -> dict[str, object]:
    return {
        "listen": settings.proxy.listen,
        "mode": settings.proxy.mode,
        "workers": settings.proxy.workers,
        "database": settings.journal.database,
        "[console]": settings.console.model_copy(update={"password": None}),
        "[metrics]": settings.metrics,
    }
