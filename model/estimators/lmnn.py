"""Large-margin nearest neighbour metric learning (Weinberger and Saul, 2009)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from model.estimators.gabriel import join, powered_distances
from model.support.arrays import BoolArray, FloatArray, IndexArray


class LMNN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learns a linear map that pulls each row's targets near, and pushes other classes a margin beyond them.

    A row's targets are of its own class: the `n_neighbors` nearest (`targets="nearest"`), or its neighbours in the
    Gabriel graph (`targets="graph"`). After `fit`: `components_`, the map, of shape (columns, columns).
    """

    def __init__(self, targets: str = "nearest", n_neighbors: int = 3, max_iter: int = 50) -> None:
        self.targets = targets
        self.n_neighbors = n_neighbors
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        if self.targets not in ("nearest", "graph"):
            raise ValueError(f'targets must be "nearest" or "graph", not {self.targets!r}.')
        for name in ("n_neighbors", "max_iter"):
            if not isinstance(getattr(self, name), Integral) or getattr(self, name) < 1:
                raise ValueError(f"{name} must be a whole number from 1 up, not {getattr(self, name)!r}.")
        distances, same = powered_distances(rows, 2), labels[:, None] == labels
        if same.all():
            raise ValueError("LMNN needs rows of at least two classes, and y has 1 class.")
        chosen = join(distances) if self.targets == "graph" else self._nearest(distances, same)
        targets = [np.flatnonzero(row) for row in chosen & same]
        arguments = rows - rows.mean(axis=0), targets, ~same
        result = minimize(
            loss, np.eye(rows.shape[1]).ravel(), arguments, "L-BFGS-B", jac=True, options={"maxiter": self.max_iter}
        )
        self.components_, self.n_iter_ = result.x.reshape(rows.shape[1], -1), int(result.nit)
        self._n_features_out = rows.shape[1]
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False) @ self.components_.T)

    def _nearest(self, distances: FloatArray, same: BoolArray) -> BoolArray:
        others = ~np.eye(len(same), dtype=bool)
        nearest = np.argsort(np.where(same & others, distances, np.inf), axis=1, kind="stable")[:, : self.n_neighbors]
        chosen = np.zeros_like(same)
        np.put_along_axis(chosen, nearest, True, axis=1)
        return chosen & others

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def loss(
    flat_map: FloatArray, X: FloatArray, targets: list[IndexArray], differs: BoolArray
) -> tuple[float, FloatArray]:
    """Σ D(i,j) + Σ max(0, 1 + D(i,j) - D(i,l)) over targets j and rows l of other classes, and its gradient.

    No triple is listed. Sorting a row's margins tells how often each of its distances appears in the sum.
    """
    mapped = X @ flat_map.reshape(X.shape[1], -1).T
    norms = np.einsum("ij,ij->i", mapped, mapped)
    distances = norms[:, None] + norms - 2 * mapped @ mapped.T
    uses, violations = np.zeros_like(distances), 0
    for i, own in enumerate(targets):
        if not len(own):
            continue
        own = own[np.argsort(distances[i, own])]
        margins = 1 + distances[i, own]
        impostors = np.flatnonzero(differs[i] & (distances[i] < margins[-1]))
        cleared = np.searchsorted(margins, distances[i, impostors], side="right")
        inside = np.cumsum(np.bincount(cleared, minlength=len(own)))
        uses[i, own], uses[i, impostors] = 1 + inside, cleared - len(own)
        violations += int(inside.sum())
    laplacian_of_x = (uses.sum(axis=0) + uses.sum(axis=1))[:, None] * X - uses @ X - uses.T @ X
    return float(np.vdot(uses, distances)) + violations, np.asarray(2 * mapped.T @ laplacian_of_x).ravel()
