"""Keeping the rules in force when the state folder is deleted or moved under a running proxy."""

import logging
import os
import secrets
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from model.support.errors import file_error
from model.support.files import file_signature
from proxy_addon.config.file import own_settings_path
from proxy_addon.lists.store import UPLOADS, local_path
from proxy_addon.rules.overrides import model_path, overrides_path, read_overrides
from proxy_addon.rules.watcher import RulesWatcher

logger = logging.getLogger("lexgate")


class KeepingWatcher(RulesWatcher):
    """Before a reload, it puts back the lists, the overrides and any settings that have vanished from there.

    It holds their files open, so their content outlives their names, costs no memory, and passes to forked processes.
    """

    def __init__(self, config: Path | None, state_dir: Path) -> None:
        super().__init__(config, state_dir)
        self._folder = state_dir
        self._held: dict[Path, BinaryIO] = {}
        self._models: set[Path] = set()
        self._holding = threading.Lock()
        self._hold()

    def reload(self, *, is_quiet: bool = False, known_fault: str | None = None) -> None:
        with self._holding:
            try:
                self._put_back()
            except OSError as error:
                fault = f"Files in use are gone, and cannot be put back. {file_error(self._folder, error)}"
                if not is_quiet and fault != self.fault:
                    logger.error("Not reloaded; the last good rules stay. %s", fault)
                self.fault = fault
                self.request_reload()
                return
            super().reload(is_quiet=is_quiet, known_fault=known_fault)
            if self._missing():  # It went during the reload.
                self.request_reload()
            elif self.fault is None:
                self._hold()

    def _hold(self) -> None:
        if sys.platform == "win32":  # There an open file cannot be replaced.
            return
        folder, settings = self._folder, self.rules.settings
        paths = (local_path(named.entry, folder) for named in settings.lists)
        lists = [path for path in paths if path.parent == folder / "lists" or path.parent == folder / UPLOADS]
        lists += [self.config] if self.config == own_settings_path(folder) else []
        self._models = self._installed_models()
        # The overrides come last, so that nobody reads them before the models that they name are back.
        old, self._held = self._held, {}
        for path in dict.fromkeys((*lists, *self._models, overrides_path(folder))):
            with suppress(OSError):
                self._held[path] = path.open("rb")
        for file in old.values():
            file.close()

    def _installed_models(self) -> set[Path]:
        installed = read_overrides(self._folder).models.items()
        return {model_path(self._folder, name, version) for name, roots in installed for version in roots.values()}

    def _missing(self) -> list[Path]:
        """Apart from a model that newer overrides no longer name, which is deleted on purpose."""
        retired = self._models - self._installed_models() if file_signature(overrides_path(self._folder)) else set()
        return [path for path in self._held if path not in retired and not file_signature(path)]

    def _put_back(self) -> None:
        for path in self._missing():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            with suppress(FileExistsError):  # Another worker was quicker.
                _copy(self._held[path], path)
                logger.warning("%s was deleted or moved. It is in use, so it has been put back.", path)


def _copy(file: BinaryIO, path: Path) -> None:
    """With its date, which is a list's age."""
    draft, status = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp"), os.fstat(file.fileno())
    try:
        with draft.open("xb") as copy:
            # Forked processes share a file's position, so each read gives its own.
            while piece := os.pread(file.fileno(), 1 << 20, copy.tell()):
                copy.write(piece)
        os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        os.link(draft, path)
    finally:
        draft.unlink(missing_ok=True)
