"""Reading corpora for the commands that take them, with progress."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lexgate.output import print_error, show_progress

if TYPE_CHECKING:
    from model.corpus import Record
    from training.crawl.fetcher import Fetcher

Corpora = Annotated[
    list[Path], typer.Argument(metavar="CORPUS...", help="Labelled pages: JSON Lines, CSV, TSV, WARC or folders.")
]
AllowPrivate = Annotated[
    bool, typer.Option("--allow-private", help="Fetch addresses on this computer and on private networks too.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Read pages and run folds on this Dask cluster.")
]


def read_records(corpora: Sequence[Path], categories: Sequence[str], allow_private: bool) -> Iterator["Record"]:
    from training.corpora.reader import read_corpora
    from training.crawl.fetcher import Fetcher

    fetcher = Fetcher(allow_private=allow_private)
    with show_progress("Reading pages") as step:
        for record in read_corpora(corpora, categories, fetcher.fill_in):
            step()
            yield record
    report_failures(fetcher)


def report_failures(fetcher: "Fetcher") -> None:
    if fetcher.failures:
        reasons = ", ".join(f"{count} {reason}" for reason, count in fetcher.failures.most_common())
        print_error(f"warning: {fetcher.failures.total()} addresses gave no page: {reasons}.")


def read_labelled(corpora: Sequence[Path], category: str, allow_private: bool) -> Iterator["Record"]:
    """For measuring. After the last record, it warns of labels that look misspelt and of pages that have none."""
    from training.corpora.label_counts import LabelCounts

    labels = LabelCounts([category])
    yield from labels.counting(read_records(corpora, [category], allow_private))
    for warning in labels.warnings():
        print_error(f"warning: {warning}")
    if 0 < (unknown := labels.unknown(category)) < labels.total(category):
        print_error(f"warning: {unknown:,} pages do not say whether they are {category}, and are left out.")
