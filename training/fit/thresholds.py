"""Thresholds, set on harmless pages that training did not see."""

import math
from collections.abc import Sequence

import numpy as np

from model.category import WRONG_BLOCK_RATES, Strictness
from model.support.arrays import FloatArray
from training.dataset.config import Limit
from training.dataset.documents import Document, is_from

# A narrow corpus is far easier than the web, and would give thresholds that are too low. These are the floors.
_MIN_THRESHOLDS: dict[Strictness, float] = {"lenient": 0.25, "standard": 0.1, "strict": 0.03}
# With too few negatives to measure a false-positive rate, the model's probabilities are taken at face value.
_MIN_UNMEASURED_THRESHOLDS: dict[Strictness, float] = {"lenient": 0.7, "standard": 0.5, "strict": 0.3}


def pages_needed(strictness: Strictness) -> int:
    return math.ceil(1 / WRONG_BLOCK_RATES[strictness])


def ordinary(pages: Sequence[Document], limits: Sequence[Limit]) -> list[bool]:
    """Which pages stand for the ordinary web: all but those that a limit marks as harder."""
    hard = frozenset().union(*(limit.sources for limit in limits if limit.rate > WRONG_BLOCK_RATES["standard"]))
    return [not is_from(page, hard) for page in pages]


def calibrate(
    pages: Sequence[Document], scores: FloatArray, limits: Sequence[Limit], *, are_odds: bool
) -> dict[Strictness, float]:
    """The lowest threshold for each strictness that keeps every limit. `are_odds`: the scores are probabilities."""
    usual = scores[ordinary(pages, limits)]
    result = {}
    for strictness, rate in WRONG_BLOCK_RATES.items():
        factor = rate / WRONG_BLOCK_RATES["standard"]
        cuts = [
            cut(scores[[is_from(page, limit.sources) for page in pages]], min(limit.rate * factor, 0.99))
            for limit in limits
        ]
        lowest = (_MIN_THRESHOLDS if len(usual) >= pages_needed(strictness) else _MIN_UNMEASURED_THRESHOLDS)[strictness]
        result[strictness] = math.ceil(max(cut(usual, rate), *cuts, lowest * are_odds) * 1e6) / 1e6
    return result


def cut(scores: FloatArray, rate: float) -> float:
    """The lowest score that at most `rate` of `scores` exceed."""
    return float(np.sort(scores)[-1 - int(rate * len(scores))]) if len(scores) else 0.0
