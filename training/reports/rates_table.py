"""A model's error rates as a table for people."""

from typing import Any

from model.category import Strictness


def table(figures: dict[str, Any], strictness: Strictness) -> list[list[str]]:
    """A heading row, a row for each source and one for all, worded for people."""
    rows = [["Source", "Caught", "Recall % (95%)", "Wrongly blocked", "Per 1,000 (95%)", "Precision", "F1", "AUC"]]
    for source, part in [*figures["sources"].items(), ("All", figures)]:
        at = part["strictness"][strictness]
        caught, wrong = ["", ""], ["", ""]
        if part["positives"]:
            low, high = at["recall_interval"]
            caught = [
                f"{at['confusion']['caught']}/{part['positives']}",
                f"{100 * at['recall']:.0f} ({100 * low:.0f}-{100 * high:.0f})",
            ]
        if part["negatives"]:
            low, high = at["wrong_blocks_interval"]
            rate = f"{at['wrong_blocks_per_1000']:.1f} ({low:.0f}-{high:.0f})"
            wrong = [f"{at['confusion']['wrongly_blocked']}/{part['negatives']}", rate]
        rows.append(
            [
                source,
                *caught,
                *wrong,
                *("" if x is None else f"{x:.3f}" for x in (at["precision"], at["f1"], part["auc"])),
            ]
        )
    return rows
