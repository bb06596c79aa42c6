"""Running the trainer on the labels, and scoring the labels with its result."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from model.category import CategoryModel, Strictness, card_of, load_model, save_model
from model.scoring import Scorer
from model.support.errors import UserError
from proxy_addon.filtering.rules import Rules
from proxy_addon.review.labelling import Labeller
from proxy_addon.review.model_versions import ModelVersion, ModelVersions
from proxy_addon.review.queue import ReviewQueue
from proxy_addon.rules.overrides import descending_from
from proxy_addon.storage.database import Row


class WorseModelError(UserError):
    """The caller adds to the message how to install the model anyway."""


@dataclass(frozen=True)
class Job:
    records: list[str]
    """Lines of JSON Lines. They hold the pages' text, so they are never written to a file."""
    base: Path
    out: Path
    """Both are in a temporary folder that holds nothing else."""
    category: str
    strictness: Strictness


Trainer = Callable[[Job], None]
"""Runs the trainer in a process of its own, and raises `UserError` if that fails."""


@dataclass(frozen=True)
class ScoredLabel:
    """A labelled page, without its text."""

    row: Row
    blocked: tuple[bool, ...]
    """By each of the models that were asked for."""


@dataclass(frozen=True)
class ModelStatus:
    category: str
    live: ModelVersion
    strictnesses: list[Strictness]
    """Those in use. The labels are scored at the first."""
    labels: list[ScoredLabel]
    proposed: ModelVersion | None

    @property
    def disagreements(self) -> list[ScoredLabel]:
        return [page for page in self.labels if page.blocked[0] != page.row["label"]]

    @property
    def unseen(self) -> list[ScoredLabel]:
        """Labelled since the model was made, so it cannot have learnt them."""
        return [page for page in self.labels if page.row["time"] > (self.live.time or 0)]


@dataclass(frozen=True)
class Proposal:
    """A proposed model, compared with the live one."""

    version: ModelVersion
    live: ModelVersion
    labels: list[ScoredLabel]
    """Judged by the live model, then by this one."""

    @property
    def is_upgrade(self) -> bool:
        """Whether it brings in this release's built-in model. Its revision then compares it with that one."""
        return self.live.is_outdated and not self.version.is_outdated

    @property
    def changes(self) -> list[ScoredLabel]:
        """The labelled pages whose verdict it changes."""
        return [page for page in self.labels if page.blocked[0] != page.blocked[1]]

    @property
    def table(self) -> list[list[str]]:
        table = self.version.revision.table() if self.version.revision else []
        if table and self.is_upgrade:
            table[0][-2:] = "Built-in", "With your labels"
        return table

    @property
    def summary(self) -> str:
        """What an upgrade is, and how it compares with the live model, whose check pages are other ones."""
        if not self.is_upgrade:
            return ""
        origin = (
            "retrained with your labels"
            if self.version.revision
            else "as it ships, since no label had anything to teach it"
        )
        before, after = self._agreed
        agreement = (
            f"Of the labels whose text is kept, it agrees with {after} of {len(self.labels)}, "
            f"and the one in use with {before}."
            if self.labels
            else "No label has its text kept, so it cannot be compared with the one in use."
        )
        return f"This is the new built-in model, {origin}. {agreement}"

    @property
    def faults(self) -> list[str]:
        """The ways in which it is worse."""
        if self.version.is_outdated and not self.live.is_outdated:
            return ["it comes from an earlier built-in model than the one in use, and its figures compare it with that"]
        faults = self.version.revision.faults if self.version.revision else []
        if not self.is_upgrade:
            return faults
        before, after = self._agreed
        fewer = ["it agrees with fewer of the labels than the one in use"] * (after < before)
        return [f"{fault} than the built-in model" for fault in faults] + fewer

    @property
    def _agreed(self) -> list[int]:
        return [sum(page.blocked[model] == page.row["label"] for page in self.labels) for model in (0, 1)]


def strictnesses(rules: Rules, category: str) -> list[Strictness]:
    """Those in use for a category, the one that most groups have first."""
    used = [group.strictness[category] for group in rules.groups if not group.settings.log_only]
    used = used or [rules.everyone_else.strictness[category]]
    return sorted(dict.fromkeys(used), key=lambda one: -used.count(one))


def retrain(labeller: Labeller, versions: ModelVersions, strictness: Strictness, trainer: Trainer) -> None:
    """Make a model from the live one and the labels, and propose it."""
    category, live = versions.category, versions.live()
    if not any(row["category"] == category for row in labeller.queue.labelled()):
        raise UserError(f"no page is labelled for {category} yet. Review some first.")
    base = live.model if live.is_outdated else descending_from(versions.named.model, live.model)
    with _job(labeller, base, strictness) as job:
        if not job.records:
            raise UserError(f"no page labelled for {category} has its text, or can be fetched. Add some by address.")
        trainer(job)
        if load_model(job.out).version == base.version:
            raise UserError(f"the {category} model agrees with every label already, so there is nothing to learn.")
        versions.propose(*_result(job))


def upgrade(labeller: Labeller, versions: ModelVersions, strictness: Strictness, trainer: Trainer) -> None:
    """Propose this release's built-in model, retrained with the labels if they have anything to teach it."""
    named = versions.named
    _must_be_outdated(versions)
    with _job(labeller, descending_from(named.model, named.model), strictness) as job:
        result = job.base.read_text(encoding="utf-8"), named.card
        if job.records:
            trainer(job)
            if load_model(job.out).version != named.model.version:
                result = _result(job)
    _must_be_outdated(versions)  # An earlier run's proposal may have been installed meanwhile.
    versions.propose(*result)


def _must_be_outdated(versions: ModelVersions) -> None:
    if not versions.live().is_outdated:
        raise UserError(f"the {versions.category} model in use is not from an earlier release, so it needs no upgrade.")


@contextmanager
def _job(labeller: Labeller, base: CategoryModel, strictness: Strictness) -> Iterator[Job]:
    """It has no records if no labelled page has its text."""
    if records := list(labeller.training_records(base.category)):
        records += labeller.unlabelled_records()
    try:
        with tempfile.TemporaryDirectory(prefix="lexgate-") as folder:
            start, out = Path(folder, "base.json"), Path(folder, "new.json")
            save_model(base, start)
            yield Job(records, start, out, base.category, strictness)
    except OSError as error:
        raise UserError(f"retraining failed: {error}. Check the memory and the temporary folder.") from error


def _result(job: Job) -> tuple[str, str]:
    """The new model's file, and its card."""
    return job.out.read_text(encoding="utf-8"), card_of(job.out).read_text(encoding="utf-8")


def score_labels(queue: ReviewQueue, models: list[CategoryModel], strictness: Strictness) -> Iterator[ScoredLabel]:
    """The labelled pages of the models' category that have their text."""
    scorer = Scorer(models)
    for row in (row for row in queue.labelled_with_text(models[0].category) if row["text"] is not None):
        tally = scorer.tally(row["text"])
        blocked = (scorer.blocking_score(tally, n) > model.thresholds[strictness] for n, model in enumerate(models))
        yield ScoredLabel({**row, "text": None}, tuple(blocked))
