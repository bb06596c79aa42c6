"""A FlexRank model for short texts: multinomial logistic weights over the features that FlexRank selected."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from operator import lshift

from model.searches.lexicon import read_data
from model.searches.topics import TOPICS

BIAS = "(bias)"
"""The feature that every search has. The threshold is folded into its weights."""
SCALE = 100
"""Weights are whole hundredths of a natural logarithm."""

# Abuse taken for another topic may be reported to the abuser, so it wins unless another is e times as likely.
_HEAD_START = {"abuse": SCALE}
# A feature's weights lie side by side in one integer, so one addition serves every topic.
_LANE_BITS = 30
_SHIFTS = range(0, _LANE_BITS * len(TOPICS), _LANE_BITS)
_LANE_MASK = (1 << _LANE_BITS) - 1
# Sums start half way up their lanes, so that a negative one does not borrow from the next.
_LANE_ZERO = 1 << (_LANE_BITS - 1)


class Classifier:
    """`weights` has, for each feature, what it adds to the log-odds of each of `TOPICS` against a harmless search."""

    def __init__(self, weights: Iterable[tuple[str, Iterable[int]]]) -> None:
        self._packed = {feature: sum(map(lshift, row, _SHIFTS)) for feature, row in weights}
        self._start = self._packed.pop(BIAS) + sum(_LANE_ZERO << shift for shift in _SHIFTS)

    def topic(self, features: Iterable[str]) -> str | None:
        """The likeliest topic, if the odds of all topics together are above the threshold."""
        sums = self._sums(features)
        if _pooled(sums) <= 0:
            return None
        return max(zip(TOPICS, sums, strict=True), key=lambda pair: pair[1] + _HEAD_START.get(pair[0], 0))[0]

    def score(self, features: Iterable[str]) -> float:
        """The log-odds that a search is worrying, less the threshold."""
        return _pooled(self._sums(features))

    def _sums(self, features: Iterable[str]) -> list[int]:
        packed = sum(map(self._packed.get, features, repeat(0)), self._start)
        return [(packed >> shift & _LANE_MASK) - _LANE_ZERO for shift in _SHIFTS]


@cache
def builtin_classifier() -> Classifier:
    rows = (line.split("\t") for line in read_data("weights.tsv").splitlines() if not line.startswith("# "))
    return Classifier((row[0], map(int, row[1:])) for row in rows)


def _pooled(sums: Sequence[int]) -> float:
    most = max(sums)
    return most / SCALE + math.log(sum([math.exp((each - most) / SCALE) for each in sums]))
