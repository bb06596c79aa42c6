"""LexRank and FlexRank as scikit-learn classifiers."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from model.estimators.selection import Bools, Floats, Ints, lexicographic_keys, presence, rank_by_odds, select_by_gain


class _LexicographicRanker(ClassifierMixin, BaseEstimator):
    """Of two rows, the one with the preferred value at the first attribute where they differ ranks higher."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X` of shape (rows, attributes), dense or sparse, in which any value above zero counts as 1."""
        X, y = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError(f"{type(self).__name__} needs rows of two classes, and y has {len(self.classes_)} class.")
        self._fit_binary(presence(X), np.asarray(y == self.classes_[1]))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Each row's mid-rank among the training rows, from 0 to 1, less `threshold_`."""
        return self._mid_rank(self._keys(X)) - self.threshold_

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row: the second of `classes_` above the cut."""
        above = self.decision_function(X) > 0
        return np.asarray(self.classes_[above.astype(np.intp)])

    def compare(self, A: ArrayLike, B: ArrayLike) -> Ints:
        """Row by row: 1 where `A` ranks above `B`, -1 where below, and 0 for a tie. Exact at any width."""
        a, b = self._keys(A), self._keys(B)
        return np.asarray((a > b).astype(np.intp) - (a < b))

    def rank(self, X: ArrayLike) -> Ints:
        """Row numbers from the most positive to the least. Exact at any width; tied rows keep their order."""
        return np.argsort(-np.unique(self._keys(X), return_inverse=True)[1], kind="stable")

    def _select(self, X: sparse.csr_array, positive: Bools, order: Ints, preferred: Ints) -> Ints:
        return order

    def _fit_binary(self, X: sparse.csr_array, positive: Bools) -> None:
        odds = rank_by_odds(X, positive)
        self.attributes_ = self._select(X, positive, odds.order, odds.preferred)
        self.preferred_values_ = odds.preferred[self.attributes_]
        self.odds_ratios_ = odds.ratio[self.attributes_]

        keys = lexicographic_keys(X[:, self.attributes_], self.preferred_values_)
        self._patterns, pattern = np.unique(keys, return_inverse=True)
        self._share_below = np.concatenate([[0], np.cumsum(np.bincount(pattern))]) / len(pattern)
        # Raising the cut past a pattern gains its negatives and loses its positives.
        right = np.concatenate([[0], np.cumsum(np.bincount(pattern, np.where(positive, -1, 1)))])
        self.threshold_ = float(self._share_below[np.argmax(right)])

    def _keys(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        matrix = validate_data(self, X, accept_sparse=["csr", "csc"], reset=False)
        return lexicographic_keys(presence(matrix[:, self.attributes_]), self.preferred_values_)

    def _mid_rank(self, keys: NDArray[Any]) -> Floats:
        below, not_above = np.searchsorted(self._patterns, keys), np.searchsorted(self._patterns, keys, side="right")
        return np.asarray((self._share_below[below] + self._share_below[not_above]) / 2)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # on continuous columns, of which only the sign is seen
        return tags


class LexRank(_LexicographicRanker):
    """Ranks rows by all their binary attributes, taken in order of falling odds ratio.

    After `fit`: `attributes_` (column numbers, in order), and for each its `preferred_values_` and `odds_ratios_`;
    `threshold_`, the cut in the order with the best training accuracy.

    >>> LexRank().fit([[1, 0], [1, 1], [0, 1], [0, 0]], [1, 1, 0, 0]).attributes_
    array([0, 1])
    """


class FlexRank(_LexicographicRanker):
    """LexRank over only those attributes that raise training AUC by more than `min_gain`, a fraction of AUC.

    After `fit`: what `LexRank` has, and `gains_`, the AUC that each attribute added.

    >>> FlexRank().fit([[1, 0], [1, 1], [0, 1], [0, 0]], [1, 1, 0, 0]).attributes_
    array([0])
    """

    def __init__(self, min_gain: float = 0.002) -> None:
        self.min_gain = min_gain

    def _select(self, X: sparse.csr_array, positive: Bools, order: Ints, preferred: Ints) -> Ints:
        if not isinstance(self.min_gain, Real) or not 0 <= self.min_gain <= 0.5:
            raise ValueError(f"min_gain is a fraction of AUC from 0 to 0.5, not {self.min_gain!r}.")
        kept, self.gains_ = select_by_gain(X.tocsc(), positive, order, preferred, self.min_gain)
        return kept
