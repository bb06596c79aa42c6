"""Running the trainer on the labels, and proposing its result."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from model.category import CategoryModel, Strictness, card_of, load_model, save_model
from model.revision import LabelStrictness
from model.scoring import Scorer
from model.support.errors import UserError
from proxy_addon.i18n.messages import msg, nmsg
from proxy_addon.review.agreement import label_strictness, scores_of
from proxy_addon.review.labelling import Labeller, record_of
from proxy_addon.review.learnt_labels import count_withdrawn, recorded, with_record
from proxy_addon.review.model_versions import ModelVersions
from proxy_addon.rules.overrides import descending_from
from proxy_addon.storage.database import Row


@dataclass(frozen=True)
class Job:
    records: list[str]
    """Lines of JSON Lines. They hold the pages' text, so they are never written to a file."""
    base: Path
    out: Path
    """Both are in a temporary folder that holds nothing else."""
    category: str
    strictness: Strictness
    """For the error rates."""
    label_strictness: LabelStrictness


Trainer = Callable[[Job], None]
"""Runs the trainer in a process of its own, and raises `UserError` if that fails."""


class _Result(NamedTuple):
    model: CategoryModel
    card: str


@dataclass(frozen=True)
class Retraining:
    """One run, on the labels as they are when it starts."""

    labeller: Labeller
    versions: ModelVersions
    strictnesses: list[Strictness]
    """The labels are to hold at all of them. The error rates are at the first."""
    trainer: Trainer

    def retrain(self) -> None:
        """Propose a model that has learnt from the labels that there are now, and from no others.

        Going on from the live model keeps what it learnt from pages that can no longer be fetched. But no training
        takes a lesson back, so if a label has been removed or changed, it starts again from the first model.
        """
        category, live, named = self.versions.category, self.versions.live(), self.versions.named
        labels = [row for row in self.labeller.queue.labelled() if row["category"] == category]
        if count_withdrawn(live, labels):
            return self._propose(self._from_the_first_model())
        if not labels:
            raise UserError(msg("no page is labelled for {category} yet. Review some first.", category=category))
        if not self._pages:
            raise UserError(
                msg(
                    "no page labelled for {category} has its text, or can be fetched. Add some by address.",
                    category=category,
                )
            )
        # A model without a record may hide a label that was removed before its last retraining.
        if (learnt := recorded(live)) is None and not live.is_outdated:
            return self._propose(self._from_the_first_model())
        base = live.model if live.is_outdated else descending_from(named.model, live.model)
        if (result := self._train(base, learnt or {})) is None:
            self._keep_scores([live.model])
            raise UserError(_nothing_to_learn(category, len(labels) - len(self._pages)))
        return self._propose(result)

    def upgrade(self) -> None:
        """Propose this release's built-in model, retrained with the labels if they have anything to teach it."""
        self._must_be_outdated()
        result = self._from_the_first_model()
        self._must_be_outdated()  # An earlier run's proposal may have been installed meanwhile.
        self._propose(result)

    @cached_property
    def _pages(self) -> list[Row]:
        return list(self.labeller.training_pages(self.versions.category))

    def _from_the_first_model(self) -> _Result:
        named = self.versions.named
        first = descending_from(named.model, named.model)
        if self._pages and (result := self._train(first, {})):
            return result
        # A model file may have a revision of its own, which would be taken for this run's.
        training = {name: value for name, value in first.training.items() if name != "revision"}
        return _Result(first.changed(training=training), named.card)

    def _train(self, base: CategoryModel, learnt: Mapping[str, bool]) -> _Result | None:
        """None if the labels change nothing."""
        records = [*map(record_of, self._pages), *self.labeller.unlabelled_records()]
        used = self.strictnesses
        try:
            with tempfile.TemporaryDirectory(prefix="lexgate-") as folder:
                start, out = Path(folder, "base.json"), Path(folder, "new.json")
                save_model(base, start)
                self.trainer(Job(records, start, out, base.category, used[0], label_strictness(used)))
                model, card = load_model(out), card_of(out).read_text(encoding="utf-8")
        except OSError as error:
            fault = msg("retraining failed: {why}. Check the memory and the temporary folder.", why=str(error))
            raise UserError(fault) from error
        return None if model.version == base.version else _Result(with_record(model, learnt, self._pages), card)

    def _propose(self, result: _Result) -> None:
        self._keep_scores([self.versions.live().model, result.model])
        self.versions.propose(result.model.to_json(), result.card)

    def _keep_scores(self, models: list[CategoryModel]) -> None:
        """A fetched page's text is about to be dropped, and these models must be compared on it later."""
        if fetched := [row for row in self._pages if row.get("is_fetched")]:
            scorer, names = Scorer(models), [model.version for model in models]
            scores = {row["id"]: dict(zip(names, scores_of(scorer, row["text"]), strict=True)) for row in fetched}
            self.labeller.queue.add_scores(scores)

    def _must_be_outdated(self) -> None:
        if not self.versions.live().is_outdated:
            raise UserError(
                msg(
                    "the {category} model in use is not from an earlier release, so it needs no upgrade.",
                    category=self.versions.category,
                )
            )


def _nothing_to_learn(category: str, unread: int) -> str:
    if unread <= 0:
        return msg(
            "the {category} model agrees with every label already, so there is nothing to learn.", category=category
        )
    return nmsg(
        "{n} labelled page has no text and could not be fetched. The {category} model agrees with the other labels.",
        "{n} labelled pages have no text and could not be fetched. The {category} model agrees with the other labels.",
        unread,
        category=category,
    )
