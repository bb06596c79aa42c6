import re

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from model.estimators import ChipClas
from tests.support.proxy import lexgate
from tests.support.samples import DATA, need
from training.experiments import datasets, rank_tests


@pytest.fixture
def data():
    need(DATA.is_dir(), "the papers' data in ../shared/data")
    return DATA


@pytest.mark.parametrize("name", datasets.CLAS_SETS)
def test_chipclas_matches_both_printed_tables(data, name):
    X, y, folds = datasets.clas_set(data, name)
    models = [ChipClas(scale=False).fit(X[folds != fold], y[folds != fold]) for fold in range(10)]
    accuracy = np.mean([balanced_accuracy_score(y[folds == f], m.predict(X[folds == f])) for f, m in enumerate(models)])
    discarded = 100 * np.mean([model.discarded_fraction_ for model in models])
    assert discarded == pytest.approx(datasets.printed(data, "clas_1")[name]["chip_clas_discarded_percent"], abs=0.01)
    assert accuracy == pytest.approx(datasets.printed(data, "clas_2")[name]["chip_clas"], abs=0.006)


def test_critical_differences_are_those_of_demsar():
    assert rank_tests.nemenyi(4, 14) == pytest.approx(1.25, abs=0.005)
    assert rank_tests.bonferroni_dunn(4, 14) == pytest.approx(1.16, abs=0.01)
    assert list(rank_tests.mean_ranks(np.array([[0.9, 0.5, 0.5], [0.9, 0.7, 0.1]]))) == [1, 2.25, 2.75]


@pytest.mark.exhaustive
def test_reproduce_flexrank_quickly_and_resume(data, tmp_path):
    command = "reproduce", "flexrank", "--data", data, "--report", tmp_path / "r.html", "--quick"
    first = lexgate(*command)
    assert first.returncode == 0, first.stderr
    assert float(re.search(r"Mean difference +(\S+)", first.stdout)[1]) < 0.04  # LexRank against table 4.4
    assert lexgate(*command).stdout == first.stdout  # even the timings


@pytest.mark.exhaustive
def test_reproduce_clas_quickly(data, tmp_path):
    result = lexgate("reproduce", "clas", "--data", data, "--report", tmp_path / "r.html", "--quick")
    assert re.search(r"golub +37.05 \(37.05\) +0.00 \(0.00\)", result.stdout), result.stderr
    assert (tmp_path / "r.html").read_text().count("<img") == 3


def test_missing_data_is_one_line(tmp_path):
    result = lexgate("reproduce", "clas", "--data", tmp_path, "--report", tmp_path / "r.html")
    assert result.returncode == 2 and "clas/sonar.*: no such file" in result.stderr
