"""The allowed sites and installed models that override the settings, copied from the database to the state folder.

So a worker never waits for the database, and keeps the last overrides while that is down, even across a restart.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from model.category import CategoryModel, load_model
from model.support.errors import UserError


class Allowance(BaseModel):
    site: str
    group: str | None
    """None for every group."""
    until: float | None


class Overrides(BaseModel):
    format_version: Literal[1] = 1
    models: dict[str, dict[str, str]] = Field(default_factory=dict)
    """For each category and root, the retrained version that is installed."""
    allowances: list[Allowance] = Field(default_factory=list)

    def model_for(self, category: str, source: str, state_dir: Path, warn: Callable[[str], None]) -> CategoryModel:
        """The retrained model, if it comes from the one that the settings name, and otherwise that one."""
        named, installed = load_model(source).changed(category=category), self.models.get(category, {})
        if version := installed.get(root_of(source, named)):
            try:
                return load_model(model_path(state_dir, category, version))
            except UserError as error:
                warn(f"The retrained {category} model is not in use. {error}")
        elif installed:
            warn(f"The {category} model is new, so its corrections no longer apply. Retrain it to apply them again.")
        return named


def root_of(source: str, named: CategoryModel) -> str:
    """What retrained models are filed under. It changes with a user's model file, but not with a built-in model."""
    return source if source.startswith("builtin:") else named.version


def overrides_path(state_dir: Path) -> Path:
    return state_dir / "decisions" / "current.json"


def model_path(state_dir: Path, category: str, version: str) -> Path:
    return state_dir / "decisions" / f"{category}.{version}.json"


def read_overrides(state_dir: Path) -> Overrides:
    """A copy that is missing or damaged counts as empty. A running proxy soon writes it again."""
    try:
        return Overrides.model_validate_json(overrides_path(state_dir).read_bytes())
    except (OSError, ValueError):
        return Overrides()
