"""The mathematics of LexRank and FlexRank (Rodrigues, UFMS 2016, chapter 3), on sparse 0/1 matrices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from model.support.arrays import BoolArray, FloatArray, IndexArray

# Candidates are tried this many at a time, doubling while none passes. The next keeper is usually near.
_FIRST_BLOCK = 128


class Odds(NamedTuple):
    order: IndexArray
    """Column numbers by falling odds ratio; equal ratios keep the order of the columns."""
    preferred: IndexArray
    """For each column, the value (0 or 1) that speaks for the positive class."""
    ratio: FloatArray


def presence(matrix: Any) -> sparse.csr_array:
    """1 where `matrix` is above zero, as a sparse matrix that stores only those."""
    result = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    result.sum_duplicates()
    result.data = (result.data > 0).astype(np.float64)
    result.eliminate_zeros()
    return result


def rank_by_odds(X: sparse.csr_array, positive: BoolArray, weight: FloatArray | None = None) -> Odds:
    """LexRank's order, with one added to every count."""
    weight = np.ones(len(positive)) if weight is None else weight
    positives, negatives = weight * positive, weight * ~positive
    positives_with, negatives_with = X.T @ positives, X.T @ negatives
    # LR(1) / LR(0) as one fraction, so that equal ratios of whole counts are equal floats.
    for_one = (positives_with + 1) * (negatives.sum() - negatives_with + 1)
    for_zero = (negatives_with + 1) * (positives.sum() - positives_with + 1)
    ratio = np.maximum(for_one, for_zero) / np.minimum(for_one, for_zero)
    return Odds(np.argsort(-ratio, kind="stable"), (for_one > for_zero).astype(np.intp), ratio)


def select_by_gain(
    columns: sparse.csc_array,
    positive: BoolArray,
    candidates: IndexArray,
    preferred: IndexArray,
    min_gain: float,
    weight: FloatArray | None = None,
) -> tuple[IndexArray, FloatArray]:
    """FlexRank's walk: keep each candidate that raises training AUC by more than `min_gain`.

    The attributes kept so far split the rows into cells. In a cell with Pos positives and Neg negatives, of which TP
    and FP have the preferred value, a candidate gains (TP·Neg - Pos·FP) / 2. Weighting a positive row by +Neg and a
    negative one by -Pos turns the sum over all cells, for many candidates at once, into one sparse product.

    Returns the kept columns in order, and their gains.
    """
    weight = np.ones(len(positive)) if weight is None else weight
    positives, negatives = weight * positive, weight * ~positive
    pairs = 2 * positives.sum() * negatives.sum()
    # An attribute can only reorder pairs in which one of the two rows has it.
    reach = np.maximum(columns.T @ positives / positives.sum(), columns.T @ negatives / negatives.sum()) / 2
    candidates = candidates[reach[candidates] >= min_gain * (1 - 1e-9)]
    by_candidate = sparse.csr_array(columns[:, candidates].T)
    rows, starts, sign = by_candidate.indices, by_candidate.indptr, 2 * preferred[candidates] - 1

    kept: list[int] = []
    gains: list[float] = []
    cell = np.zeros(len(positive), dtype=np.intp)
    at, block, pull = 0, _FIRST_BLOCK, None
    while at < len(candidates):
        if pull is None:
            pull = positives * np.bincount(cell, negatives)[cell] - negatives * np.bincount(cell, positives)[cell]
        gain = sign[at : at + block] * (by_candidate[at : at + block] @ pull) / pairs
        passing = np.flatnonzero(gain > min_gain)
        if not passing.size:
            at, block = at + block, 2 * block
            continue
        chosen = at + int(passing[0])
        kept.append(candidates[chosen])
        gains.append(gain[passing[0]])
        having = rows[starts[chosen] : starts[chosen + 1]]
        cell[having] = cell.max() + 1 + np.unique(cell[having], return_inverse=True)[1]
        at, block, pull = chosen + 1, _FIRST_BLOCK, None
    return np.array(kept, dtype=np.intp), np.array(gains)


def select_in_rounds(
    columns: sparse.csc_array,
    positive: BoolArray,
    candidates: IndexArray,
    preferred: IndexArray,
    min_gain: float,
    budget: int,
    weight: FloatArray | None = None,
) -> IndexArray:
    """Walk, set the kept attributes aside, and walk again over the rest, asking for less when nothing passes."""
    chosen, left = np.array([], dtype=np.intp), np.arange(len(candidates))
    columns, preferred = columns[:, candidates], preferred[candidates]
    while len(chosen) < budget and min_gain > 1e-5:
        kept, _ = select_by_gain(columns, positive, left, preferred, min_gain, weight)
        chosen, left = np.concatenate([chosen, kept]), left[~np.isin(left, kept)]
        if not len(kept):
            min_gain /= 2
    return candidates[chosen[:budget]]


def lexicographic_keys(X: sparse.csr_array, preferred: IndexArray) -> NDArray[Any]:
    """One key for each row of `X`, whose columns are in ranking order. Keys compare exactly as the rows rank."""
    width = X.shape[1]
    if width <= 52:  # Up to here a float holds every bit.
        return np.asarray(X @ ((2 * preferred - 1) * 2.0 ** np.arange(width)[::-1]))
    # A row is the list of its ones, each larger the earlier it comes and negative where 0 is preferred, ended by a
    # zero. The first difference between two such lists is the first attribute at which the rows differ.
    X = X.sorted_indices()
    middle = 1 << 31
    entries = (middle + (2 * preferred[X.indices] - 1) * (width - X.indices.astype(np.int64))).astype(">u4").tobytes()
    end = middle.to_bytes(4)
    keys = np.empty(X.shape[0], dtype=object)
    keys[:] = [entries[4 * start : 4 * stop] + end for start, stop in zip(X.indptr[:-1], X.indptr[1:], strict=True)]
    return keys
