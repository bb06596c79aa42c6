"""Which model each category uses, without loading the lists."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from model.category import CategoryModel, load_model
from proxy_addon.config.file import load_settings
from proxy_addon.rules.loader import model_sources
from proxy_addon.rules.overrides import read_overrides


@dataclass(frozen=True)
class ModelInUse:
    model: CategoryModel
    source: str
    """What the settings name. A retrained model comes from that."""
    is_retrained: bool = False


def models_in_use(
    config: Path | None, state_dir: Path, only: str | None, warn: Callable[[str], None]
) -> list[ModelInUse]:
    """`only` is a category, or else a model file."""
    sources, overrides = model_sources(load_settings(config)), read_overrides(state_dir)
    if only is not None and only not in sources:
        return [ModelInUse(load_model(only), only)]
    found = []
    for name in sources if only is None else [only]:
        model = overrides.model_for(name, sources[name], state_dir, warn)
        found.append(ModelInUse(model, sources[name], model.version in overrides.models.get(name, {}).values()))
    return found
