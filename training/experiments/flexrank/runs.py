"""The thesis's experiment (chapter 4), one fold of one set at a time."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import ParameterSampler, StratifiedKFold, train_test_split
from sklearn.naive_bayes import BernoulliNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from model.estimators import FlexRank, LexRank
from model.support.arrays import BoolArray, FloatArray
from training.experiments.datasets import TEXT_SETS, thesis_set
from training.features.bag_of_words import flexrank_columns

# Kernels are held whole. The search for the SVM's and k-NN's settings, and the SVM itself, see at most this many rows.
SEARCH_ROWS, SVM_ROWS = 600, 6500
FIXED_GAIN = 0.005
_WEIGHTED_ATTRIBUTES = 1024

Scoring = Callable[[Any], FloatArray]


def fold_count(data: Path, name: str) -> int:
    return 5 if len(thesis_set(data, name)[1]) < 250 and name != "sonar" else 10


def run_fold(data: Path, name: str, fold: int, draws: int) -> dict[str, dict[str, float]]:
    """For each method: AUC, CPU seconds to train with its chosen settings and to score, and attributes used."""
    counts, y = thesis_set(data, name)
    train_pages, test = list(StratifiedKFold(fold_count(data, name), shuffle=True, random_state=0).split(y, y))[fold]
    X = counts.sign() if name in TEXT_SETS else counts.toarray()
    min_gain, svm_settings, neighbours = _search(X[train_pages], y[train_pages], draws, fold)
    methods: dict[str, tuple[Any, Callable[[Any, BoolArray], Any]]] = {
        "lexrank": (X, LexRank().fit),
        "flexrank": (X, FlexRank(min_gain).fit),
        "svm": (X, lambda X, y: _rbf_svm(X, y, **svm_settings)),
        "nb": (X, BernoulliNB(alpha=0.02).fit),
        "dt": (X, DecisionTreeClassifier(random_state=0).fit),
        # On 0 and 1, Euclidean distance orders rows as the thesis's matching distance does.
        "knn": (X, KNeighborsClassifier(neighbours, algorithm="brute").fit),
    }
    if name in TEXT_SETS:
        methods["fixed"] = X, FlexRank(FIXED_GAIN).fit
        methods["weighted"] = counts, _weighted
        methods["linear_svm"] = (
            counts,
            make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=0)).fit,
        )
    results = {}
    for method, (matrix, fit) in methods.items():
        seen, unseen = matrix[train_pages], matrix[test]
        start = time.process_time()
        fitted = fit(seen, y[train_pages])
        middle = time.process_time()
        scores = _scores(fitted, unseen)
        seconds = {"train_s": middle - start, "test_s": time.process_time() - middle}
        used = len(getattr(fitted, "attributes_", range(X.shape[1])))
        results[method] = {"auc": float(roc_auc_score(y[test], scores)), "attributes": used, **seconds}
    return results


def _scores(fitted: Any, X: Any) -> FloatArray:
    if callable(fitted):
        return np.asarray(fitted(X))
    if isinstance(fitted, BernoulliNB):  # Its probabilities round to 0 and 1, which would tie.
        return np.ravel(np.diff(fitted.predict_joint_log_proba(X)))
    return np.asarray(
        fitted.decision_function(X) if hasattr(fitted, "decision_function") else fitted.predict_proba(X)[:, 1]
    )


def _search(X: Any, y: BoolArray, draws: int, seed: int) -> tuple[float, dict[str, float], int]:
    """Randomised search with three inner folds, for FlexRank's threshold, the SVM's C and gamma, and k."""

    def best(space: dict[str, Any], y: BoolArray, score: Callable[..., FloatArray]) -> dict[str, Any]:
        folds = list(StratifiedKFold(3, shuffle=True, random_state=seed).split(y, y))
        candidates: list[dict[str, Any]] = list(ParameterSampler(space, draws, random_state=seed))
        return max(candidates, key=lambda drawn: sum(_auc(y[b], score(a, b, **drawn)) for a, b in folds))

    def flexrank(a: Any, b: Any, min_gain: float) -> FloatArray:
        return FlexRank(min_gain).fit(rows[a], y[a]).decision_function(rows[b])

    def svm(a: Any, b: Any, C: float, gamma: float) -> FloatArray:
        kernel = np.exp(-gamma * distances[:, a])
        return np.asarray(SVC(C=C, kernel="precomputed").fit(kernel[a], few_y[a]).decision_function(kernel[b]))

    def knn(a: Any, b: Any, k: int) -> FloatArray:
        return np.asarray(few_y[a][np.argpartition(distances[np.ix_(b, a)], k, axis=1)[:, :k]].mean(axis=1))

    rows = sparse.csr_matrix(X)
    few_x, few_y = _at_most(SEARCH_ROWS, X, y)
    distances = euclidean_distances(few_x, squared=True)
    # The thesis draws the threshold evenly from 0 to 0.5, which almost never gives one small enough to be of use.
    return (
        best({"min_gain": stats.loguniform(5e-4, 0.02)}, y, flexrank)["min_gain"],
        best({"C": stats.expon(scale=100), "gamma": stats.expon(scale=0.1)}, few_y, svm),
        best({"k": range(1, 11)}, few_y, knn)["k"],
    )


def _auc(positive: BoolArray, scores: FloatArray) -> float:
    """As `roc_auc_score`, whose checks would take longer than the small fits that it judges."""
    yes = positive.sum()
    return float((stats.rankdata(scores)[positive].sum() - yes * (yes + 1) / 2) / (yes * (len(positive) - yes)))


def _at_most(rows: int, X: Any, y: BoolArray) -> tuple[Any, BoolArray]:
    if len(y) <= rows + 1:
        return X, y
    X, _, y, _ = train_test_split(X, y, train_size=rows, stratify=y, random_state=0)
    return X, y


def _rbf_svm(X: Any, y: BoolArray, C: float, gamma: float) -> Scoring:
    """The kernel by one matrix product, which is many times as fast as libsvm's own."""
    X, y = _at_most(SVM_ROWS, X, y)
    machine = SVC(C=C, kernel="precomputed").fit(rbf_kernel(X, gamma=gamma), y)
    support = X[machine.support_]
    return lambda rows: rbf_kernel(rows, support, gamma=gamma) @ machine.dual_coef_[0]


def _weighted(counts: Any, y: BoolArray) -> Scoring:
    """The weighted ranker for bags of words, which have no order and so no windows: log(1 + count) / √words."""
    columns = flexrank_columns(counts, y, _WEIGHTED_ATTRIBUTES)

    def features(rows: Any) -> Any:
        # Scaling by 10 weakens the default penalty a hundredfold.
        return sparse.csr_matrix(rows[:, columns].log1p().multiply(10 / np.sqrt(np.maximum(rows.sum(axis=1), 1))))

    regression = LogisticRegression(max_iter=1000).fit(features(counts), y)
    return lambda rows: np.asarray(regression.decision_function(features(rows)))
