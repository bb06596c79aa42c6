"""Turning a page's counts into a score for each category."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from operator import itemgetter
from typing import NamedTuple, cast

from model import tally
from model.category import Attribute, CategoryModel, Part, PurposeKind
from model.support.compiled import prefer_compiled
from model.tally import Tally
from model.text.json_keys import key_text
from model.text.words import WordSplitter

# Under this many words there is too little to judge by.
MIN_WORDS = 20
# The most, in log-odds, that the page as a whole can add to its top-scoring windows or, with the discount for a
# lesson, take from them.
PAGE_BOUND = 5.0
# A score within this many log-odds of its threshold is doubtful.
NEAR = 2.0
_EVIDENCE_TERMS, _PURPOSE_TERMS = 10, 5
# A smaller discount, in log-odds, is not worth explaining.
_LEAST_SHOWN = 0.1
_PURPOSES = {"lesson": "teaches or helps", "headlines": "a list of headlines"}
_counting = prefer_compiled(tally)


@dataclass(frozen=True, slots=True)
class Evidence:
    term: str
    """A word or a pair of words, as the page has it."""
    weight: float
    """About what it added to the log-odds."""


@dataclass(frozen=True, slots=True)
class Discount:
    purpose: PurposeKind
    amount: float
    """What it took from the log-odds."""
    terms: tuple[str, ...]
    score_without: float
    """What the page would have scored without it."""

    @property
    def description(self) -> str:
        return f"{_PURPOSES[self.purpose]} ({', '.join(self.terms)})" if self.terms else _PURPOSES[self.purpose]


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


class _Counted(NamedTuple):
    """A part, and the number under which a tally has its sums. Those of its purposes follow."""

    part: Part
    number: int
    knots: list[tuple[float, float]]
    """Each of its own thresholds and the model's, in log-odds, rising. Empty if it has none of its own."""
    most_added: float
    """A bound on what stretching to the model's scale can add."""


