"""How models judge the labelled pages. A model agrees with a label if it does so at every strictness in use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from model.category import WRONG_BLOCK_RATES, CategoryModel, Strictness
from model.revision import LabelStrictness
from model.scoring import Scorer
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.review.learnt_labels import count_withdrawn, has_learnt
from proxy_addon.review.model_versions import ModelVersion
from proxy_addon.review.queue import ReviewQueue, known_score
from proxy_addon.storage.database import Row


@dataclass(frozen=True)
class ScoredLabel:
    """A labelled page, without its text."""

    row: Row
    strictness: Strictness
    blocked: tuple[bool, ...]
    """By each of the models that were asked for."""

    def agrees(self, model: int = 0) -> bool:
        return bool(self.blocked[model] == self.row["label"])


@dataclass(frozen=True)
class ModelStatus:
    category: str
    live: ModelVersion
    strictnesses: list[Strictness]
    """Those in use."""
    labels: list[Row]
    scored: list[ScoredLabel]
    proposed: ModelVersion | None

    @property
    def disagreements(self) -> list[ScoredLabel]:
        return [page for page in self.scored if not page.agrees()]

    @property
    def unseen(self) -> list[ScoredLabel]:
        """Those that the model has not learnt from, and so are a fair test of it."""
        return [page for page in self.scored if not has_learnt(self.live, page.row)]

    @property
    def withdrawn(self) -> int:
        return count_withdrawn(self.live, self.labels)


def strictnesses(rules: Rules, category: str, labels: Iterable[Row]) -> list[Strictness]:
    """Those of the groups that block a category, the one that most have first."""
    enforced = [group for group in rules.groups if not group.settings.log_only]
    groups = [group for group in enforced if _blocks(group, category)] or enforced
    # The devices that match no group count once one of them has reported a page.
    unmatched = {row["group"] for row in labels} - rules.groups_by_name.keys()
    if not groups or rules.everyone_else.settings.name in unmatched:
        groups = [*groups, rules.everyone_else]
    used = [group.strictness[category] for group in groups]
    return sorted(dict.fromkeys(used), key=lambda one: -used.count(one))


def label_strictness(used: Iterable[Strictness]) -> LabelStrictness:
    """A harmless page is hardest to allow for the strictest group, and another to block for the most lenient."""
    rising = sorted(used, key=WRONG_BLOCK_RATES.__getitem__)
    return {False: rising[-1], True: rising[0]}


def scores_of(scorer: Scorer, text: str) -> list[float]:
    tally = scorer.tally(text)
    return [scorer.blocking_score(tally, number) for number in range(len(scorer.models))]


def score_labels(queue: ReviewQueue, models: list[CategoryModel], used: Sequence[Strictness]) -> Iterator[ScoredLabel]:
    """The labelled pages of the models' category, less those without text that one of the models has never read."""
    scorer, strictness_of = Scorer(models), label_strictness(used)
    for row in queue.labelled_with_text(models[0].category):
        if row["text"] is None:
            scores = [score for model in models if (score := known_score(row, model.version)) is not None]
        else:
            scores = scores_of(scorer, row["text"])
        if len(scores) == len(models):
            strictness = strictness_of[row["label"]]
            blocked = (score > model.thresholds[strictness] for score, model in zip(scores, models, strict=True))
            yield ScoredLabel({**row, "text": None}, strictness, tuple(blocked))


def _blocks(group: Group, category: str) -> bool:
    return category in group.categories or any(category in rule.block for rule in group.settings.schedule)
