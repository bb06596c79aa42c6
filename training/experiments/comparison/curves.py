"""ROC and precision-recall curves, averaged over the folds."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from model.support.arrays import BoolArray, FloatArray
from training.experiments.comparison.measures import PAGES_PER_WRONG_BLOCK
from training.experiments.comparison.methods import METHODS, REFERENCE
from training.experiments.comparison.runs import ScoredFold

_WRONG_BLOCKS, _RECALLS = np.geomspace(0.001, 1, 301), np.arange(1, 301) / 300


def recall_at(positive: BoolArray, scores: FloatArray, wrong_blocks: FloatArray) -> FloatArray:
    """The best recall of any threshold that blocks no more than each share of the negatives."""
    wrong, caught, _ = roc_curve(positive, scores, drop_intermediate=False)
    return np.asarray(caught[np.searchsorted(wrong, wrong_blocks, side="right") - 1])


def precision_at(positive: BoolArray, scores: FloatArray, recalls: FloatArray) -> FloatArray:
    """The precision of the highest threshold that reaches each recall. The area under these steps is the AP."""
    precision, recall, _ = precision_recall_curve(positive, scores)
    return np.asarray(precision[::-1][np.searchsorted(recall[::-1], recalls)])


def draw(folds: list[ScoredFold]) -> Figure:
    figure = Figure(figsize=(10.5, 5.2), layout="constrained")
    roc, pr = figure.subplots(1, 2)
    for name, method in METHODS.items():
        recall = np.mean([recall_at(f.positive, f.runs[name].scores, _WRONG_BLOCKS) for f in folds], axis=0)
        precision = np.mean([precision_at(f.positive, f.runs[name].scores, _RECALLS) for f in folds], axis=0)
        dashes, width = "--" if method.on_sample else "-", 2.5 if name == REFERENCE else 1.3
        roc.plot(100 * _WRONG_BLOCKS, 100 * recall, dashes, linewidth=width, label=name)
        pr.plot(100 * _RECALLS, 100 * precision, dashes, linewidth=width)
    roc.plot(100 * _WRONG_BLOCKS, 100 * _WRONG_BLOCKS, "k:", linewidth=1, label="Chance")
    roc.axvline(100 / PAGES_PER_WRONG_BLOCK, color="0.5", linewidth=0.8)
    pr.axhline(100 * float(np.mean([fold.positive.mean() for fold in folds])), color="k", linestyle=":", linewidth=1)
    roc.set(title="ROC", xscale="log", xlim=(0.1, 100), xlabel="Wrong blocks, % of harmless pages", ylabel="Recall, %")
    roc.xaxis.set_major_formatter("{x:g}")
    pr.set(title="Precision-recall", xlim=(0, 100), xlabel="Recall, %", ylabel="Precision, %")
    for axes in (roc, pr):
        axes.set_ylim(0, 101)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
