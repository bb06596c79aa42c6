"""The methods that are compared, and the pairs of them that are tested."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, Normalizer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from model.category import Ranker
from model.estimators import AmChipClas, ChipClas, LexRank
from model.support.arrays import BoolArray, FloatArray
from model.support.errors import UserError
from training.experiments.comparison.trainer import Fold, Pages, classes, select_words

MIN_PAGES_PER_WORD = 3
# CLAS is near chance on raw words: their graph is nearly complete. It gets few, dense dimensions instead.
CLAS_WORDS, CLAS_DIMENSIONS = 256, 30


@dataclass(frozen=True)
class Fitted:
    score: Callable[[Pages], FloatArray]
    attributes: int
    discarded: float | None = None


@dataclass(frozen=True)
class Method:
    fit: Callable[[Fold], Fitted]
    on_sample: bool = False
    """Whether `fit` is given the fold's sample, and so learns even its features from no other page."""


def _flexrank(fold: Fold, ranker: Ranker) -> Fitted:
    return Fitted(*fold.fit_flexrank(ranker))


def _bags(fold: Fold) -> tuple[sparse.csr_matrix, BoolArray, Callable[[Pages], sparse.csr_matrix]]:
    """The training pages' counts and classes, and a function that counts the same words in other pages."""
    pages = fold.training_pages()
    counts = fold.word_counts(pages)
    columns = np.flatnonzero(counts.getnnz(axis=0) >= MIN_PAGES_PER_WORD)
    if not len(columns):
        raise UserError(f"no word is in {MIN_PAGES_PER_WORD} training pages. Add more pages.")
    return counts[:, columns], classes(pages), lambda others: fold.word_counts(others)[:, columns]


def _on_all_words(*steps: BaseEstimator) -> Method:
    def fit(fold: Fold) -> Fitted:
        counts, positive, count = _bags(fold)
        pipeline = clone(make_pipeline(*steps)).fit(counts, positive)

        def score(pages: Pages) -> FloatArray:
            if isinstance(pipeline[-1], MultinomialNB):  # Its probabilities round to 0 and 1, which would tie.
                return np.ravel(np.diff(pipeline[-1].predict_joint_log_proba(pipeline[:-1].transform(count(pages)))))
            if hasattr(pipeline, "decision_function"):
                return np.asarray(pipeline.decision_function(count(pages)))
            return np.asarray(pipeline.predict_proba(count(pages))[:, 1])

        used = getattr(pipeline[-1], "feature_importances_", np.ones(counts.shape[1]))
        return Fitted(score, int(np.count_nonzero(used)))

    return Method(fit)


def _clas(fold: Fold, kind: type[ChipClas]) -> Fitted:
    counts, positive, count = _bags(fold)
    columns = select_words(counts, positive, CLAS_WORDS)
    if len(columns) < 2:
        raise UserError("fewer than two words set the classes apart. Check the labels, and add more pages.")
    # scikit-learn takes seeds of 32 bits.
    reduce = TruncatedSVD(min(CLAS_DIMENSIONS, len(columns) - 1), random_state=fold.seed % 2**32)
    pipeline = make_pipeline(_TF_IDF(), reduce, Normalizer(), kind()).fit(counts[:, columns], positive)
    return Fitted(
        lambda pages: pipeline.decision_function(count(pages)[:, columns]),
        len(columns),
        pipeline[-1].discarded_fraction_,
    )


_TF_IDF = partial(TfidfTransformer, sublinear_tf=True)

REFERENCE, FLEXRANK_ON_SAMPLE, AM_CHIP_CLAS = "FlexRank, weighted", "FlexRank, on the sample", "AM-CHIP-CLAS"
METHODS = {
    REFERENCE: Method(partial(_flexrank, ranker="weighted")),
    "FlexRank, lexicographic": Method(partial(_flexrank, ranker="lexicographic")),
    "LexRank": _on_all_words(LexRank()),
    FLEXRANK_ON_SAMPLE: Method(partial(_flexrank, ranker="weighted"), on_sample=True),
    "CHIP-CLAS": Method(partial(_clas, kind=ChipClas), on_sample=True),
    AM_CHIP_CLAS: Method(partial(_clas, kind=AmChipClas), on_sample=True),
    "Linear SVM": _on_all_words(_TF_IDF(), LinearSVC(class_weight="balanced", random_state=0)),
    "Naive Bayes": _on_all_words(Binarizer(), MultinomialNB()),
    "Decision tree": _on_all_words(Binarizer(), DecisionTreeClassifier(min_samples_leaf=10, random_state=0)),
    "k-NN": _on_all_words(_TF_IDF(), KNeighborsClassifier(9, weights="distance", metric="cosine")),
}
# Each is a method, and the one that it is tested against.
PAIRS = [*((name, REFERENCE) for name in METHODS if name != REFERENCE), (FLEXRANK_ON_SAMPLE, AM_CHIP_CLAS)]
