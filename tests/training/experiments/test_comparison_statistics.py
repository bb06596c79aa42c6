import re

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from training.experiments.comparison import curves, report, statistics
from training.experiments.comparison.measures import Ranking
from training.experiments.comparison.methods import METHODS
from training.experiments.comparison.runs import Run, ScoredFold
from training.experiments.comparison.summary import summarise


def measures(positive, scores):
    pages = len(scores)
    return Ranking(np.array(positive, bool), np.array(scores, float), np.arange(pages)).measure(np.ones((pages, 1)))[0]


def noisy_pages(count):
    rng, positive = np.random.default_rng(0), np.arange(count) < count // 4
    return positive, (rng.normal(size=count) + 1.5 * positive).round(1)


@pytest.mark.parametrize(
    ("positive", "scores", "expected"),
    [
        ([1, 0, 1, 0], [4, 3, 2, 1], [3 / 4, (1 + 2 / 3) / 2, 1 / 2]),
        ([1, 1, 0, 0], [4, 2, 2, 1], [3.5 / 4, (1 + 2 / 3) / 2, 1 / 2]),  # No threshold parts a tie.
        ([1, 0, 0, 0], [0, 0, 0, 0], [1 / 2, 1 / 4, 0]),
        ([0, 1], [2, 1], [0, 1 / 2, 0]),
        ([0, 1] + [0] * 99, [2, 1] + [0] * 99, [99 / 100, 1 / 2, 1]),  # Exactly 1% is allowed.
        ([0, 1] + [0] * 98, [2, 1] + [0] * 98, [98 / 99, 1 / 2, 0]),
    ],
)
def test_measures_worked_by_hand(positive, scores, expected):
    assert measures(positive, scores) == pytest.approx(expected)


def test_weighting_a_site_is_repeating_its_pages_for_scikit_learn():
    (positive, scores), sites = noisy_pages(400), np.arange(400) % 37
    weights = statistics.draw_sites(positive, sites, 5, np.random.default_rng(0))
    for found, times in zip(Ranking(positive, scores, sites).measure(weights), weights.T, strict=True):
        pages = [np.repeat(values, times[sites].astype(int)) for values in (positive, scores)]
        expected = [roc_auc_score(*pages), average_precision_score(*pages), *curves.recall_at(*pages, np.array([0.01]))]
        assert found == pytest.approx(expected)


def test_the_precision_recall_curve_has_the_average_precision_as_its_area():
    positive, scores = noisy_pages(400)
    steps = curves.precision_at(positive, scores, np.arange(1, 101) / 100)
    assert steps.mean() == pytest.approx(average_precision_score(positive, scores))


def test_the_interval_of_a_recall_is_the_binomial_one():
    # 20 of 40 positives are caught, and the 2.5% and 97.5% points of Binomial(40, 0.5) are 14 and 26.
    positive, scores = np.arange(80) < 40, np.repeat([1.0, -1, 0], [20, 20, 40])
    _, replicates = statistics.bootstrap(positive, np.arange(80) % 40, [scores], np.random.default_rng(0))
    assert statistics.interval(replicates[0, :, 2]) == pytest.approx((14 / 40, 26 / 40))


def test_copies_of_a_page_narrow_the_interval_only_if_they_are_on_other_sites():
    def width(copies, sites):
        positive, scores = (np.repeat(values, copies) for values in noisy_pages(60))
        _, replicates = statistics.bootstrap(positive, sites, [scores], np.random.default_rng(0), 500)
        return np.ptp(statistics.interval(replicates[0, :, 0]))

    alone = width(1, np.arange(60))
    assert width(9, np.arange(540) // 9) == pytest.approx(alone)
    assert width(9, np.arange(540)) == pytest.approx(alone / 3, rel=0.2)


def test_every_resample_has_both_classes():
    weights = statistics.draw_sites(np.array([True, False, False]), np.arange(3), 200, np.random.default_rng(0))
    assert set(weights[0]) == {1, 2} and set(weights.sum(axis=0)) == {3}


@pytest.mark.parametrize(
    ("differences", "expected"),
    [([1] * 99, 0.02), ([-1] * 99, 0.02), ([1] * 95 + [0, 0, -1, -1], 0.1), ([0] * 99, 1), ([1e-16] * 99, 1)],
)
def test_p_values(differences, expected):
    assert statistics.p_value(np.array(differences, float)) == pytest.approx(expected)


def test_holm_steps_down_keeps_the_order_and_stops_at_one():
    adjusted = statistics.holm(np.array([0.04, 0.01, 0.7, 0.011, 0.6]))
    assert adjusted == pytest.approx([0.12, 0.05, 1, 0.05, 1])


def test_one_large_site_leaves_few_effective_ones():
    assert statistics.effective_sites(np.array([5, 5, 5, 0])) == 3
    assert statistics.effective_sites(np.array([8, 1, 1])) == pytest.approx(100 / 66)


def test_a_summary_averages_folds_pairs_methods_and_corrects_all_tests():
    def fold(caught, offset):
        """Each of 20 sites has a page of each class. AM-CHIP-CLAS ties them all, and the others catch some."""
        scores = offset + np.repeat([1.0, 0], [caught, 40 - caught])
        runs = {name: Run(scores * (name != "AM-CHIP-CLAS"), 40, 7, None, 1, 0.001) for name in METHODS}
        return ScoredFold(np.arange(40) < 20, np.arange(40) % 20, runs)

    summary = summarise([fold(10, offset=0), fold(16, offset=100)], "games", seed=0, clas_pages=40)
    recall = summary.methods["k-NN"].measures["recall_at_1_percent"]
    assert recall.folds == [0.5, 0.8] and recall.value == 0.65
    assert recall.interval == pytest.approx((0.51, 0.79), abs=0.02)  # 0.65 ± 1.96 √(0.25 / 20 + 0.16 / 20) / 2

    found = {(test.method, test.against): test for test in summary.tests if test.measure == "auc"}
    twin, better = found["k-NN", "FlexRank, weighted"], found["FlexRank, on the sample", "AM-CHIP-CLAS"]
    assert (twin.difference.interval, twin.p) == ((0, 0), 1)
    assert (better.difference.value, better.p, better.p_holm) == pytest.approx((0.325, 0.0002, 30 * 0.0002))
    assert found["AM-CHIP-CLAS", "FlexRank, weighted"].difference.value == pytest.approx(-0.325)
    assert re.findall(r"only (\S+ \w+ \w+)", " ".join(summary.warnings)) == [
        "40.0 effective sites",
        "40.0 effective sites",
        "20 harmless pages",
    ]
    row = report.tables(summary)[1].rows[-1]
    assert row[:2] == ["FlexRank, on the sample", "AM-CHIP-CLAS"] and row[-1] == "0.006*"
    assert row[-2] == "+65.0% [{:+.1f}, {:+.1f}]".format(*(100 * end for end in recall.interval))
