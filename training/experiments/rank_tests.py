"""Comparing several methods over several data sets by their ranks (Demšar, 2006)."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from model.support.arrays import FloatArray

_ALPHA = 0.05


def mean_ranks(scores: FloatArray) -> FloatArray:
    """`scores` has a row for each set and a column for each method. The best method has rank 1."""
    return np.asarray(stats.rankdata(-scores, axis=1).mean(axis=0))


def friedman(scores: FloatArray) -> float:
    """The p-value for all methods being alike."""
    return float(stats.friedmanchisquare(*scores.T).pvalue)


def nemenyi(methods: int, sets: int) -> float:
    """The difference in mean rank at which any two methods differ."""
    return float(stats.studentized_range.ppf(1 - _ALPHA, methods, np.inf) / np.sqrt(2) * _spread(methods, sets))


def bonferroni_dunn(methods: int, sets: int) -> float:
    """The difference in mean rank at which a method differs from one chosen beforehand."""
    return float(stats.norm.ppf(1 - _ALPHA / (2 * (methods - 1))) * _spread(methods, sets))


def _spread(methods: int, sets: int) -> float:
    return float(np.sqrt(methods * (methods + 1) / (6 * sets)))


def draw_differences(
    axes: Axes, title: str, names: Sequence[str], scores: FloatArray, control: int | None = None
) -> None:
    """A critical-difference diagram. A bar joins methods that cannot be told apart: from each other, or the control."""
    ranks, count = mean_ranks(scores), len(names)
    difference = (nemenyi if control is None else bonferroni_dunn)(count, len(scores))
    for place, method in enumerate(np.argsort(ranks)):
        is_left = place < count / 2
        depth, edge = -1.2 - 0.5 * (place if is_left else count - 1 - place), 0.9 if is_left else count + 0.1
        axes.plot([ranks[method], ranks[method], edge], [0, depth, depth], color="0.3", linewidth=0.8, clip_on=False)
        axes.text(edge, depth, f" {names[method]} {ranks[method]:.2f} ", ha="right" if is_left else "left", va="center")
    if control is None:
        reach = {ranks[ranks <= low + difference].max(): low for low in sorted(ranks, reverse=True)}
        bars = [(low, high) for high, low in reach.items() if high > low]
    else:
        bars = [(max(1, ranks[control] - difference), min(count, ranks[control] + difference))]
    for place, (low, high) in enumerate(bars):
        axes.plot([low - 0.03, high + 0.03], [-0.25 - 0.2 * place] * 2, color="tab:blue", linewidth=3)
    axes.set(xlim=(1, count), ylim=(-1.2 - 0.25 * count, 0), xticks=range(1, count + 1), yticks=[])
    axes.set_title(f"{title}: Friedman p = {friedman(scores):.2g}, critical difference {difference:.2f}", fontsize=10)
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
