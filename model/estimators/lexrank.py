"""LexRank and FlexRank as scikit-learn classifiers."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from model.estimators.selection import lexicographic_keys, presence, rank_by_odds, select_by_gain
from model.support.arrays import BoolArray, FloatArray, IndexArray


class _LexicographicRanker(ClassifierMixin, BaseEstimator):
    """Of two rows, the one with the preferred value at the first attribute where they differ ranks higher."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X` of shape (rows, attributes), dense or sparse, in which any value above zero counts as 1."""
        matrix, labels = validate_data(self, X, y, accept_sparse="csr")
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(presence(matrix), labels)

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Each row's mid-rank among the training rows, from 0 to 1, less `threshold_`; a column a class, if several."""
        matrix = self._checked(X)
        if len(self.classes_) > 2:
            return np.column_stack([ranker._score(matrix) for ranker in self.estimators_])
        return self._score(matrix)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row: the second of two above the cut, or the one of several that scores highest."""
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)])

    def compare(self, A: ArrayLike, B: ArrayLike) -> IndexArray:
        """Row by row: 1 where `A` ranks above `B`, -1 where below, and 0 for a tie. Exact at any width."""
        a, b = self._keys(self._checked(A)), self._keys(self._checked(B))
        return np.asarray((a > b).astype(np.intp) - (a < b))

    def rank(self, X: ArrayLike) -> IndexArray:
        """Row numbers from the most positive to the least. Exact at any width; tied rows keep their order."""
        return np.argsort(-np.unique(self._keys(self._checked(X)), return_inverse=True)[1], kind="stable")

    def _select(self, X: sparse.csr_array, positive: BoolArray, order: IndexArray, preferred: IndexArray) -> IndexArray:
        return order

    def _fit(self, X: sparse.csr_array, labels: NDArray[Any]) -> Self:
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs rows of at least two classes, and y has 1 class.")
        if len(self.classes_) == 2:
            self._fit_binary(X, np.asarray(labels == self.classes_[1]))
            return self
        self.estimators_: list[Self] = [clone(self) for _ in self.classes_]
        for ranker, name in zip(self.estimators_, self.classes_, strict=True):
            ranker.classes_, ranker.n_features_in_ = np.array([False, True]), self.n_features_in_
            ranker._fit_binary(X, np.asarray(labels == name))
        return self

    def _fit_binary(self, X: sparse.csr_array, positive: BoolArray) -> None:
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

    def _checked(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, accept_sparse=["csr", "csc"], reset=False)

    def _keys(self, matrix: Any) -> NDArray[Any]:
        if len(self.classes_) > 2:
            raise ValueError("Several classes have no single order. Use one class's ranker, from `estimators_`.")
        return lexicographic_keys(presence(matrix[:, self.attributes_]), self.preferred_values_)

    def _score(self, matrix: Any) -> FloatArray:
        keys = self._keys(matrix)
        below, not_above = np.searchsorted(self._patterns, keys), np.searchsorted(self._patterns, keys, side="right")
        return np.asarray((self._share_below[below] + self._share_below[not_above]) / 2 - self.threshold_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # on continuous columns, of which only the sign is seen
        return tags


class LexRank(_LexicographicRanker):
    """Ranks rows by all their binary attributes, taken in order of falling odds ratio.

    After `fit`: `attributes_` (column numbers, in order), and for each its `preferred_values_` and `odds_ratios_`;
    `threshold_`, the cut in the order with the best training accuracy. With more than two classes these belong to
    `estimators_`, which ranks each class against the rest.

    >>> LexRank().fit([[1, 0], [1, 1], [0, 1], [0, 0]], [1, 1, 0, 0]).attributes_
    array([0, 1])
    """

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add rows, giving exactly what `fit` on all of them would. The first call must name all the `classes`.

        New rows can reorder the attributes, and scores are ranks among all rows, so these are kept, sparse.
        """
        is_first = not hasattr(self, "classes_")
        if is_first and classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        named = self.classes_ if classes is None else np.unique(classes)
        if not is_first and not np.array_equal(named, self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as on the last call: {self.classes_!r}.")
        matrix, labels = validate_data(self, X, y, accept_sparse="csr", reset=is_first)
        check_classification_targets(labels)
        if not np.isin(labels, named).all():
            raise ValueError(f"y has {np.setdiff1d(labels, named)!r}, which is not among the classes {named!r}.")
        self.classes_, matrix = named, presence(matrix)
        if not is_first:
            matrix, labels = sparse.vstack([self._rows, matrix], format="csr"), np.append(self._labels, labels)
        return self._fit(matrix, labels)

    def _fit(self, X: sparse.csr_array, labels: NDArray[Any]) -> Self:
        self._rows: sparse.csr_array = X.astype(bool)
        self._labels: NDArray[Any] = labels
        return super()._fit(X, labels)


class FlexRank(_LexicographicRanker):
    """LexRank over only those attributes that raise training AUC by more than `min_gain`, a fraction of AUC.

    After `fit`: what `LexRank` has, and `gains_`, the AUC that each attribute added.

    >>> FlexRank().fit([[1, 0], [1, 1], [0, 1], [0, 0]], [1, 1, 0, 0]).attributes_
    array([0])
    """

    gains_: FloatArray

    def __init__(self, min_gain: float = 0.002) -> None:
        self.min_gain = min_gain

    def _select(self, X: sparse.csr_array, positive: BoolArray, order: IndexArray, preferred: IndexArray) -> IndexArray:
        if not isinstance(self.min_gain, Real) or not 0 <= self.min_gain <= 0.5:
            raise ValueError(f"min_gain is a fraction of AUC from 0 to 0.5, not {self.min_gain!r}.")
        kept, self.gains_ = select_by_gain(X.tocsc(), positive, order, preferred, self.min_gain)
        return kept
