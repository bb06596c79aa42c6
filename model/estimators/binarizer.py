"""Numeric and nominal columns as the binary attributes that LexRank and FlexRank need."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data


class ColumnBinarizer(TransformerMixin, BaseEstimator):
    """A numeric column becomes `n_bins` equal-width bins, and a nominal one a column for each value.

    A column is nominal if it holds text, or if `nominal` lists its number. One of at most two values needs only one
    column. A missing value (None or NaN) and a value not seen in `fit` set nothing; a number out of range falls in the
    nearest bin. The output is sparse.

    >>> ColumnBinarizer(n_bins=2).fit_transform([[1.0, "a"], [9.0, "b"]]).toarray()
    array([[1., 0., 0.],
           [0., 1., 1.]])
    """

    def __init__(self, n_bins: int = 10, nominal: Sequence[int] | None = None) -> None:
        self.n_bins = n_bins
        self.nominal = nominal

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        if not isinstance(self.n_bins, Integral) or self.n_bins < 2:
            raise ValueError(f"n_bins must be a whole number from 2 up, not {self.n_bins!r}.")
        self.edges_: dict[int, NDArray[np.float64]] = {}
        self.values_: dict[int, list[Any]] = {}
        nominal = () if self.nominal is None else self.nominal
        for number, column in enumerate(self._columns(X, reset=True)):
            known = [value for value in column if value is not None and value == value]
            if number in nominal or any(isinstance(value, str) for value in known):
                values = sorted(set(known), key=lambda value: (not isinstance(value, Real), value))
                self.values_[number] = values[-1:] if len(values) <= 2 else values
            else:
                numbers = np.array(known or [0], dtype=np.float64)
                low, high = numbers.min(), numbers.max()
                self.edges_[number] = np.linspace(low, high, self.n_bins + 1 if high > low else 2)[1:-1]
        return self

    def transform(self, X: ArrayLike) -> sparse.csr_array:
        check_is_fitted(self)
        columns, start = [], 0
        for number, column in enumerate(self._columns(X, reset=False)):
            if number in self.values_:
                places = {value: place for place, value in enumerate(self.values_[number])}
                found, width = np.array([places.get(value, -1) for value in column]), len(places)
            else:
                numbers, edges = column.astype(np.float64), self.edges_[number]
                found, width = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers)), len(edges) + 1
            columns.append(np.where(found >= 0, start + found, -1))
            start += width
        table = np.array(columns, dtype=np.int32).T
        rows = np.nonzero(table >= 0)[0].astype(np.int32)
        return sparse.csr_array((np.ones(len(rows)), (rows, table[table >= 0])), shape=(len(table), start))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> NDArray[np.object_]:
        """Names such as `colour=red` and `age in bin 3`."""
        check_is_fitted(self)
        default = getattr(self, "feature_names_in_", [f"x{number}" for number in range(self.n_features_in_)])
        names: list[str] = []
        for number, name in enumerate(default if input_features is None else input_features):
            if number in self.values_:
                names += (f"{name}={value}" for value in self.values_[number])
            else:
                names += (f"{name} in bin {place}" for place in range(len(self.edges_[number]) + 1))
        return np.array(names, dtype=object)

    def _columns(self, X: Any, *, reset: bool) -> NDArray[Any]:
        # NumPy would turn the numbers of a mixed list into text.
        rows = np.array(X, dtype=object) if isinstance(X, list) else X
        return np.asarray(validate_data(self, rows, dtype=None, ensure_all_finite="allow-nan", reset=reset)).T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = []
        return tags
