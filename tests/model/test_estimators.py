import doctest
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from model.estimators import (
    LMNN,
    AmChipClas,
    ChipClas,
    ColumnBinarizer,
    FlexRank,
    LexRank,
    binarizer,
    chipclas,
    gabriel,
    gabriel_graph,
    lexrank,
    lmnn,
)


@parametrize_with_checks(
    [
        LexRank(),
        FlexRank(),
        ChipClas(),
        ChipClas(2),
        AmChipClas(max_iter=5),
        LMNN(max_iter=5),
        LMNN("graph", max_iter=5),
        ColumnBinarizer(),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("module", [binarizer, chipclas, gabriel, lexrank])
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_numeric_columns_and_several_classes_in_a_search():
    search = GridSearchCV(make_pipeline(ColumnBinarizer(n_bins=4), FlexRank()), {"flexrank__min_gain": [0.002, 0.4]})
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.85
    assert search.best_params_ == {"flexrank__min_gain": 0.002}


def test_binarizer_on_mixed_and_missing_values():
    encoder = ColumnBinarizer(n_bins=2, nominal=[2]).fit([[0, "red", 7], [10, "green", 8], [None, "blue", 9]])
    rows = encoder.transform([[-5, "red", 9], [float("nan"), "pink", 1]]).toarray()
    assert [list(encoder.get_feature_names_out()[row > 0]) for row in rows] == [["x0 in bin 0", "x1=red", "x2=9"], []]


@given(st.integers(0, 10**6), st.sampled_from([2, 3]), st.sampled_from([1, 7]))
def test_partial_fit_equals_a_batch_fit(seed, classes, size):
    X, y = np.random.default_rng(seed).random((14, 60)) < 0.3, np.arange(14) * classes // 14
    stepwise = LexRank()
    for at in range(0, 14, size):
        stepwise.partial_fit(sparse.csr_array(X[at : at + size]), y[at : at + size], classes=range(classes))
    assert np.array_equal(stepwise.decision_function(~X), LexRank().fit(X, y).decision_function(~X))


def test_sparse_input_stays_sparse():
    rows = np.arange(20_000)
    X = sparse.csr_array((np.ones(20_000), (rows, rows % 2 * 1_999_999)), shape=(20_000, 2_000_000))  # 320 GB if dense
    assert all(ranker.fit(X, rows % 2).score(X, rows % 2) == 1 for ranker in (LexRank(), FlexRank()))


@given(st.integers(0, 10**6), st.sampled_from([2, 4]))
def test_the_graph_is_as_defined_even_with_twins_and_ties(seed, exponent):
    X = np.random.default_rng(seed).integers(0, 7, (40, 2))
    powers = ((X[:, None] - X) ** 2).sum(axis=2) ** (exponent // 2)
    defined = (powers[:, None] + powers >= powers[:, :, None]).all(axis=2) & ~np.eye(40, dtype=bool)
    assert np.array_equal(gabriel_graph(X / 10, exponent).toarray(), defined)
    assert np.array_equal(gabriel_graph(X / 10, exponent, screen=False).toarray(), defined)


@pytest.mark.parametrize("estimator", [ChipClas(), AmChipClas(), LMNN()])
def test_too_many_rows_are_refused_with_the_size_that_fits(estimator):
    with pytest.raises(ValueError, match="At most 7,000 rows fit"):
        estimator.fit(np.zeros((100_000, 1)), np.arange(100_000) % 2)


def test_chipclas_on_degenerate_input():
    huge = ChipClas(scale=False).fit([[0], [1e6], [4e6], [5e6]], [0, 0, 1, 1])
    assert list(huge.decision_function([[0], [2.5e6], [3e6]])) == [-1, -1, 1]
    assert list(ChipClas().fit([[1], [1], [1], [1], [1]], [0, 0, 1, 1, 1]).predict([[9]])) == [1]


def test_the_lmnn_loss_is_the_sum_over_triples_and_has_its_gradient():
    generator = np.random.default_rng(0)
    X, y, flat = generator.normal(size=(12, 3)), np.arange(12) % 3, generator.normal(size=9)
    targets = [np.array([(i + 3) % 12, (i + 6) % 12]) for i in range(12)]
    D = (((X[:, None] - X) @ flat.reshape(3, 3).T) ** 2).sum(axis=2)
    pulls = sum(D[i, j] for i in range(12) for j in targets[i])
    pushes = sum(
        max(0, 1 + D[i, j] - D[i, k])
        for i, k in itertools.product(range(12), repeat=2)
        for j in targets[i]
        if y[i] != y[k]
    )
    value, gradient = lmnn.loss(flat, X, targets, y[:, None] != y)
    assert value == pytest.approx(pulls + pushes)
    assert gradient == pytest.approx(
        approx_fprime(flat, lambda f: lmnn.loss(f, X, targets, y[:, None] != y)[0]), rel=1e-4
    )


@pytest.mark.parametrize("targets", ["nearest", "graph"])
def test_lmnn_learns_to_ignore_noise(targets):
    generator, y = np.random.default_rng(0), np.arange(120) % 2
    X = np.column_stack([y + generator.normal(0, 0.1, 120), generator.normal(0, 5, (120, 3))])
    assert cross_val_score(KNeighborsClassifier(3), X, y).mean() < 0.75
    assert cross_val_score(make_pipeline(LMNN(targets), KNeighborsClassifier(3)), X, y).mean() > 0.95
