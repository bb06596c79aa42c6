"""The allowed sites, pauses and models that override the settings, copied from the database to the state folder.

So a worker never waits for the database, and keeps the last overrides while that is down, even across a restart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from model.category import CategoryModel, load_model
from model.support.errors import UserError
from proxy_addon.filtering.rules import TimeOverride

# In a model's `training`, which retraining hands down: the version of the model that its line began with.
_FIRST_VERSION = "first_version"


@dataclass(frozen=True)
class ModelInUse:
    model: CategoryModel
    source: str
    """What the settings name. A retrained model comes from that."""
    is_retrained: bool = False
    is_outdated: bool = False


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
    times: dict[str, TimeOverride] = Field(default_factory=dict)
    """By group."""
    is_damaged: bool = Field(default=False, exclude=True)
    """It then equals nothing that the database holds, and so is written again."""

    @property
    def is_empty(self) -> bool:
        return not (self.models or self.allowances or self.times)

    def model_for(self, category: str, source: str, state_dir: Path, warn: Callable[[str], None]) -> ModelInUse:
        """The retrained model, if it comes from the one that the settings name, and otherwise that one."""
        named, installed = load_model(source).changed(category=category), self.models.get(category, {})
        if version := installed.get(root_of(source, named)):
            try:
                model = load_model(model_path(state_dir, category, version))
                return ModelInUse(model, source, version != named.version, is_outdated(model, source, named))
            except UserError as error:
                warn(f"The retrained {category} model is not in use. {error}")
        elif installed:
            warn(f"The {category} model is new, so its corrections no longer apply. Retrain it to apply them again.")
        return ModelInUse(named, source)


def root_of(source: str, named: CategoryModel) -> str:
    """What retrained models are filed under. It changes with a user's model file, but not with a built-in model."""
    return source if source.startswith("builtin:") else named.version


def descending_from(named: CategoryModel, model: CategoryModel) -> CategoryModel:
    """`model`, with a record that `is_outdated` can read however many retrainings later."""
    return model.changed(training=model.training | {_FIRST_VERSION: named.version})


def is_outdated(model: CategoryModel, source: str, named: CategoryModel) -> bool:
    """Whether `model` descends from another built-in model than `named`, the one that ships now."""
    if not source.startswith("builtin:") or model.version == named.version:
        return False
    if _FIRST_VERSION in model.training:
        return bool(model.training[_FIRST_VERSION] != named.version)
    # The first release made no such record, but its retraining kept the thresholds and the account of the corpus.
    inherited = dict(model.training)
    if inherited.pop("revision", {}).get("base") == named.version:
        return False
    return (inherited, model.thresholds) != (named.training, named.thresholds)


def upgrade_notice(category: str) -> str:
    return (
        f"This release has a new built-in {category} model, but the one in use comes from an earlier one. "
        f"To apply your labels to the new one, run: lexgate review upgrade {category}"
    )


def overrides_path(state_dir: Path) -> Path:
    return state_dir / "decisions" / "current.json"


def model_path(state_dir: Path, category: str, version: str) -> Path:
    return state_dir / "decisions" / f"{category}.{version}.json"


def read_overrides(state_dir: Path) -> Overrides:
    """A copy that is missing or damaged counts as empty. A running proxy soon writes it again."""
    try:
        return Overrides.model_validate_json(overrides_path(state_dir).read_bytes())
    except OSError:
        return Overrides()
    except ValueError:
        return Overrides(is_damaged=True)
