"""`lexgate compare`, in this process: starting Python and its workers would cost more than the work."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import typer
from joblib import parallel_config
from typer.testing import CliRunner

from lexgate.cli import app
from model.estimators.gabriel import MAX_ROWS
from tests.support import corpus
from training.corpora.reader import read_corpora
from training.experiments.comparison import glossary, runs, trainer
from training.experiments.comparison.methods import METHODS


@pytest.fixture(autouse=True)
def _no_workers():
    with parallel_config(backend="sequential"):
        yield


@pytest.fixture
def pages(tmp_path):
    return corpus.write(tmp_path / "c.jsonl", corpus.records(40, 80))


def compare(pages, *options):
    return CliRunner().invoke(app, ["compare", str(pages), "--category", "games", "--folds", "2", *map(str, options)])


def test_json_and_the_report_have_every_method(pages, tmp_path):
    result = compare(pages, "--clas-pages", 31, "--json", "--report", tmp_path / "r.html")
    found = json.loads(result.stdout)
    assert found["positives"] == {"pages": 40, "sites": 20, "effective_sites": 20}
    assert "only 20.0 effective sites" in found["warnings"][0] and found["warnings"][0] in result.stderr
    sizes = {name: method["training_pages"] for name, method in found["methods"].items()}
    assert sizes == dict.fromkeys(METHODS, 60) | {"FlexRank, on the sample": 30, "CHIP-CLAS": 30, "AM-CHIP-CLAS": 30}
    assert min(method["measures"]["auc"]["value"] for method in found["methods"].values()) > 0.9
    assert len(found["tests"]) == 30

    html = (tmp_path / "r.html").read_text()
    assert "data:image/svg" in html and "http" not in re.sub('src="data:[^"]*"', "", html)
    defined = {term for terms in re.findall("<dt>(.*?)</dt>", html) for term in terms.split(", ")}
    headings = {heading.removeprefix("Δ ") for heading in re.findall('<th scope="col">(.*?)</th>', html)}
    assert headings - defined == {"Method"}
    assert all(any(name in key for key in glossary.INPUTS) for name in METHODS)


def test_methods_that_learn_nothing_from_the_sample_count_as_chance(pages, monkeypatch):
    def unlearnable(fold, size):
        same = [replace(page, words=fold.split.train[0].words[:1]) for page in fold.split.train]
        return trainer.Fold(replace(fold.split, train=same))

    monkeypatch.setattr(trainer.Fold, "sample", unlearnable)
    result = compare(pages)
    for name in ("FlexRank, on the sample", "CHIP-CLAS", "AM-CHIP-CLAS"):
        assert re.search(rf"^{name} +0.500 \[0.500, 0.500\]", result.stdout, re.MULTILINE), result.output
        assert f'"{name}" learnt nothing in 2 of 2 folds' in result.stderr


def test_no_page_outside_the_sample_affects_the_methods_that_learn_from_it(pages, monkeypatch):
    monkeypatch.setattr(runs, "METHODS", {name: method for name, method in METHODS.items() if method.on_sample})
    fold = trainer.make_folds(read_corpora([pages], ["games"], iter), "games", 2, seed=0)[0]
    sample = fold.sample(20).training_pages()
    assert np.bincount(trainer.classes(sample)).tolist() == [10, 10]
    assert np.bincount(trainer.classes(fold.sample(800).training_pages())).tolist() == [20, 20]

    chosen = {example.page.name for example in sample}
    spoilt = [page if page.name in chosen else replace(page, words=sample[0].text) for page in fold.split.train]
    before, after = (runs._run_fold(f, 20).runs for f in (fold, trainer.Fold(replace(fold.split, train=spoilt))))
    for name, run in before.items():
        assert run.attributes and run.scores.tolist() == after[name].scores.tolist(), name


@pytest.mark.parametrize(("size", "limit"), [(19, 20), (MAX_ROWS + 1, MAX_ROWS)])
def test_a_sample_out_of_range_is_refused_before_the_corpus_is_read(size, limit):
    with pytest.raises(typer.TyperException) as refusal:
        app(["compare", "missing.jsonl", "--category", "games", "--clas-pages", str(size)], standalone_mode=False)
    assert re.search(rf"--clas-pages.*\b{limit}\b", refusal.value.format_message())
