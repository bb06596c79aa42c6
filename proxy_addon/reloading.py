"""The live rules, replaced whole when one of their files changes. A broken file leaves the last good rules running."""

import asyncio
import logging
from pathlib import Path

from model.errors import UserError, printable
from model.files import stamp
from proxy_addon.rules import Rules, load_rules

logger = logging.getLogger("lexgate")

_POLL_SECONDS = 0.4


class LiveRules:
    def __init__(self, config: Path | None, state_dir: Path) -> None:
        self._config = config
        self._state_dir = state_dir
        self._stamps: dict[Path, object] = {}
        self._is_asked = False
        self.rules = self._load()
        self.fault: str | None = None
        """Why the files on disk are not the rules in force."""

    def ask(self) -> None:
        """Reload soon, whether or not anything seems to have changed."""
        self._is_asked = True

    async def watch(self) -> None:
        before = None
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            now = {path: stamp(path) for path in self._stamps}
            # A file must be at rest first: half of one that is being saved can be valid, and lax.
            if self._is_asked or self._stamps != now == before:
                self._is_asked = False
                await self._reload()
            before = now

    def _load(self) -> Rules:
        stamps: dict[Path, object] = {}
        try:
            return load_rules(self._config, self._state_dir, reading=lambda path: stamps.update({path: stamp(path)}))
        finally:
            self._stamps = stamps

    async def _reload(self) -> None:
        try:
            rules = await asyncio.to_thread(self._load)
        except Exception as error:
            self.fault = printable(str(error))
            logger.error(
                "Not reloaded; the last good rules stay. %s", self.fault, exc_info=not isinstance(error, UserError)
            )
            return
        old, self.rules, self.fault = self.rules, rules, None
        logger.info("Reloaded the settings, lists and models.")
        if (old.settings.proxy.listen, old.settings.proxy.mode) != (
            rules.settings.proxy.listen,
            rules.settings.proxy.mode,
        ):
            logger.warning("A change to listen or mode takes a restart.")
        for warning in set(rules.warnings) - set(old.warnings):
            logger.warning("%s", warning)
