"""A FlexRank model for short texts: multinomial logistic weights over the features that FlexRank selected."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from model.searches.lexicon import read_data
from model.searches.topics import TOPICS

BIAS = "(bias)"
"""The feature that every search has. The threshold is folded into its weights."""
SCALE = 100
"""Weights are whole hundredths of a natural logarithm."""

# Abuse taken for another topic may be reported to the abuser, so it wins unless another is e times as likely.
_HEAD_START = {"abuse": SCALE}


class Classifier:
    """`weights` has, for each feature, what it adds to the log-odds of each of `TOPICS` against a harmless search."""

    def __init__(self, weights: Mapping[str, Sequence[int]]) -> None:
        self._weights = weights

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
        return list(map(sum, zip(self._weights[BIAS], *filter(None, map(self._weights.get, features)), strict=True)))


@cache
def builtin_classifier() -> Classifier:
    rows = (line.split("\t") for line in read_data("weights.tsv").splitlines() if not line.startswith("# "))
    return Classifier({row[0]: tuple(map(int, row[1:])) for row in rows})


def _pooled(sums: Sequence[int]) -> float:
    most = max(sums)
    return most / SCALE + math.log(sum([math.exp((each - most) / SCALE) for each in sums]))
