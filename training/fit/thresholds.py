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
# With too few negatives to measure a false-positive rate, or no real positives to show what a lower threshold would
# gain, the model's probabilities are taken at face value.
_MIN_UNMEASURED_THRESHOLDS: dict[Strictness, float] = {"lenient": 0.7, "standard": 0.5, "strict": 0.3}
# A part may block pages in other parts' languages at this share of the rate, so that it costs those next to nothing.
# The main part has the whole rate, as it would if there were no other.
_FOREIGN_SHARE = 0.2


def pages_needed(strictness: Strictness) -> int:
    return math.ceil(1 / WRONG_BLOCK_RATES[strictness])


def ordinary(pages: Sequence[Document], limits: Sequence[Limit]) -> list[bool]:
    """Which pages stand for the ordinary web: all but those that a limit marks as harder."""
    hard = frozenset().union(*(limit.sources for limit in limits if limit.rate > WRONG_BLOCK_RATES["standard"]))
    return [not is_from(page, hard) for page in pages]


def calibrate(
    pages: Sequence[Document],
    scores: FloatArray,
    limits: Sequence[Limit],
    *,
    are_odds: bool,
    foreign: FloatArray | None = None,
    is_main: bool = False,
    has_real_positives: bool = True,
) -> dict[Strictness, float]:
    """The lowest threshold for each strictness that keeps every limit.

    `are_odds`: the scores are probabilities. `foreign` are the scores of harmless pages that belong to other parts.
    """
    usual, limited = scores[ordinary(pages, limits)], [[is_from(p, one.sources) for p in pages] for one in limits]
    result = {}
    for strictness, rate in WRONG_BLOCK_RATES.items():
        factor = rate / WRONG_BLOCK_RATES["standard"]
        cuts = [cut(scores[rows], min(limit.rate * factor, 0.99)) for limit, rows in zip(limits, limited, strict=True)]
        cuts.append(0.0 if foreign is None else cut(foreign, rate * (1 if is_main else _FOREIGN_SHARE)))
        is_measured = has_real_positives and len(pages) >= pages_needed(strictness)
        lowest = (_MIN_THRESHOLDS if is_measured else _MIN_UNMEASURED_THRESHOLDS)[strictness]
        result[strictness] = math.ceil(max(cut(usual, rate), *cuts, lowest * are_odds) * 1e6) / 1e6
    return result


def cut(scores: FloatArray, rate: float) -> float:
    """The lowest score that at most `rate` of `scores` exceed."""
    return float(np.sort(scores)[-1 - int(rate * len(scores))]) if len(scores) else 0.0
