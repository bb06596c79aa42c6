"""Tables that show our figure, then the printed one in brackets."""

from collections.abc import Sequence

import numpy as np

from model.support.arrays import FloatArray


def printed_matrix(table: dict[str, dict[str, float]], rows: Sequence[str], columns: Sequence[str]) -> FloatArray:
    """A paper's figures for these rows and columns, with NaN where it has none."""
    return np.array([[table.get(row, {}).get(column, np.nan) for column in columns] for row in rows])


def beside(ours: float, theirs: float, digits: int) -> str:
    return f"{ours:.{digits}f}" + ("" if np.isnan(theirs) else f" ({theirs:.{digits}f})")


def side_by_side(
    names: Sequence[str], columns: Sequence[str], ours: FloatArray, theirs: FloatArray, digits: int
) -> list[list[str]]:
    """A row for each set, their means, and the mean absolute difference over the sets that the paper has."""
    rows = [["Set", *columns]]
    for name, mine, printed in zip(
        [*names, "Mean"], [*ours, ours.mean(axis=0)], [*theirs, _means(theirs)], strict=True
    ):
        rows.append([name, *(beside(a, b, digits) for a, b in zip(mine, printed, strict=True))])
    if not np.isnan(theirs).all():
        rows.append(
            ["Mean difference", *("" if np.isnan(gap) else f"{gap:.{digits}f}" for gap in _means(abs(ours - theirs)))]
        )
    return rows


def _means(values: FloatArray) -> FloatArray:
    return np.asarray(np.ma.masked_invalid(values).mean(axis=0).filled(np.nan))
