"""Every page's score, as CSV."""

from collections.abc import Iterable
from pathlib import Path

from model.support.files import write_atomically
from model.support.spreadsheet import csv_line
from training.evaluation.metrics import Outcome

_COLUMNS = "page", "source", "label", "score", "blocked_at", "trained_on", "words"


def write_scores(outcomes: Iterable[Outcome], path: Path) -> None:
    rows = (
        (
            o.name,
            o.source,
            int(o.positive),
            round(o.score, 6),
            " ".join(o.blocked_at),
            int(o.was_seen),
            ", ".join(o.words),
        )
        for o in outcomes
    )
    write_atomically(path, "".join(f"{csv_line(row)}\n" for row in (_COLUMNS, *rows)).encode(errors="replace"))
