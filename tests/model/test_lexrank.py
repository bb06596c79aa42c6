import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

from model.estimators import FlexRank, LexRank


def table(text):
    rows = text.split()
    return np.array([list(map(int, row[:-1])) for row in rows]), np.array([row[-1] == "+" for row in rows])


# The thesis's columns: alpha, beta, theta, omega, delta.
TABLE_3_2 = table("010+ 011- 110+ 001- 111- 001+ 010+ 100- 000+ 111-")
TABLE_3_6 = table("01000+ 01111- 11000+ 00110- 11110- 00101+ 01001+ 10001- 00010+ 11100- 01001+ 10100-")


def test_thesis_table_3_2():
    X, y = TABLE_3_2
    lex, flex = LexRank().fit(X, y), FlexRank(min_gain=0).fit(X, y)
    assert list(lex.attributes_) == [2, 0, 1] and list(lex.preferred_values_) == [0, 0, 0]
    assert lex.odds_ratios_ == pytest.approx([6.25, 10 / 3, 1])
    assert list(flex.attributes_) == [2, 0] and flex.gains_ == pytest.approx([0.3, 0.1])
    assert roc_auc_score(y, flex.decision_function(X)) == pytest.approx(0.9)


def test_thesis_table_3_6():
    X, y = TABLE_3_6
    everything = FlexRank(min_gain=0).fit(X, y)
    assert list(everything.attributes_) == [2, 0, 3, 1]
    assert everything.gains_ == pytest.approx([0.333, 0.097, 0.028, 0.014], abs=5e-4)
    assert list(FlexRank(min_gain=0.02).fit(sparse.csr_matrix(X), y).attributes_) == [2, 0, 3]


def random_table(seed, width):
    generator = np.random.default_rng(seed)
    X = generator.random((30, width)) < generator.random(width) ** 2
    return X.astype(int), np.arange(30) % 3 == 0


def patterns(X, attributes, preferred):
    return (X[:, attributes] == preferred).tolist()


@given(st.integers(0, 10**6), st.sampled_from([3, 52, 53, 300]))
def test_comparison_and_order_are_exact_at_any_width(seed, width):
    X, y = random_table(seed, width)
    ranker = LexRank().fit(X, y)
    twins = X.copy()
    twins[::2, ranker.attributes_[-1]] ^= 1
    rows = np.vstack([X, twins])
    keys = patterns(rows, ranker.attributes_, ranker.preferred_values_)
    assert list(ranker.compare(X, twins)) == [(a > b) - (a < b) for a, b in zip(keys[:30], keys[30:], strict=True)]
    assert list(ranker.rank(sparse.csr_array(rows))) == sorted(range(60), key=keys.__getitem__, reverse=True)
    assert ranker.decision_function(rows)[37] == ranker.decision_function(rows[37:38])[0]


@given(st.integers(0, 10**6), st.sampled_from([0.0001, 0.011]))
def test_flexrank_keeps_what_raises_auc(seed, min_gain):
    X, y = random_table(seed, 12)
    lex, kept, auc = LexRank().fit(X, y), [], 0.5
    for place in range(12):
        keys = patterns(X, lex.attributes_[[*kept, place]], lex.preferred_values_[[*kept, place]])
        tried = roc_auc_score(y, [sorted(keys).index(key) for key in keys])
        if tried - auc > min_gain:
            kept, auc = [*kept, place], tried
    assert list(FlexRank(min_gain=min_gain).fit(X, y).attributes_) == list(lex.attributes_[kept])
