"""The CLAS paper's tables and figures, ours beside the printed ones."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from model.estimators import AmChipClas, ChipClas
from model.support.arrays import FloatArray
from training.experiments import rank_tests
from training.experiments.cached_jobs import Job, run_jobs
from training.experiments.clas.runs import COST_DIMENSIONS, INNER_FOLDS, run_fold, time_to_train
from training.experiments.datasets import CLAS_SETS, clas_set, find, printed
from training.experiments.tables import printed_matrix, side_by_side
from training.reports.html import Section

METHODS = {"am_chip_clas": "AM-CHIP-CLAS", "chip_clas": "CHIP-CLAS", "rbf_svm": "RBF SVM", "poly_svm": "Polynomial SVM"}
_DISCARDED = {"chip_clas_discarded_percent": "CHIP-CLAS", "am_chip_clas_discarded_percent": "AM-CHIP-CLAS"}
_QUICK_SETS = ("fertility", "parkinsons", "golub")


def reproduce(data: Path, quick: bool, kept: Path, progress: Callable[[], None]) -> list[Section]:
    names, sizes = (_QUICK_SETS, (100, 200, 400)) if quick else (CLAS_SETS, (250, 500, 1000, 2000, 4000))
    jobs = [
        Job(run_fold, (data, name, fold), (find(data / "clas", name), find(data / "clas" / "folds", name)))
        for name in names
        for fold in np.unique(clas_set(data, name)[2]).tolist()
    ]
    results = run_jobs([*jobs, *(Job(time_to_train, (size,)) for size in sizes)], kept, progress)

    def figures(columns: Sequence[str]) -> FloatArray:
        folds = [[r for job, r in zip(jobs, results, strict=False) if job.arguments[1] == name] for name in names]
        return np.array([np.mean([[fold[column] for column in columns] for fold in runs], axis=0) for runs in folds])

    discarded = figures(list(_DISCARDED)), printed_matrix(printed(data, "clas_1"), names, list(_DISCARDED))
    accuracy = figures(list(METHODS)), printed_matrix(printed(data, "clas_2"), names, list(METHODS))
    versions = [
        (title, d, a)
        for title, d, a in zip(("Ours", "Printed"), discarded, accuracy, strict=True)
        if not np.isnan(d.sum() + a.sum())
    ]
    tests = [["", "Wilcoxon p: AM-CHIP-CLAS discards less", "Friedman p: the four differ"]]
    figure = Figure(figsize=(7.5, 1.8 * len(versions)), layout="constrained")
    for axes, (title, shares, scores) in zip(
        figure.subplots(len(versions), squeeze=False)[:, 0], versions, strict=True
    ):
        tests.append(
            [
                title,
                f"{stats.wilcoxon(*shares.T, alternative='greater').pvalue:.3f}",
                f"{rank_tests.friedman(scores):.3f}",
            ]
        )
        rank_tests.draw_differences(axes, title, list(METHODS.values()), scores, control=0)
    method = (
        "Our figure comes first, and the paper's in brackets, on the authors' own folds. The graph takes fourth powers "
        f"of distances, as their code does. The SVMs' settings come from a grid search on {INNER_FOLDS} inner folds."
    )
    return [
        Section("Method", method),
        Section(
            "Table 1: training rows discarded, %", rows=side_by_side(names, list(_DISCARDED.values()), *discarded, 2)
        ),
        Section(
            "Table 2: balanced accuracy",
            "The paper calls this AUC, but computes it from hard labels.",
            side_by_side(names, list(METHODS.values()), *accuracy, 3),
        ),
        Section(
            "Wilcoxon, Friedman and Bonferroni-Dunn", "The bar spans AM-CHIP-CLAS's critical difference.", tests, figure
        ),
        Section("Decision surfaces on interleaved rows", figure=surfaces()),
        _cost(sizes, results[len(jobs) :]),
    ]


def surfaces() -> Figure:
    """Rows of alternating classes, nearer to each other than the points within a row are."""
    across, up = np.meshgrid(np.arange(6.0), np.arange(4.0))
    X = np.column_stack([across.ravel(), up.ravel()]) + np.random.default_rng(0).normal(0, [0.25, 0.06], (24, 2))
    X, y = X * [1.6, 1], up.ravel() % 2
    grid = np.meshgrid(*(np.linspace(low - 0.7, high + 0.7, 120) for low, high in zip(X.min(0), X.max(0), strict=True)))
    figure = Figure(figsize=(9, 2.8), layout="constrained")
    for axes, name, kind in zip(
        figure.subplots(1, 2), ("CHIP-CLAS", "AM-CHIP-CLAS"), (ChipClas, AmChipClas), strict=True
    ):
        model = kind(scale=False).fit(X, y)
        sides = model.predict(np.column_stack([axis.ravel() for axis in grid])).reshape(120, 120)
        axes.contourf(*grid, sides, levels=[-1, 0.5, 2], colors=["#dbe9f6", "#fde5cc"])
        axes.scatter(*X.T, c=np.where(y, "tab:orange", "tab:blue"))
        axes.set(title=f"{name}: {model.discarded_fraction_:.0%} discarded", xticks=[], yticks=[], aspect="equal")
    return figure


def _cost(sizes: Sequence[int], timings: list[dict[str, float]]) -> Section:
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes, rows = figure.subplots(), [["Rows", *map(str, sizes), "Grows as n to the"]]
    for name in timings[0]:
        seconds = np.maximum([timing[name] for timing in timings], 1e-6)
        axes.loglog(sizes, seconds, "o-", label=name)
        rows.append([name, *(f"{s:.2f}" for s in seconds), f"{np.polyfit(np.log(sizes), np.log(seconds), 1)[0]:.1f}"])
    axes.set(xlabel="Rows", ylabel="Seconds to train")
    axes.legend()
    return Section(
        "Cost against n", f"CPU seconds to train on two Gaussians in {COST_DIMENSIONS} dimensions.", rows, figure
    )
