"""Fitting a purpose: a ranker that tells lessons, or lists of headlines, from all other pages."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from model.category import Purpose, PurposeKind
from model.scoring import PAGE_BOUND
from model.support.arrays import BoolArray, FloatArray, Int32Array
from training.dataset.augmentation import Example
from training.dataset.documents import is_from
from training.dataset.sample_weights import sample_weights
from training.dataset.split import DataSplit
from training.dataset.synthesis import padded
from training.features.occurrences import occurrences_of
from training.features.selection import select_features
from training.fit.weights import Weights, WindowedDesign, fit_page_weights


@dataclass(frozen=True)
class _Method:
    bound: float
    attributes: int
    padded_share: float
    """Of the category's pages, how many are also shown with a page of the purpose pasted around them."""
    gain: float
    """Multiplies the fitted weights and bias."""


_METHODS: dict[PurposeKind, _Method] = {
    # A lesson's words are easily pasted, so they get the tighter bound.
    "lesson": _Method(bound=3.0, attributes=512, padded_share=0.0, gain=1.0),
    # Real articles have headlines all around them, and must not count as lists.
    "headlines": _Method(bound=4.0, attributes=192, padded_share=0.2, gain=2.0),
}
MIN_PAGES = 30
# How many examples to fit to: those of the purpose, other harmless ones, and those of the category.
_MOST_SPARED, _MOST_HARMLESS, _MOST_POSITIVES = 3500, 2000, 1500
# The category's pages weigh this much, beside the other pages that lack the purpose.
_POSITIVES_WEIGHT = 0.5


def fit_purpose(
    kind: PurposeKind,
    spared: list[Example],
    others: list[Example],
    split: DataSplit,
    groups: Int32Array,
    barred: BoolArray | None = None,
) -> Purpose | None:
    """`spared` have the purpose, and `others` do not. None if there are too few, or no word tells them apart.

    `barred` marks the words that may speak against the purpose, but not for it.
    """
    method, seed = _METHODS[kind], split.config.seed
    if min(len({id(example.page) for example in side}) for side in (spared, others)) < MIN_PAGES:
        return None
    rng = random.Random(seed)

    def some(examples: list[Example], most: int) -> list[Example]:
        """Made-up examples come first, since they were written to fill the gaps of the rest."""
        shuffled = rng.sample(examples, len(examples))
        return sorted(shuffled, key=lambda example: not is_from(example.page, split.config.fit_only))[:most]

    spared = some(spared, _MOST_SPARED)
    harmless = some([example for example in others if not example.positive], _MOST_HARMLESS)
    positives = some([example for example in others if example.positive], _MOST_POSITIVES)
    pasted = padded(positives, [example.text for example in spared], method.padded_share, seed)
    examples = [
        replace(example, positive=row < len(spared))
        for row, example in enumerate(spared + harmless + positives + pasted)
    ]
    has_purpose = np.array([example.positive for example in examples])
    weight = sample_weights(examples, replace(split.config, limits=()))
    if harmless and positives:
        first = len(spared) + len(harmless)
        weight[first:] *= _POSITIVES_WEIGHT * weight[len(spared) : first].sum() / weight[first:].sum()
        weight[~has_purpose] /= weight[~has_purpose].sum()

    real, budget = len(examples) - len(pasted), min(method.attributes, 128 + len(spared) // 3)
    choice = select_features(examples[:real], weight[:real], groups, in_rounds=True, seed=seed, budget=budget)
    if not choice.preferred.any():
        return None
    found = choice.occurrences([example.words for example in examples])
    # The page's sum is bounded, so with a lower bias no page could earn the whole discount.
    least_bias = (method.bound - PAGE_BOUND) / method.gain
    unwanted = set() if barred is None else choice.having(barred)
    weights = fit_page_weights(found, has_purpose, weight, unwanted, least_bias)
    # In a model file, what speaks for allowing a page is negative.
    attributes = replace(choice, preferred=~choice.preferred).attributes(split, -method.gain * weights.values)
    return Purpose(
        kind=kind, bound=method.bound, bias=round(-method.gain * weights.bias, 3) + 0.0, attributes=attributes
    )


def discounts(purposes: Sequence[Purpose], numbers: dict[str, int], pages: Sequence[Int32Array]) -> FloatArray:
    """Shape (pages, 2): each page's discount as a lesson, before the page's bound applies, and as a list."""
    total = np.zeros((len(pages), 2))
    for purpose in purposes:
        design = WindowedDesign(occurrences_of(purpose.attributes, numbers, pages))
        total[:, int(purpose.kind != "lesson")] += np.clip(-design.log_odds(Weights.of(purpose)), 0, purpose.bound)
    return total
