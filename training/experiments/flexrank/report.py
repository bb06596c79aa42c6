"""The thesis's tables 4.4 to 4.10 and A.1, ours beside the printed ones."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from model.estimators import FlexRank
from model.support.arrays import FloatArray
from training.experiments import rank_tests
from training.experiments.cached_jobs import Job, run_jobs
from training.experiments.datasets import TEXT_SETS, THESIS_NUMBERS, UCI_SETS, printed, thesis_file, thesis_set
from training.experiments.flexrank.runs import FIXED_GAIN, SEARCH_ROWS, SVM_ROWS, fold_count, run_fold
from training.experiments.tables import beside, printed_matrix, side_by_side
from training.reports.html import Section

METHODS = {"lexrank": "LexRank", "flexrank": "FlexRank", "svm": "SVM", "nb": "NB", "dt": "Tree", "knn": "k-NN"}
_QUICK_SETS = ("breast-cancer", "haberman", "lymph", "CSTR")
# Table 4.10: how many times as long as FlexRank each method takes to rank. A negative entry is printed as a reciprocal.
_PRINTED_SPEEDUPS = {
    "UCI": {"lexrank": 15.99, "svm": 13.67, "nb": 0.58, "dt": 1 / 15.83, "knn": 165.13},
    "text": {"lexrank": 1055.58, "svm": 1632.02, "nb": 37.0, "dt": 1.93, "knn": 5219.81},
}
Figures = Callable[[Sequence[str], Sequence[str], str], FloatArray]


def reproduce(data: Path, quick: bool, kept: Path, progress: Callable[[], None]) -> list[Section]:
    names = _QUICK_SETS if quick else tuple(THESIS_NUMBERS)
    files, draws = {name: thesis_file(data, name) for name in names}, 3 if quick else 10
    jobs = [Job(run_fold, (data, n, fold, draws), (files[n],)) for n in names for fold in range(fold_count(data, n))]
    results = list(zip(jobs, run_jobs(jobs, kept, progress), strict=True))

    def figures(sets: Sequence[str], methods: Sequence[str], measure: str) -> FloatArray:
        folds = [[result for job, result in results if job.arguments[1] == name] for name in sets]
        return np.array([np.mean([[fold[m][measure] for m in methods] for fold in runs], axis=0) for runs in folds])

    uci, text = ([name for name in names if name in group] for group in (UCI_SETS, TEXT_SETS))
    method = (
        f"Our figure comes first, and the thesis's in brackets. Stratified 10 folds (5 under 250 rows), and {draws} "
        "random draws judged on 3 inner folds. Unlike the thesis, FlexRank's threshold is drawn on a log scale, the "
        f"search for the SVM and k-NN sees {SEARCH_ROWS} rows, and the SVM at most {SVM_ROWS:,}. Ties count one half."
    )
    return [
        Section("Method", method),
        *_experiment(data, figures, uci, "UCI", ("4.4", "4.5", "4.6")),
        *_experiment(data, figures, text, "text", ("4.7", "4.8", "4.9")),
        _speedups(figures, uci, text),
        _selection(data, figures, names),
        *_beyond(figures, text),
        Section("Coverage space", "Each attribute that FlexRank keeps splits every cell.", figure=coverage_plot()),
    ]


def _experiment(
    data: Path, figures: Figures, sets: list[str], kind: str, tables: tuple[str, str, str]
) -> list[Section]:
    numbers, keys, labels = [THESIS_NUMBERS[name] for name in sets], list(METHODS), list(METHODS.values())
    auc_table, time_table = (printed(data, f"thesis_{table.replace('.', '_')}") for table in tables[:2])
    ours, theirs = figures(sets, keys, "auc"), printed_matrix(auc_table, numbers, keys)
    sections = [Section(f"Table {tables[0]}: AUC on the {kind} sets", rows=side_by_side(sets, labels, ours, theirs, 3))]
    for measure, doing in (("train_s", "train"), ("test_s", "rank a fold")):
        times = printed_matrix(time_table, numbers, [f"{key}_{measure}" for key in keys])
        rows = side_by_side(sets, labels, figures(sets, keys, measure), times, 4)[: len(sets) + 2]
        sections.append(Section(f"Table {tables[1]}: seconds to {doing} on the {kind} sets", rows=rows))
    if len(sets) > 1:
        theirs = theirs[~np.isnan(theirs).any(axis=1)]
        versions = [("Ours", ours), *([("Printed", theirs)] if len(theirs) > 1 else [])]
        figure = Figure(figsize=(7.5, 2 * len(versions)), layout="constrained")
        for axes, (title, scores) in zip(figure.subplots(len(versions), squeeze=False)[:, 0], versions, strict=True):
            rank_tests.draw_differences(axes, title, labels, scores)
        rows = [["Mean rank", *labels, "Friedman p"]]
        rows += [
            [title, *(f"{r:.2f}" for r in rank_tests.mean_ranks(s)), f"{rank_tests.friedman(s):.2g}"]
            for title, s in versions
        ]
        sections.append(Section(f"Table {tables[2]}: Friedman and Nemenyi on the {kind} sets", "", rows, figure))
    return sections


def _speedups(figures: Figures, uci: list[str], text: list[str]) -> Section:
    others = [key for key in METHODS if key != "flexrank"]
    rows = [["Sets", *(METHODS[key] for key in others)]]
    for kind, sets in (("UCI", uci), ("text", text)):
        ratios = figures(sets, others, "test_s").sum(axis=0) / figures(sets, ["flexrank"], "test_s").sum()
        rows.append(
            [kind, *(beside(r, _PRINTED_SPEEDUPS[kind][key], 2) for r, key in zip(ratios, others, strict=True))]
        )
    return Section("Table 4.10: time to rank, as a multiple of FlexRank's", "Summed over the sets.", rows)


def _selection(data: Path, figures: Figures, names: Sequence[str]) -> Section:
    selected = figures(names, ["flexrank"], "attributes")[:, 0]
    widths = np.array([thesis_set(data, name)[0].shape[1] for name in names])
    columns = ["attributes", "selected_mean", "selected_percent"]
    theirs = printed_matrix(printed(data, "thesis_A_1"), [THESIS_NUMBERS[name] for name in names], columns)
    ours = np.column_stack([widths, selected, 100 * selected / widths])
    return Section(
        "Table A.1: attributes selected", rows=side_by_side(names, ["Attributes", "Selected", "%"], ours, theirs, 1)
    )


def _beyond(figures: Figures, text: list[str]) -> list[Section]:
    aucs = figures(text, ["fixed", "weighted", "linear_svm"], "auc")
    columns = [f"FlexRank({FIXED_GAIN})", "Weighted, 1,024 attributes", "Linear SVM on tf-idf"]
    speed = [["Summed over the text sets", f"FlexRank({FIXED_GAIN})", "Tree", "SVM"]]
    for measure, doing in (("train_s", "To train"), ("test_s", "To rank")):
        seconds = figures(text, ["fixed", "dt", "svm"], measure).sum(axis=0)
        speed.append([doing, *(f"{s:.4f} s, {s / seconds[0]:.1f} times" for s in seconds)])
    return [
        Section(
            "Beyond the thesis: weights on the text sets", rows=side_by_side(text, columns, aucs, aucs * np.nan, 3)
        ),
        Section("Beyond the thesis: speed at one threshold", rows=speed),
    ]


def coverage_plot() -> Figure:
    """The thesis's worked example (table 3.6), one kept attribute at a time."""
    rows = "01000+ 01111- 11000+ 00110- 11110- 00101+ 01001+ 10001- 00010+ 11100- 01001+ 10100-".split()
    X, y = np.array([list(map(int, row[:-1])) for row in rows]), np.array([row[-1] == "+" for row in rows])
    ranker = FlexRank(0.02).fit(X, y)
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes, scores = figure.subplots(), np.zeros(len(y))
    for place, (column, value) in enumerate(zip(ranker.attributes_, ranker.preferred_values_, strict=True)):
        scores = 2 * scores + (X[:, column] == value)
        wrong, right, _ = roc_curve(y, scores, drop_intermediate=False)
        label = f"with {'αβΘΩΔ'[column]}: AUC {0.5 + ranker.gains_[: place + 1].sum():.3f}"
        axes.plot(wrong * (~y).sum(), right * y.sum(), "o-", label=label, clip_on=False)
    axes.axline((0, 0), slope=1, color="0.7", linestyle=":")
    axes.set(xlabel="Negatives covered", ylabel="Positives covered", xlim=(0, 6), ylim=(0, 6), aspect="equal")
    axes.legend(loc="lower right")
    return figure
