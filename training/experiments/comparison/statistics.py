"""A paired cluster bootstrap over sites, with its intervals and tests.

Pages of one site resemble each other, so sites are resampled and not pages. The models are not trained again.
"""

from collections.abc import Sequence

import numpy as np

from model.support.arrays import BoolArray, FloatArray, IndexArray
from training.experiments.comparison.measures import Ranking

CONFIDENCE = 0.95
# No p-value is under 2 / (RESAMPLES + 1), and Holm's correction multiplies that by the number of tests.
RESAMPLES = 9999
# The weights of this many resamples stay in the processor's cache.
_BATCH = 100


def bootstrap(
    positive: BoolArray,
    sites: IndexArray,
    scores: Sequence[FloatArray],
    rng: np.random.Generator,
    resamples: int = RESAMPLES,
) -> tuple[FloatArray, FloatArray]:
    """One fold's measures, of shape (methods, measures), and their replicates: (methods, resamples, measures).

    `scores` has an array for each method. All get the same resamples, so the differences of replicates are paired.
    """
    rankings = [Ranking(positive, of_method, sites) for of_method in scores]
    observed = np.array([ranking.measure(np.ones((sites.max() + 1, 1)))[0] for ranking in rankings])
    batches = (draw_sites(positive, sites, min(_BATCH, resamples - at), rng) for at in range(0, resamples, _BATCH))
    return observed, np.concatenate([[ranking.measure(weights) for ranking in rankings] for weights in batches], axis=1)


def draw_sites(positive: BoolArray, sites: IndexArray, resamples: int, rng: np.random.Generator) -> FloatArray:
    """How often each site is drawn, with replacement. Shape (sites, resamples).

    A resample that lacks a class has no measures, and is drawn again.
    """
    count = sites.max() + 1
    pages = np.stack([np.bincount(sites, positive), np.bincount(sites, ~positive)])
    weights = np.zeros((count, resamples))
    while (lacking := (pages @ weights == 0).any(axis=0)).any():
        weights[:, lacking] = rng.multinomial(count, np.full(count, 1 / count), lacking.sum()).T
    return weights


def interval(replicates: FloatArray) -> tuple[float, float]:
    """The percentile interval."""
    low, high = np.quantile(replicates, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def p_value(differences: FloatArray) -> float:
    """Two-sided, for no difference: the level at which the percentile interval of the replicates reaches zero."""
    differences = differences.round(12)  # Equal measures may have been summed in different orders.
    smaller_tail = min(np.count_nonzero(differences <= 0), np.count_nonzero(differences >= 0))
    return min(1.0, 2 * (int(smaller_tail) + 1) / (len(differences) + 1))


def holm(p_values: FloatArray) -> FloatArray:
    """Holm's step-down adjustment, which bounds the chance of any false finding however the tests depend on each other.

    >>> holm(np.array([0.01, 0.04, 0.03]))
    array([0.03, 0.06, 0.06])
    """
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def effective_sites(pages_by_site: IndexArray) -> float:
    """Kish's effective number: as many sites of equal size would give a mean as steady."""
    return float(pages_by_site.sum() ** 2 / (pages_by_site**2).sum())
