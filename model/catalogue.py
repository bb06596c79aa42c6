"""The categories that Lexgate knows by name, as `builtin/catalogue.toml` gives them."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

BUILTIN_FOLDER = Path(__file__).parent / "builtin"


def ut1_address(folder: str) -> str:
    return f"https://dsi.ut-capitole.fr/blacklists/download/{folder}.tar.gz"


class CoverageWarning(BaseModel):
    """For a category that people expect any filter to block, so that they are told when it has no list."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    subject: str
    known_as: tuple[str, ...]
    """A user's own category, list or model counts if its name has one of these."""


class CatalogueEntry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    title: str
    covers: str
    """Both are for people, and are translated with the console's texts."""
    has_model: bool
    """Whether `builtin/NAME.json` ships."""
    in_every_install: bool = False
    """Whether it is on though the settings do not name it."""
    without_settings: bool = False
    """Whether it is on where there is no settings file at all."""
    sites: str | None = None
    """A list in `builtin/` that comes with the model."""
    ut1: str | None = None
    """The folder of the Université Toulouse Capitole's lists that covers it."""
    warning: CoverageWarning | None = None

    @property
    def list_address(self) -> str | None:
        return ut1_address(self.ut1) if self.ut1 else None

    @property
    def list_setting(self) -> str | None:
        return f'lists = ["{self.list_address}"]' if self.ut1 else None

    @property
    def setting(self) -> str:
        """The line under `[categories.NAME]` that turns it on."""
        return 'model = "builtin"' if self.has_model else self.list_setting or f'model = "{self.name}.json"'

    @property
    def must_be_trained(self) -> bool:
        return not (self.has_model or self.ut1)

    @property
    def how_to_turn_on(self) -> str:
        """A sentence for an error, without its full stop."""
        start = "Train a model with `lexgate train`, and write" if self.must_be_trained else "Write"
        return f"{start} {self.setting} under [categories.{self.name}]"


CATALOGUE = {
    name: CatalogueEntry(name=name, **fields)
    for name, fields in tomllib.loads((BUILTIN_FOLDER / "catalogue.toml").read_text(encoding="utf-8")).items()
}


def builtin_models() -> list[str]:
    """The categories whose model ships."""
    return [name for name, entry in CATALOGUE.items() if entry.has_model]


def builtin_path(name: str) -> Path:
    """A shipped model's file. If there is none, the `ValueError` says what to use instead."""
    if name not in CATALOGUE:
        raise ValueError(f"no such built-in model. Use one of: {', '.join(f'builtin:{n}' for n in builtin_models())}")
    if not CATALOGUE[name].has_model:
        raise ValueError(f"{name} has no built-in model. {CATALOGUE[name].how_to_turn_on}")
    return BUILTIN_FOLDER / f"{name}.json"
