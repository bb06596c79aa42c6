"""Training and scoring every method on every fold."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from model.corpus import Record
from model.support.arrays import BoolArray, FloatArray, IndexArray
from model.support.errors import UserError
from model.support.progress import Progress
from training.experiments.comparison.methods import METHODS, Fitted, Method
from training.experiments.comparison.trainer import Fold, Pages, classes, make_folds, site_numbers
from training.pipeline.dask_cluster import on_cluster


@dataclass(frozen=True)
class Run:
    """One method on one fold. With no attributes it has learnt nothing, and all its scores are equal."""

    scores: FloatArray
    training_pages: int
    attributes: int
    discarded: float | None
    training_seconds: float
    seconds_per_page: float


@dataclass(frozen=True)
class ScoredFold:
    """The test pages' classes and sites, and each method's run on them."""

    positive: BoolArray
    sites: IndexArray
    runs: dict[str, Run]


def cross_validate(
    records: Iterable[Record],
    category: str,
    *,
    folds: int,
    seed: int,
    clas_pages: int,
    scheduler: str | None,
    progress: Progress,
) -> list[ScoredFold]:
    scored = []
    with on_cluster(scheduler):
        jobs = [delayed(_run_fold)(fold, clas_pages) for fold in make_folds(records, category, folds, seed)]
        with progress("Folds done") as step:
            for fold in Parallel(-1, return_as="generator")(jobs):
                scored.append(fold)
                step()
    return scored


def _run_fold(fold: Fold, clas_pages: int) -> ScoredFold:
    sample, test = fold.sample(clas_pages), fold.test_pages()
    runs = {name: _run(method, sample if method.on_sample else fold, test) for name, method in METHODS.items()}
    return ScoredFold(classes(test), site_numbers(test), runs)


def _run(method: Method, fold: Fold, test: Pages) -> Run:
    size, start = len(fold.training_pages()), time.process_time()
    try:
        fitted = method.fit(fold)
    except UserError:
        if not method.on_sample:
            raise
        # That a sample is too small to learn from is a result, and no reason to lose the other methods'.
        fitted = Fitted(lambda pages: np.zeros(len(pages)), attributes=0)
    middle = time.process_time()
    scores = fitted.score(test)
    each = (time.process_time() - middle) / len(test)
    return Run(scores, size, fitted.attributes, fitted.discarded, middle - start, each)
