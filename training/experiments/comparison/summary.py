"""From scored folds to the comparison's figures, with the names that `lexgate compare --json` prints."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from model.support.arrays import FloatArray
from training.experiments.comparison import statistics
from training.experiments.comparison.measures import MEASURES, PAGES_PER_WRONG_BLOCK
from training.experiments.comparison.methods import METHODS, PAIRS
from training.experiments.comparison.runs import Run, ScoredFold

# In simulation, the AUC's 95% interval covered 84% of the time with 9 sites in a class, 90% with 30, and 94% with 90.
MIN_EFFECTIVE_SITES = 50


@dataclass(frozen=True)
class Estimate:
    value: float
    """The mean of `folds`. Scores are never pooled, since each fold's model has a scale of its own."""
    interval: tuple[float, float]
    folds: list[float]


@dataclass(frozen=True)
class MethodSummary:
    measures: dict[str, Estimate]
    on_sample: bool
    training_pages: float
    attributes: float
    discarded: float | None
    training_seconds: float
    seconds_per_page: float


@dataclass(frozen=True)
class PairedTest:
    method: str
    against: str
    measure: str
    difference: Estimate
    p: float
    p_holm: float


@dataclass(frozen=True)
class ClassSize:
    pages: int
    sites: int
    effective_sites: float


@dataclass(frozen=True)
class Summary:
    category: str
    folds: int
    seed: int
    clas_pages: int
    confidence: float
    resamples: int
    positives: ClassSize
    negatives: ClassSize
    methods: dict[str, MethodSummary]
    tests: list[PairedTest]
    warnings: list[str]


def summarise(
    folds: list[ScoredFold], category: str, *, seed: int, clas_pages: int, step: Callable[[], None] = lambda: None
) -> Summary:
    """`step` is called as each fold's resampling ends."""
    jobs = (
        delayed(statistics.bootstrap)(fold.positive, fold.sites, [fold.runs[name].scores for name in METHODS], rng)
        for fold, rng in zip(folds, np.random.default_rng(seed).spawn(len(folds)), strict=True)
    )
    results = []
    for result in Parallel(-1, prefer="threads", return_as="generator")(jobs):
        results.append(result)
        step()
    # For each method, shapes (folds, measures) and (resamples, measures).
    observed = dict(zip(METHODS, np.stack([measures for measures, _ in results], axis=1), strict=True))
    replicates = dict(zip(METHODS, np.mean([resampled for _, resampled in results], axis=0), strict=True))
    methods = {
        name: _method(name, [fold.runs[name] for fold in folds], _estimates(observed[name], replicates[name]))
        for name in METHODS
    }
    positives, negatives = _class_size(folds, True), _class_size(folds, False)
    return Summary(
        category=category,
        folds=len(folds),
        seed=seed,
        clas_pages=clas_pages,
        confidence=statistics.CONFIDENCE,
        resamples=statistics.RESAMPLES,
        positives=positives,
        negatives=negatives,
        methods=methods,
        tests=_tests(observed, replicates),
        warnings=_warnings(folds, {"category's": positives, "harmless": negatives}),
    )


def _estimates(observed: FloatArray, replicates: FloatArray) -> dict[str, Estimate]:
    return {
        measure: Estimate(float(by_fold.mean()), statistics.interval(resampled), by_fold.tolist())
        for measure, by_fold, resampled in zip(MEASURES, observed.T, replicates.T, strict=True)
    }


def _method(name: str, runs: list[Run], measures: dict[str, Estimate]) -> MethodSummary:
    discarded = [run.discarded for run in runs if run.discarded is not None]
    return MethodSummary(
        measures=measures,
        on_sample=METHODS[name].on_sample,
        training_pages=float(np.mean([run.training_pages for run in runs])),
        attributes=float(np.mean([run.attributes for run in runs])),
        discarded=float(np.mean(discarded)) if discarded else None,
        training_seconds=float(np.mean([run.training_seconds for run in runs])),
        seconds_per_page=float(np.mean([run.seconds_per_page for run in runs])),
    )


def _tests(observed: dict[str, FloatArray], replicates: dict[str, FloatArray]) -> list[PairedTest]:
    """Every pair on every measure. They are corrected as one family, since a reader may pick any of them."""
    found = []
    for method, against in PAIRS:
        differences = replicates[method] - replicates[against]
        estimates = _estimates(observed[method] - observed[against], differences)
        for measure, resampled in zip(MEASURES, differences.T, strict=True):
            found.append((method, against, measure, estimates[measure], statistics.p_value(resampled)))
    adjusted = statistics.holm(np.array([test[-1] for test in found]))
    return [PairedTest(*test, p_holm=float(p)) for test, p in zip(found, adjusted, strict=True)]


def _class_size(folds: list[ScoredFold], positive: bool) -> ClassSize:
    by_site = np.concatenate([np.bincount(fold.sites[fold.positive == positive]) for fold in folds])
    return ClassSize(int(by_site.sum()), int(np.count_nonzero(by_site)), statistics.effective_sites(by_site))


def _warnings(folds: list[ScoredFold], sizes: dict[str, ClassSize]) -> list[str]:
    warnings = [
        f"the {name} pages come from only {size.effective_sites:.1f} effective sites. Under {MIN_EFFECTIVE_SITES}, "
        "the intervals are too narrow and the p-values too small. Add other sites."
        for name, size in sizes.items()
        if size.effective_sites < MIN_EFFECTIVE_SITES
    ]
    if (fewest := min(np.count_nonzero(~fold.positive) for fold in folds)) < PAGES_PER_WRONG_BLOCK:
        warnings.append(
            f"a fold has only {fewest} harmless pages, so its recall at 1% allows no wrong block at all. Give at "
            f"least {PAGES_PER_WRONG_BLOCK} for each fold."
        )
    for name in METHODS:
        if failed := sum(not fold.runs[name].attributes for fold in folds):
            fix = "Raise --clas-pages, or add pages." if METHODS[name].on_sample else "Add pages."
            warnings.append(f'"{name}" learnt nothing in {failed} of {len(folds)} folds, which count as chance. {fix}')
    return warnings
