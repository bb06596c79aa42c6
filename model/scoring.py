"""Words to scores. Only the selected attributes are counted, in one pass for all categories."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from model.category import CategoryModel

# Under this many words there is too little to judge by.
FEWEST_WORDS = 20
_EVIDENCE_WORDS = 10


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    """From 0 to 1. Higher is more of the category."""
    evidence: tuple[tuple[str, float], ...]
    """The words that raised the score most, each with what it added."""


class Scorer:
    """Several category models, prepared to be counted together."""

    def __init__(self, models: Iterable[CategoryModel]) -> None:
        self.models = tuple(models)
        self.weights = [{a.word: a.weight for a in model.attributes} for model in self.models]
        self.scales = [[int(pattern, 16) for pattern in model.scale] for model in self.models]
        self.selected = frozenset(word for weights in self.weights for word in weights)

    def score(self, words: list[str]) -> list[Score]:
        """Score a whole page, for each model in order."""
        tally = Tally(self)
        tally.add(words)
        return tally.scores()


class Tally:
    """The counts of one page so far."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._counts: Counter[str] = Counter()
        self.words = 0

    def add(self, words: list[str]) -> None:
        self.words += len(words)
        self._counts.update(filter(self._scorer.selected.__contains__, words))

    def scores(self) -> list[Score]:
        scorer = self._scorer
        return [
            self._weighted(weights, model.bias) if model.ranker == "weighted" else self._lexicographic(weights, scale)
            for model, weights, scale in zip(scorer.models, scorer.weights, scorer.scales, strict=True)
        ]

    def _weighted(self, weights: dict[str, float], bias: float) -> Score:
        root = math.sqrt(max(self.words, 1))
        parts = [(w, weights[w] * math.log1p(n) / root) for w, n in self._counts.items() if w in weights]
        value = 0.5 + math.tanh((bias + math.fsum(part for _, part in parts)) / 2) / 2
        strongest = sorted(parts, key=lambda item: -item[1])[:_EVIDENCE_WORDS]
        return Score(value, tuple(item for item in strongest if item[1] > 0))

    def _lexicographic(self, weights: dict[str, float], scale: list[int]) -> Score:
        pattern = pattern_of(weights, self._counts)
        value = (bisect_left(scale, pattern) + bisect_right(scale, pattern)) / (2 * len(scale))
        found = [(word, weight) for word, weight in weights.items() if weight > 0 and word in self._counts]
        return Score(value, tuple(found[:_EVIDENCE_WORDS]))


def pattern_of(weights: dict[str, float], present: Collection[str]) -> int:
    """One bit for each attribute in order, set where the page has the preferred value. A larger number ranks higher."""
    return int("".join("01"[(word in present) == (weight > 0)] for word, weight in weights.items()), 2)
