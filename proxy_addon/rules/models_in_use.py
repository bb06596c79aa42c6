"""Which model each category uses, without loading the lists."""

from collections.abc import Callable
from pathlib import Path

from model.catalogue import CATALOGUE, CatalogueEntry
from model.category import load_model
from model.support.errors import UserError
from proxy_addon.config.schema import Settings
from proxy_addon.rules.overrides import ModelInUse, read_overrides


def models_in_use(
    settings: Settings, state_dir: Path, only: str | None, warn: Callable[[str], None]
) -> list[ModelInUse]:
    """`only` is a category, or else a model file."""
    sources, overrides = settings.model_sources, read_overrides(state_dir)
    if only is not None and only not in sources:
        if only in CATALOGUE and not Path(only).is_file():
            entry = CATALOGUE[only]
            fix = f"To see the built-in one, name builtin:{only}" if entry.has_model else "None is built in"
            raise UserError(f"{only}: no model of this category is in use. {fix}.")
        return [ModelInUse(load_model(only), only)]
    return [overrides.model_for(name, sources[name], state_dir, warn) for name in ([only] if only else sources)]


def not_in_use(settings: Settings) -> list[CatalogueEntry]:
    """The catalogue's categories that are off, or that have only lists although a model ships."""
    return [
        entry
        for name, entry in CATALOGUE.items()
        if name not in (settings.model_sources if entry.has_model else settings.category_names)
    ]
