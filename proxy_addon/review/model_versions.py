"""A category's retrained models: a stack of installed ones whose top is live, and spare ones that can be installed.

The spare ones are those that were rolled back, and at most one new one, which the next retraining replaces.

Under the stack lies the model that the settings name, which is its `root`. A built-in model keeps its root from one
release to the next, so a model from the new one goes on top of those from the old, and rolling back returns to them.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from model.category import CategoryModel, card_of, load_model, locate, parse_model
from model.revision import Revision
from model.support.errors import UserError
from model.text.encoding import read_text
from proxy_addon.config.schema import Settings
from proxy_addon.i18n.messages import msg
from proxy_addon.rules.overrides import is_outdated, root_of
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import models

_MAX_STACK_DEPTH = _MAX_ROLLED_BACK = 20
_MAX_CARD_BYTES = 1 << 20
_SUMMARY = models.c.id, models.c.version, models.c.time, models.c.installed, models.c.was_installed


@dataclass(frozen=True)
class ModelVersion:
    model: CategoryModel
    card: str
    time: float | None = None
    """When it was proposed. None for the model that the settings name."""
    is_outdated: bool = False
    """Whether it descends from another built-in model than the one that ships."""
    was_installed: bool = False

    @property
    def revision(self) -> Revision | None:
        """None for a built-in model that was adopted as it shipped."""
        return Revision.model_validate(fields) if (fields := self.model.training.get("revision")) else None


def no_such_model(category: str, known: Iterable[str]) -> UserError:
    return UserError(msg('there is no model for "{name}". Use one of: {names}.', name=category, names=sorted(known)))


class ModelVersions:
    def __init__(self, database: Database, settings: Settings, category: str) -> None:
        sources = settings.model_sources
        if category not in sources:
            raise no_such_model(category, sources)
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

    def spare(self) -> list[Row]:
        """The newest first."""
        return [row for row in self._database.rows(self._summary()) if not row["installed"]]

    def proposed(self, version: str | None = None) -> ModelVersion | None:
        """The spare model of this version. By default the new one, or else the newest rolled back since an install."""
        row = _find_spare(self._database.rows(self._summary()), version)
        return self._load(row) if row else None

    def propose(self, document: str, card: str) -> None:
        version = parse_model(document, "the retrained model").version
        about = {"category": self.category, "root": self._root, "version": version, "time": time.time()}
        is_replaced = models.c.was_installed.is_(None) | (models.c.version == version)
        with self._database.writing() as connection:
            connection.execute(models.delete().where(self._is_ours, ~models.c.installed, is_replaced))
            connection.execute(models.insert().values(installed=False, card=card, document=document, **about))

    def discard(self, version: str | None = None) -> None:
        with self._database.writing() as connection:
            if (row := _find_spare(list(connection.execute(self._summary()).mappings()), version)) is None:
                raise self._not_waiting()
            connection.execute(models.delete().where(models.c.id == row["id"]))

    def install(self, version: str | None, compared_with: str | None = None) -> ModelVersion:
        """Make a spare model live, unless the live one is no longer the version that it was compared with."""
        with self._database.writing() as connection:
            rows = list(connection.execute(self._summary()).mappings())
            stack = [row for row in rows if row["installed"]]
            if (spare := _find_spare(rows, version)) is None:
                raise self._not_waiting()
            if compared_with not in (None, stack[0]["version"] if stack else self.named.model.version):
                raise self._just_changed()
            # The stack is in the order of the ids, so the model needs a new one.
            taken = connection.execute(models.delete().where(models.c.id == spare["id"]).returning(models))
            fields = {name: value for name, value in taken.mappings().one().items() if name != "id"}
            connection.execute(models.insert().values(fields | {"installed": True}))
            is_too_deep = models.c.id.in_([row["id"] for row in stack[_MAX_STACK_DEPTH - 1 :]])
            connection.execute(models.delete().where(is_too_deep))
        return self.live()

    def roll_back(self, seen: str | None) -> str:
        """The live model becomes a spare one, so that this too can be undone. Gives its version."""
        with self._database.writing() as connection:
            rows = list(connection.execute(self._summary()).mappings())
            top = next((row for row in rows if row["installed"]), None)
            if top is None or seen not in (None, top["version"]):
                raise UserError(
                    msg(
                        "no such retrained {category} model is in use, so there is nothing to roll back.",
                        category=self.category,
                    )
                )
            earlier = [row["id"] for row in rows if row["was_installed"] and not row["installed"]]
            connection.execute(models.delete().where(models.c.id.in_(earlier[_MAX_ROLLED_BACK - 1 :])))
            is_top = models.c.id == top["id"]
            connection.execute(models.update().where(is_top).values(installed=False, was_installed=True))
        return str(top["version"])

    @property
    def _root(self) -> str:
        return root_of(self.source, self.named.model)

    @property
    def _is_ours(self) -> sa.ColumnElement[bool]:
        return (models.c.category == self.category) & (models.c.root == self._root)

    def _summary(self) -> Any:
        return sa.select(*_SUMMARY).where(self._is_ours).order_by(models.c.id.desc())

    def _load(self, summary: Row) -> ModelVersion:
        for row in self._database.rows(sa.select(models).where(models.c.id == summary["id"])):
            model = parse_model(row["document"], self._database.name)
            outdated = is_outdated(model, self.source, self.named.model)
            return ModelVersion(model, row["card"], row["time"], outdated, bool(row["was_installed"]))
        raise self._just_changed()

    def _just_changed(self) -> UserError:
        return UserError(msg("the {category} model has just changed. Try again.", category=self.category))

    def _not_waiting(self) -> UserError:
        return UserError(
            msg("no such {category} model is waiting to be installed. Retrain first.", category=self.category)
        )


def _find_spare(rows: Sequence[Row], version: str | None) -> Row | None:
    """`rows` has the newest first."""
    spare = [row for row in rows if not row["installed"]]
    if version is not None:
        return next((row for row in spare if row["version"] == version), None)
    newest = rows[0] if rows and not rows[0]["installed"] else None
    return next((row for row in spare if not row["was_installed"]), newest)
