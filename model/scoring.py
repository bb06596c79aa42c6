"""Turning a page's counts into a score for each category."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import cast

from model import tally
from model.category import Attribute, CategoryModel
from model.support.compiled import prefer_compiled
from model.tally import Tally
from model.text.words import WordSplitter

# Under this many words there is too little to judge by.
MIN_WORDS = 20
# The most, in log-odds, that the page as a whole can add to its top-scoring windows or take from them.
PAGE_BOUND = 5.0
# A score within this many log-odds of its threshold is doubtful.
NEAR = 2.0
_EVIDENCE_TERMS = 10
_counting = prefer_compiled(tally)


@dataclass(frozen=True, slots=True)
class Evidence:
    term: str
    """A word or a pair of words, as the page has it."""
    weight: float
    """About what it added to the log-odds."""


def page_scale(words: int) -> float:
    """The length normalisation: what the whole page's sum is multiplied by."""
    return 8 / math.sqrt(words + 300)


def log_odds(score: float) -> float:
    score = min(max(score, 1e-12), 1 - 1e-12)
    return math.log(score / (1 - score))


def distance(score: float, threshold: float) -> float:
    """In log-odds."""
    return abs(log_odds(score) - log_odds(threshold))


def is_near(score: float, threshold: float) -> bool:
    """Whether a verdict is doubtful."""
    return distance(score, threshold) < NEAR


def pattern_of(attributes: Sequence[Attribute], present: Collection[int]) -> int:
    """One bit for each attribute in order, set where the page has the preferred value. A larger number ranks higher."""
    return int("".join("01"[(number in present) == item.preferred] for number, item in enumerate(attributes)), 2)


class Scorer:
    """Several category models, prepared to be counted together."""

    def __init__(self, models: Iterable[CategoryModel]) -> None:
        self.models = tuple(models)
        self.languages = frozenset(code for model in self.models for code in model.language_codes)
        self._index = _counting.Index(self.models)
        self._starts = [0, *accumulate(len(model.attributes) for model in self.models)]
        self._scales = [[int(pattern, 16) for pattern in model.scale] for model in self.models]

    def tally(self, text: str = "") -> Tally:
        """Start a page. `text` must end between two words."""
        page = cast(Tally, _counting.Tally(self._index))
        if text:
            page.add(text.encode(errors="replace"), WordSplitter().fold)
        return page

    def score(self, page: Tally, number: int = 0) -> float:
        """From 0 to 1, for the model at `number`. Higher is more of the category."""
        model = self.models[number]
        if model.ranker == "lexicographic":
            pattern, scale = pattern_of(model.attributes, self.present(page, number)), self._scales[number]
            return (bisect_left(scale, pattern) + bisect_right(scale, pattern)) / (2 * len(scale))
        phrase, passage, whole = page.sums(number)
        total = model.bias + phrase + passage + PAGE_BOUND * math.tanh(whole * page_scale(page.words) / PAGE_BOUND)
        return 0.5 + math.tanh(total / 2) / 2

    def blocking_score(self, page: Tally, number: int = 0) -> float:
        """The score to compare with a threshold. A page with too little text is never blocked, so it scores nothing."""
        return self.score(page, number) if page.words >= MIN_WORDS else 0.0

    def present(self, page: Tally, number: int = 0) -> set[int]:
        """The places, in the model's own order, of the attributes that the page has."""
        first = self._starts[number]
        return {attribute - first for attribute, _, _ in page.found(first, self._starts[number + 1])}

    def evidence(self, page: Tally, number: int = 0) -> tuple[Evidence, ...]:
        """The terms that raised the score most."""
        model, first, scale = self.models[number], self._starts[number], page_scale(page.words)
        found = []
        for attribute, term, count in page.found(first, self._starts[number + 1]):
            item = model.attributes[attribute - first]
            # Repeats count logarithmically, since no one window holds them all.
            weight = (item.phrase + item.passage) * (1 + math.log(count)) + item.page * scale * count
            if item.preferred and (weight > 0 or model.ranker == "lexicographic"):
                found.append(Evidence(self._index.terms[term], weight))
        return tuple(sorted(found, key=lambda evidence: -evidence.weight)[:_EVIDENCE_TERMS])
