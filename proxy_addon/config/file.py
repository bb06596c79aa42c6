"""Reading `lexgate.toml`."""

import tomllib
from pathlib import Path

from pydantic import (
    ValidationError,
)

from model.catalogue import CATALOGUE
from model.support.errors import UserError
from model.text.encoding import read_text
from proxy_addon.config.errors import explain
from proxy_addon.config.schema import (
    Settings,
)

_MAX_FILE_BYTES = 4 << 20


def load_settings(path: Path | None) -> Settings:
    """Read a settings file, or give the defaults if there is none."""
    if path is None:
        on = {name: {"model": "builtin"} for name, entry in CATALOGUE.items() if entry.without_settings}
        return Settings.model_validate({"categories": on})
    try:
        fields = tomllib.loads(read_text(path, _MAX_FILE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f'{path}: {error}. Write TOML: key = "value", with straight quotes.') from error
    try:
        return Settings.model_validate(fields, context={"folder": path.parent})
    except ValidationError as error:
        raise UserError(f"{path}: {explain(Settings, error.errors()[0])}") from error
