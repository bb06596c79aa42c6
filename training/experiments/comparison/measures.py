"""AUC, average precision and recall at 1% wrong blocks, for many weightings of the sites at once."""

import numpy as np
from scipy import sparse

from model.support.arrays import BoolArray, FloatArray, IndexArray

MEASURES = ("auc", "average_precision", "recall_at_1_percent")
# The recall is measured at one wrong block in this many harmless pages.
PAGES_PER_WRONG_BLOCK = 100


class Ranking:
    """One method's order of one fold's pages. `positive`, `scores` and `sites` have shape (pages,).

    The measures equal scikit-learn's with `sample_weight`. Those would sort the pages again for every resample, which
    takes hours on 25,000 pages.

    >>> ranking = Ranking(np.array([True, False, True, False]), np.array([4.0, 3, 2, 1]), np.arange(4))
    >>> ranking.measure(np.ones((4, 1))).round(2)
    array([[0.75, 0.83, 0.5 ]])
    """

    def __init__(self, positive: BoolArray, scores: FloatArray, sites: IndexArray) -> None:
        # Recall changes only at a positive's score, so no other threshold matters. Negated, the highest comes first.
        thresholds = np.unique(-scores[positive])
        reaches, exceeds = (np.searchsorted(thresholds, -scores, side) for side in ("left", "right"))

        def count(first_threshold: IndexArray, pages: BoolArray) -> sparse.csr_array:
            """Shape (thresholds + 1, sites). The last row is for the pages below every threshold."""
            entries = np.ones(pages.sum()), (first_threshold[pages], sites[pages])
            return sparse.csr_array(entries, shape=(len(thresholds) + 1, sites.max() + 1))

        self._positives = count(reaches, positive)
        self._negatives_reaching = count(reaches, ~positive)
        self._negatives_exceeding = count(exceeds, ~positive)

    def measure(self, weights: FloatArray) -> FloatArray:
        """From how many times each site counts, of shape (sites, resamples), to shape (resamples, `MEASURES`)."""
        gained = self._positives @ weights
        caught = gained.cumsum(axis=0)
        wrong = (self._negatives_reaching @ weights).cumsum(axis=0)
        wrong_without_ties = (self._negatives_exceeding @ weights).cumsum(axis=0)
        positives, negatives = caught[-1], wrong[-1]

        def mean_over_positives(values: FloatArray) -> FloatArray:
            return np.asarray(np.einsum("tr,tr->r", gained, values) / positives)

        auc = 1 - mean_over_positives(wrong + wrong_without_ties) / (2 * negatives)
        average_precision = mean_over_positives(caught / np.maximum(caught + wrong, 1))
        recall = mean_over_positives(wrong <= negatives / PAGES_PER_WRONG_BLOCK)
        return np.stack([auc, average_precision, recall], axis=1)
