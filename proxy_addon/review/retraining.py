"""Running the trainer on the labels, through temporary files, and scoring the labels with its result."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from model.category import CategoryModel, Strictness, card_of, save_model
from model.scoring import Scorer
from model.support.errors import UserError, file_error
from proxy_addon.filtering.rules import Rules
from proxy_addon.review.labelling import Labeller
from proxy_addon.review.model_versions import ModelVersion, ModelVersions
from proxy_addon.review.queue import ReviewQueue
from proxy_addon.storage.database import Row


@dataclass(frozen=True)
class Job:
    corpus: Path
    base: Path
    out: Path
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
    version: ModelVersion
    changes: list[ScoredLabel]
    """The labelled pages whose verdict it changes."""


def strictnesses(rules: Rules, category: str) -> list[Strictness]:
    """Those in use for a category, the one that most groups have first."""
    used = [group.strictness[category] for group in rules.groups if not group.settings.log_only]
    used = used or [rules.everyone_else.strictness[category]]
    return sorted(dict.fromkeys(used), key=lambda one: -used.count(one))


def retrain(labeller: Labeller, versions: ModelVersions, strictness: Strictness, trainer: Trainer) -> None:
    """Make a model from the live one and the labels, and propose it."""
    category, live = versions.category, versions.live().model
    if not any(row["category"] == category for row in labeller.queue.labelled()):
        raise UserError(f"no page is labelled for {category} yet. Review some first.")
    try:
        with tempfile.TemporaryDirectory(prefix="lexgate-") as folder:
            corpus, base, out = (Path(folder, name) for name in ("labels.jsonl", "live.json", "new.json"))
            job = Job(corpus, base, out, category, strictness)
            with job.corpus.open("w", encoding="utf-8") as file:
                file.writelines(labeller.training_records(category))
            if not job.corpus.stat().st_size:
                raise UserError(
                    f"no page labelled for {category} has its text, or can be fetched. Add some by address."
                )
            save_model(live, job.base)
            trainer(job)
            versions.propose(*(path.read_text(encoding="utf-8") for path in (job.out, card_of(job.out))))
    except OSError as error:
        raise file_error(error.filename or tempfile.gettempdir(), error) from error
    if (proposed := versions.proposed()) and proposed.model.version == live.version:
        versions.discard()
        raise UserError(f"the {category} model agrees with every label already, so there is nothing to learn.")


def score_labels(queue: ReviewQueue, models: list[CategoryModel], strictness: Strictness) -> Iterator[ScoredLabel]:
    """The labelled pages of the models' category that have their text."""
    scorer = Scorer(models)
    for row in (row for row in queue.labelled_with_text(models[0].category) if row["text"] is not None):
        tally = scorer.tally(row["text"])
        blocked = (scorer.blocking_score(tally, n) > model.thresholds[strictness] for n, model in enumerate(models))
        yield ScoredLabel({**row, "text": None}, tuple(blocked))


def changes(queue: ReviewQueue, live: ModelVersion, proposed: ModelVersion) -> list[ScoredLabel]:
    """The labelled pages whose verdict the proposed model changes."""
    judged = score_labels(queue, [live.model, proposed.model], proposed.revision.strictness)
    return [page for page in judged if page.blocked[0] != page.blocked[1]]
