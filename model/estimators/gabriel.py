"""The Gabriel graph, and its relatives with other powers of distance."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from model.support.arrays import BoolArray, FloatArray

# Several n-by-n matrices of floats live at once. At this size they take about 2 GB.
MAX_ROWS = 7000
# A point exactly on the sphere does not block an edge, whichever way rounding falls.
_TOLERANCE = 1 - 1e-9
_SCREENING_NEIGHBOURS = 32
# This many rows of distances stay in the processor's cache.
_BLOCK = 16


def check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise ValueError(
            f"{rows:,} rows need n-by-n matrices of {5 * 8 * rows**2 / 1e9:.1f} GB. At most {MAX_ROWS:,} rows fit: "
            "train on a sample."
        )


def gabriel_graph(X: ArrayLike, exponent: float = 2, *, screen: bool = True) -> sparse.csr_array:
    """Join rows i and j of `X` unless some row k has d(i,k)^p + d(j,k)^p < d(i,j)^p, where p is `exponent`.

    2 gives the Gabriel graph, and more a subgraph of it. Returns a symmetric boolean matrix. Screening first rules
    pairs out by each row's nearest neighbours; it gives the same graph, sooner unless the graph is nearly complete.

    >>> gabriel_graph([[0], [1], [2]]).toarray().astype(int)
    array([[0, 1, 0],
           [1, 0, 1],
           [0, 1, 0]])
    """
    return sparse.csr_array(join(powered_distances(check_array(X, dtype=np.float64), exponent), screen=screen))


def powered_distances(X: FloatArray, exponent: float) -> FloatArray:
    if not exponent >= 2:
        raise ValueError(f"exponent must be at least 2, not {exponent!r}.")
    check_rows(len(X))
    # From differences: the shortcut through dot products loses the exact zeros between twins.
    return np.asarray(cdist(X, X, "sqeuclidean") ** (exponent / 2))


def join(powers: FloatArray, *, screen: bool = True) -> BoolArray:
    """The graph from a matrix of powered distances. k = i and k = j give only equality, so they need no masking."""
    size = len(powers)
    joined = np.ones((size, size), dtype=bool)
    if screen and size > _SCREENING_NEIGHBOURS:
        for i, row in enumerate(powers):
            nearest = np.argpartition(row, _SCREENING_NEIGHBOURS)[:_SCREENING_NEIGHBOURS]
            joined[i] = (powers[nearest] + row[nearest, None]).min(axis=0) >= _TOLERANCE * row
    joined = np.triu(joined & joined.T, 1)
    for i, row in enumerate(powers):
        others = np.flatnonzero(joined[i])
        for at in range(0, len(others), _BLOCK):
            block = others[at : at + _BLOCK]
            joined[i, block] = (powers[block] + row).min(axis=1) >= _TOLERANCE * row[block]
    return joined | joined.T
