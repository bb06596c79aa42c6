"""A category's retrained models: a stack of installed ones whose top is live, and at most one that is proposed.

Under the stack lies the model that the settings name, which is its `root`. A built-in model keeps its root from one
release to the next, so a model from the new one goes on top of those from the old, and rolling back returns to them.
"""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from model.category import CategoryModel, card_of, load_model, locate, parse_model
from model.revision import Revision
from model.support.errors import UserError
from model.text.encoding import read_text
from proxy_addon.config.errors import suggest
from proxy_addon.config.schema import Settings
from proxy_addon.rules.overrides import is_outdated, root_of
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import models

_MAX_STACK_DEPTH = 20
_MAX_CARD_BYTES = 1 << 20
_SUMMARY = models.c.id, models.c.version, models.c.time, models.c.installed


@dataclass(frozen=True)
class ModelVersion:
    model: CategoryModel
    card: str
    time: float | None = None
    """When it was proposed. None for the model that the settings name."""
    is_outdated: bool = False
    """Whether it descends from another built-in model than the one that ships."""

    @property
    def revision(self) -> Revision | None:
        """None for a built-in model that was adopted as it shipped."""
        return Revision.model_validate(fields) if (fields := self.model.training.get("revision")) else None


class ModelVersions:
    def __init__(self, database: Database, settings: Settings, category: str) -> None:
        sources = settings.model_sources
        if category not in sources:
            raise UserError(f"there is no model for {category!r}. {suggest(category, sources)}")
        self._database = database
        self.category = category
        self.source = sources[category]

    @cached_property
    def named(self) -> ModelVersion:
        """The model that the settings name."""
        card = card_of(locate(self.source))
        model = load_model(self.source).changed(category=self.category)
        return ModelVersion(model, read_text(card, _MAX_CARD_BYTES) if card.is_file() else "")

    def installed(self) -> list[Row]:
        """The newest first."""
        return [row for row in self._database.rows(self._summary()) if row["installed"]]

    def live(self) -> ModelVersion:
        return self._load(installed[0]) if (installed := self.installed()) else self.named

    def proposed(self) -> ModelVersion | None:
        return next((self._load(row) for row in self._database.rows(self._summary()) if not row["installed"]), None)

    def propose(self, document: str, card: str) -> None:
        version = parse_model(document, "the retrained model").version
        about = {"category": self.category, "root": self._root, "version": version, "time": time.time()}
        with self._database.writing() as connection:
            connection.execute(self._delete_proposal())
            connection.execute(models.insert().values(installed=False, card=card, document=document, **about))

    def discard(self) -> None:
        with self._database.writing() as connection:
            connection.execute(self._delete_proposal())

    def install(self, seen: str | None) -> ModelVersion:
        """Make the proposed model live. `seen` is the version that the administrator was shown."""
        proposed, live = self.proposed(), self.live()
        if proposed is None or seen not in (None, proposed.model.version):
            raise UserError(f"no such {self.category} model is waiting to be installed. Retrain first.")
        base = proposed.revision.base if proposed.revision else proposed.model.version
        # The comparison has said so if the two descend from different built-in models.
        follows = base == live.model.version or proposed.is_outdated != live.is_outdated
        with self._database.writing() as connection:
            rows = list(connection.execute(self._summary()).mappings())
            stack = [row for row in rows if row["installed"]]
            if not follows or (stack[0]["version"] if stack else self.named.model.version) != live.model.version:
                raise UserError(f"the {self.category} model has changed since this one was made. Retrain again.")
            is_it = self._is_ours & (models.c.version == proposed.model.version)
            connection.execute(models.update().where(is_it).values(installed=True))
            is_too_deep = models.c.id.in_([row["id"] for row in stack[_MAX_STACK_DEPTH - 1 :]])
            connection.execute(models.delete().where(is_too_deep))
        return proposed

    def roll_back(self, seen: str | None) -> None:
        """The live model becomes the proposed one, so that this too can be undone."""
        with self._database.writing() as connection:
            top = connection.execute(self._summary().where(models.c.installed)).mappings().first()
            if top is None or seen not in (None, top["version"]):
                raise UserError(f"no such retrained {self.category} model is in use, so there is nothing to roll back.")
            connection.execute(self._delete_proposal())
            connection.execute(models.update().where(models.c.id == top["id"]).values(installed=False))

    @property
    def _root(self) -> str:
        return root_of(self.source, self.named.model)

    @property
    def _is_ours(self) -> sa.ColumnElement[bool]:
        return (models.c.category == self.category) & (models.c.root == self._root)

    def _delete_proposal(self) -> sa.Delete:
        return models.delete().where(self._is_ours, ~models.c.installed)

    def _summary(self) -> Any:
        return sa.select(*_SUMMARY).where(self._is_ours).order_by(models.c.id.desc())

    def _load(self, summary: Row) -> ModelVersion:
        for row in self._database.rows(sa.select(models).where(models.c.id == summary["id"])):
            model = parse_model(row["document"], self._database.name)
            return ModelVersion(model, row["card"], row["time"], is_outdated(model, self.source, self.named.model))
        raise UserError(f"the {self.category} model has just changed. Try again.")
