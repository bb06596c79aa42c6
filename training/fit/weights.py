"""The weighted ranker's weights: logistic regression, with max pooling over each page's decayed windows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from model.category import CategoryModel
from model.scoring import PAGE_BOUND, page_scale
from model.support.arrays import BoolArray, FloatArray
from model.support.compiled import prefer_compiled
from model.tally import FAR, PASSAGE_FADE, PHRASE_FADE
from training.features.occurrences import Occurrences
from training.fit import windows

_STEPS = 100
_STEP_SIZE = 0.05
_PENALTY = 1e-3
# The bias has further to move than any weight, so its steps are larger.
_BIAS_SCALE = 5.0
_FADES = np.array(PHRASE_FADE), np.array(PASSAGE_FADE)
_loops = prefer_compiled(windows)


@dataclass(frozen=True)
class Weights:
    values: FloatArray
    """Shape (3, attributes): phrase, passage and page."""
    bias: float

    @classmethod
    def of(cls, model: CategoryModel) -> "Weights":
        return cls(np.array([(item.phrase, item.passage, item.page) for item in model.attributes]).T, model.bias)


class WindowedDesign:
    """The design matrix of a set of pages. It depends on the weights, since they decide which window scores most."""

    def __init__(self, occurrences: Occurrences) -> None:
        self._occurrences = occurrences
        self._attributes = occurrences.attributes.astype(np.intp)
        self._amounts: FloatArray = _loops.amounts(
            occurrences.attributes, occurrences.places, occurrences.starts, occurrences.width
        )
        scales = np.array([page_scale(words) for words in occurrences.lengths.tolist()])
        self._whole = sparse.csr_array(occurrences.matrix(self._amounts) * scales[:, None])

    def linearise(self, weights: Weights) -> tuple[FloatArray, list[sparse.csr_array]]:
        """Each page's log-odds, and their derivatives by the three kinds of weight."""
        occurrences = self._occurrences
        whole = np.tanh(self._whole @ weights.values[2] / PAGE_BOUND)
        log_odds, slopes = weights.bias + PAGE_BOUND * whole, []
        for values, fade in zip(weights.values, _FADES, strict=False):
            gains = values.take(self._attributes) * self._amounts
            sums, begins, ends = _loops.max_decayed_windows(gains, occurrences.places, occurrences.starts, fade)
            log_odds = log_odds + sums
            sizes = ends - begins
            rows = np.concatenate([[0], np.cumsum(sizes)])
            inside = np.arange(rows[-1]) + np.repeat(begins - rows[:-1], sizes)
            distance = np.minimum(occurrences.places[np.repeat(ends - 1, sizes)] - occurrences.places[inside], FAR)
            entries = self._amounts[inside] * fade[distance], occurrences.attributes[inside], rows
            slopes.append(sparse.csr_array(entries, shape=self._whole.shape))
        flattening = np.repeat(1 - whole**2, np.diff(self._whole.indptr))
        entries = self._whole.data * flattening, self._whole.indices, self._whole.indptr
        return log_odds, [*slopes, sparse.csr_array(entries, shape=self._whole.shape)]


def fit_weights(
    occurrences: Occurrences, positive: BoolArray, importance: FloatArray, preferred: BoolArray, trust: FloatArray
) -> Weights:
    """Minimise the weighted log loss.

    `trust` widens the prior of the attributes with the better odds ratios, so that they carry the score rather than a
    crowd of weak ones.
    """
    sign, first = np.where(positive, 1.0, -1.0), np.where(preferred, 0.1, -0.05)
    return adam(
        WindowedDesign(occurrences),
        lambda log_odds: -sign * importance * special.expit(-sign * log_odds),
        preferred,
        prior=Weights(np.zeros((3, occurrences.width)), 0.0),
        unit=Weights(np.stack([trust, trust, np.ones(occurrences.width)]), _BIAS_SCALE),
        start=Weights(np.stack([first, first, np.zeros(occurrences.width)]), -1.0),
    )


def adam(
    pages: WindowedDesign,
    error: Callable[[FloatArray], FloatArray],
    preferred: BoolArray,
    *,
    prior: Weights,
    unit: Weights,
    start: Weights,
) -> Weights:
    """Minimise by Adam, as max pooling makes the loss non-smooth. `error` gives its derivative by each log-odds.

    An L2 penalty draws the weights towards `prior`. Their offsets from it, `start` too, are in multiples of `unit`.
    The phrase and passage weights keep the sign that FlexRank found.
    """
    centre, units, position = (np.append(weights.values, weights.bias) for weights in (prior, unit, start))
    lowest, highest, signed = np.full_like(position, -np.inf), np.full_like(position, np.inf), 2 * len(preferred)
    at_zero, speaks_for = -centre[:signed] / units[:signed], np.tile(preferred, 2)
    lowest[:signed], highest[:signed] = np.where(speaks_for, at_zero, -np.inf), np.where(speaks_for, np.inf, at_zero)

    def weights() -> Weights:
        scaled = centre + position * units
        return Weights(scaled[:-1].reshape(3, -1), float(scaled[-1]))

    momentum, size = np.zeros_like(position), np.zeros_like(position)
    for step in range(1, _STEPS + 1):
        log_odds, slopes = pages.linearise(weights())
        errors = error(log_odds)
        gradient = np.concatenate([*(slope.T @ errors for slope in slopes), [errors.sum()]]) * units
        gradient[:-1] += _PENALTY * position[:-1]
        momentum += 0.2 * (gradient - momentum)
        size += 0.01 * (gradient**2 - size)
        direction = momentum / (1 - 0.8**step) / (np.sqrt(size / (1 - 0.99**step)) + 1e-7)
        position = np.clip(position - _STEP_SIZE * min(1, 2 - 2 * step / (_STEPS + 1)) * direction, lowest, highest)
    return weights()
