"""Pages as bags of words, for the methods that take a matrix."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from model.estimators.selection import presence, rank_by_odds, select_in_rounds
from model.support.arrays import BoolArray, IndexArray
from training.dataset.augmentation import Example


def word_counts(examples: Sequence[Example], width: int) -> sparse.csr_matrix:
    words = [example.words for example in examples]
    starts = np.cumsum([0, *map(len, words)])
    matrix = sparse.csr_matrix((np.ones(starts[-1], np.float32), np.concatenate(words), starts), (len(words), width))
    matrix.sum_duplicates()
    return matrix.astype(np.float64)


def flexrank_columns(counts: sparse.csr_matrix, positive: BoolArray, budget: int) -> IndexArray:
    """Columns selected by FlexRank in rounds."""
    present = presence(counts)
    odds = rank_by_odds(present, positive)
    return select_in_rounds(present.tocsc(), positive, odds.order, odds.preferred, 0.002, budget)
