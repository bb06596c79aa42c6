"""Finding and reading `lexgate.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from model.catalogue import CATALOGUE
from model.support.errors import UserError
from model.text.encoding import read_text
from proxy_addon.config.errors import explain
from proxy_addon.config.schema import Settings

MAX_FILE_BYTES = 4 << 20
DEFAULTS = {"categories": {name: {"model": "builtin"} for name, entry in CATALOGUE.items() if entry.without_settings}}
"""What having no file means."""


def own_settings_path(state_dir: Path) -> Path:
    """Where the console starts a file, if there is none."""
    return state_dir / "lexgate.toml"


def load_settings(path: Path | None) -> Settings:
    """Read a settings file, or give the defaults if there is none."""
    if path is None:
        return Settings.model_validate(DEFAULTS)
    return validate(parse_toml(read_text(path, MAX_FILE_BYTES), path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f'{path}: {error}. Write TOML: key = "value", with straight quotes.') from error


def validate(fields: dict[str, Any], path: Path) -> Settings:
    try:
        return Settings.model_validate(fields, context={"folder": path.parent})
    except ValidationError as error:
        raise UserError(f"{path}: {explain(Settings, error.errors()[0])}") from error