class Scorer:
    """Several category models, prepared to be counted together."""

    def __init__(self, models: Iterable[CategoryModel], *, reads_keys: bool = False) -> None:
        """It uses the parts that read text or, with `reads_keys`, those that read the field names of JSON."""
        self.models = tuple(models)
        self._attributes: list[Sequence[Attribute]] = []
        self._parts = [
            [self._count(model, part) for part in model.parts if part.reads_keys == reads_keys] for model in self.models
        ]
        self.for_keys: Scorer | None = None
        """The scorer for field names, if any model reads them."""
        if not reads_keys and any(part.reads_keys for model in self.models for part in model.parts):
            self.for_keys = Scorer(self.models, reads_keys=True)
        self._index = _counting.Index(self._attributes)
        self._starts = [0, *accumulate(map(len, self._attributes))]
        self._scales = [[int(pattern, 16) for pattern in model.scale] for model in self.models]

    def _count(self, model: CategoryModel, part: Part) -> _Counted:
        number = len(self._attributes)
        self._attributes += [part.attributes, *(purpose.attributes for purpose in part.purposes)]
        own = part.thresholds or {}
        knots = sorted((log_odds(own[name]), log_odds(model.thresholds[name])) for name in own)
        return _Counted(part, number, knots, max((models - own for own, models in knots), default=0) + 1e-6)

    def tally(self, text: str = "") -> Tally:
        """Start a page. `text` must end between two words."""
        page = cast(Tally, _counting.Tally(self._index))
        if text:
            page.add(text.encode(errors="replace"), WordSplitter().fold)
        return page

    def readings(self, page: Tally, json_text: str) -> list[tuple["Scorer", Tally]]:
        """The page's text and, if it is JSON and a model reads them, its field names. Each comes with its scorer."""
        if self.for_keys and json_text:
            return [(self, page), (self.for_keys, self.for_keys.tally(key_text(json_text)))]
        return [(self, page)]

    def score(self, page: Tally, number: int = 0) -> float:
        """From 0 to 1, for the model at `number`. Higher is more of the category."""
        return self.score_and_log_odds(page, number)[0]

    def score_and_log_odds(self, page: Tally, number: int = 0) -> tuple[float, float]:
        """The score, and the same on a scale that does not saturate."""
        model = self.models[number]
        if model.ranker == "lexicographic" and self._parts[number]:
            pattern, scale = pattern_of(model.attributes, self.present(page, number)), self._scales[number]
            score = (bisect_left(scale, pattern) + bisect_right(scale, pattern)) / (2 * len(scale))
            return score, log_odds(score)
        highest = self._highest(page, number)[1] if self._parts[number] else -math.inf
        return score_of(highest), highest

    def exceeds(self, page: Tally, number: int, least: float) -> bool:
        """Whether the log-odds are above `least`. For a page that is far below, this costs less than scoring it."""
        if self.models[number].ranker == "lexicographic" or not self._parts[number]:
            return self.score_and_log_odds(page, number)[1] > least
        return self._highest(page, number, least)[1] > least

    def blocking_score(self, page: Tally, number: int = 0) -> float:
        """The score to compare with a threshold. A page with too little text is never blocked, so it scores nothing."""
        return self.score(page, number) if page.words >= MIN_WORDS else 0.0

    def present(self, page: Tally, number: int = 0) -> set[int]:
        """The places, in the main part's own order, of the attributes that the page has."""
        subject = self._parts[number][0].number
        first = self._starts[subject]
        return {attribute - first for attribute, _, _ in page.found(first, self._starts[subject + 1])}

    def evidence(self, page: Tally, number: int = 0) -> tuple[Evidence, ...]:
        """The terms that raised the score most."""
        if not self._parts[number]:
            return ()
        is_weighted = self.models[number].ranker == "weighted"
        found = self._weighed(page, self._highest(page, number)[0].number, preferred=1)
        return tuple(
            Evidence(term, weight) for term, weight in found[:_EVIDENCE_TERMS] if weight > 0 or not is_weighted
        )

    def discounts(self, page: Tally, number: int = 0) -> tuple[Discount, ...]:
        """What the score lost for the page's purpose, and why."""
        if not self._parts[number]:
            return ()
        counted, scale, found = self._highest(page, number)[0], page_scale(page.words), []
        amounts = _discounts(page, counted, scale)
        left = _total(page, counted.number, counted.part.bias, scale) - sum(amounts)
        for at, (purpose, amount) in enumerate(zip(counted.part.purposes, amounts, strict=True), counted.number + 1):
            if amount >= _LEAST_SHOWN:
                terms = (term for term, weight in reversed(self._weighed(page, at, preferred=0)) if weight < 0)
                without = score_of(_rescaled(left + amount, counted.knots))
                found.append(Discount(purpose.kind, amount, tuple(islice(terms, _PURPOSE_TERMS)), without))
        return tuple(found)

    def _highest(self, page: Tally, number: int, least: float = -math.inf) -> tuple[_Counted, float]:
        """The part that makes most of the page, and its log-odds: after its discounts, and on the model's scale."""
        scale, best, highest = page_scale(page.words), self._parts[number][0], least
        for one in self._parts[number]:
            total = _total(page, one.number, one.part.bias, scale)
            if total + one.most_added > highest and _rescaled(total, one.knots) > highest:  # or its discounts are moot
                value = _rescaled(total - sum(_discounts(page, one, scale)), one.knots)
                if value > highest:
                    best, highest = one, value
        return best, highest

    def _weighed(self, page: Tally, counted: int, *, preferred: int) -> list[tuple[str, float]]:
        """The term and weight of each of the page's attributes with this preferred value, from the highest down."""
        attributes, first, scale = self._attributes[counted], self._starts[counted], page_scale(page.words)
        found = []
        for attribute, term, count in page.found(first, self._starts[counted + 1]):
            if (item := attributes[attribute - first]).preferred == preferred:
                # Repeats count logarithmically, since no one window holds them all.
                weight = (item.phrase + item.passage) * (1 + math.log(count)) + item.page * scale * count
                found.append((self._index.terms[term], weight))
        return sorted(found, key=itemgetter(1), reverse=True)


def strongest(readings: Sequence[tuple[Scorer, Tally]], number: int = 0) -> tuple[Scorer, Tally]:
    """The reading that the model at `number` scores highest."""
    if len(readings) == 1:
        return readings[0]
    return max(readings, key=lambda reading: reading[0].blocking_score(reading[1], number))


def _rescaled(value: float, knots: list[tuple[float, float]]) -> float:
    """Stretch a part's log-odds so that each of its thresholds falls on the model's, and one score serves them all."""
    above = bisect_left(knots, (value,))
    if 0 < above < len(knots):
        (low, new_low), (high, new_high) = knots[above - 1 : above + 1]
        return new_low + (value - low) * (new_high - new_low) / (high - low)
    own, models = knots[-1 if above else 0] if knots else (0, 0)
    return value + (models - own)


def _total(page: Tally, counted: int, bias: float, scale: float) -> float:
    phrase, passage, whole = page.sums(counted)
    return bias + phrase + passage + _bounded(whole, scale)


def _discounts(page: Tally, counted: _Counted, scale: float) -> list[float]:
    """A lesson's shares the bound of the page as a whole, so that a pasted lesson can never take more than that."""
    amounts, room = [], PAGE_BOUND + _bounded(page.sums(counted.number)[2], scale)
    for number, purpose in enumerate(counted.part.purposes, counted.number + 1):
        amount = min(max(0.0, -_total(page, number, purpose.bias, scale)), purpose.bound)
        if purpose.kind == "lesson":
            amount = min(amount, room)
            room -= amount
        amounts.append(amount)
    return amounts


def score_of(log_odds: float) -> float:
    return 0.5 + math.tanh(log_odds / 2) / 2


def _bounded(whole: float, scale: float) -> float:
    return PAGE_BOUND * math.tanh(whole * scale / PAGE_BOUND)
