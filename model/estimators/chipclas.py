"""CHIP-CLAS and AM-CHIP-CLAS (Gomes, Torres and Braga, UFMG): classifiers by the support edges of a graph."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from model.estimators.gabriel import check_rows, join, powered_distances
from model.estimators.lmnn import LMNN
from model.support.arrays import BoolArray, FloatArray

# Queries are scored in batches of about this many query-edge pairs.
_BATCH_PAIRS = 1 << 19


class ChipClas(ClassifierMixin, BaseEstimator):
    """Each edge that joins the two classes gives a hyperplane, and those nearest a query outvote the rest.

    Rows in the overlap of the classes are discarded first. `exponent` 4 reproduces the paper's figures, and 2 is the
    Gabriel graph that it defines. `scale` centres each column and divides it by its largest magnitude.

    After `fit`: `discarded_fraction_`; `support_rows_`, and `support_edges_`, pairs of (positive, negative) places in
    it. Two classes only; wrap it in `OneVsRestClassifier` for more.

    >>> ChipClas().fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[2], [3]])
    array([0, 1])
    """

    def __init__(self, exponent: float = 4, scale: bool = True) -> None:
        self.exponent = exponent
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_rows(len(rows))
        check_classification_targets(labels)
        if (kind := type_of_target(labels, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs rows of two classes, and y has 1 class.")
        positive = np.asarray(labels == self.classes_[1])
        self._centre = rows.mean(axis=0) if self.scale else np.zeros(rows.shape[1])
        # A constant column says nothing, so it becomes 0 whatever a query holds there.
        spread = np.where(np.ptp(rows, axis=0) > 0, abs(rows - self._centre).max(axis=0), np.inf)
        self._spread = spread if self.scale else np.ones(rows.shape[1])
        self._learn_metric((rows - self._centre) / self._spread, positive)
        rows = self._map(rows)

        powers = powered_distances(rows, self.exponent)
        graph = join(powers)
        kept = _outside_overlap(graph, positive)
        self.discarded_fraction_, self._prior = float(1 - kept.mean()), float(2 * positive.mean() - 1)
        if not kept.all():  # Removing rows makes new edges, so the graph is built again.
            rows, positive, powers = rows[kept], positive[kept], powers[np.ix_(kept, kept)]
            graph = join(powers)
        # Twins of opposite classes give no direction.
        edges = np.argwhere(graph & positive[:, None] & ~positive & (powers > 0))
        ends, places = np.unique(edges, return_inverse=True)
        self.support_rows_, self.support_edges_ = rows[ends], places.reshape(-1, 2)
        self._squared_lengths = powers[edges[:, 0], edges[:, 1]] ** (2 / self.exponent)
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """The vote, from -1 to 1."""
        check_is_fitted(self)
        queries = self._map(validate_data(self, X, dtype=np.float64, reset=False))
        if not len(self.support_edges_):
            return np.full(len(queries), self._prior)
        size = max(1, _BATCH_PAIRS // len(self.support_edges_))
        return np.concatenate([self._vote(queries[at : at + size]) for at in range(0, len(queries), size)])

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        above = self.decision_function(X) > 0
        return np.asarray(self.classes_[above.astype(np.intp)])

    def _learn_metric(self, X: FloatArray, positive: BoolArray) -> None:
        """CHIP-CLAS keeps the Euclidean one."""

    def _map(self, X: FloatArray) -> FloatArray:
        return np.asarray((X - self._centre) / self._spread)

    def _vote(self, queries: FloatArray) -> FloatArray:
        # The side of each hyperplane and the distance to each midpoint both follow from the distances to the ends.
        squared = cdist(queries, self.support_rows_, "sqeuclidean")
        to_positive, to_negative = (squared.take(ends, axis=1) for ends in self.support_edges_.T)
        # The floor gives a query on a midpoint all the weight, instead of dividing by zero.
        distance = np.sqrt(np.maximum((to_positive + to_negative) / 2 - self._squared_lengths / 4, 1e-24))
        weight = softmax(distance.max(axis=1, keepdims=True) ** 2 / distance, axis=1)
        # A query on the hyperplane is on its negative side, whichever way rounding falls.
        side = np.where(to_negative - to_positive > 1e-9 * self._squared_lengths, 1, -1)
        return np.asarray((weight * side).sum(axis=1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class AmChipClas(ChipClas):
    """CHIP-CLAS in a metric learnt by `LMNN`, with each row's neighbours in the Gabriel graph as its targets.

    After `fit`: what `ChipClas` has, and `metric_`, the fitted `LMNN`.
    """

    def __init__(self, exponent: float = 4, scale: bool = True, max_iter: int = 50) -> None:
        super().__init__(exponent, scale)
        self.max_iter = max_iter

    def _learn_metric(self, X: FloatArray, positive: BoolArray) -> None:
        self.metric_ = LMNN("graph", max_iter=self.max_iter).fit(X, positive)
        self.n_iter_ = self.metric_.n_iter_

    def _map(self, X: FloatArray) -> FloatArray:
        return np.asarray(super()._map(X) @ self.metric_.components_.T)


def _outside_overlap(graph: BoolArray, positive: BoolArray) -> BoolArray:
    """Keep the rows whose share of like neighbours reaches their class's mean; or all, if every row has one."""
    quality = (graph & (positive[:, None] == positive)).sum(axis=1) / graph.sum(axis=1)
    if quality.min() > 0:
        return np.ones(len(graph), dtype=bool)
    # The float mean of equal values can exceed them, which would remove a whole class.
    return np.asarray(quality >= np.where(positive, quality[positive].mean(), quality[~positive].mean()) - 1e-12)
