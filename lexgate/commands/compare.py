"""`lexgate compare`"""

import json
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, Scheduler, read_labelled
from lexgate.options import AsJson
from lexgate.output import print_error, print_table, show_progress

# The most is the estimators' MAX_ROWS. Importing that loads scikit-learn, which would slow every command.
_MIN_CLAS_PAGES, _MAX_CLAS_PAGES = 20, 7000


def compare(
    corpora: Corpora,
    category: Annotated[str, typer.Option(metavar="NAME", help="The label to learn.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report, with curves and a glossary.")
    ] = None,
    folds: Annotated[int, typer.Option(min=2, max=20, help="How many folds, each of whole sites.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="Decides the folds, the sample and the resamples.")] = 0,
    clas_pages: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=_MIN_CLAS_PAGES,
            max=_MAX_CLAS_PAGES,
            help="The size of the balanced sample that CLAS and one FlexRank row learn from. Memory grows as its "
            "square, to 2 GB a fold at the limit.",
        ),
    ] = 800,
    as_json: AsJson = False,
    allow_private: AllowPrivate = False,
    scheduler: Scheduler = None,
) -> None:
    """Compare FlexRank with AM-CHIP-CLAS and the usual baselines on your pages."""
    from model.category import category_name
    from model.support.files import check_writable

    if report:
        check_writable(report, not_one_of=corpora)
    name = category_name(category)

    from training.experiments.comparison.report import tables, write
    from training.experiments.comparison.runs import cross_validate
    from training.experiments.comparison.summary import summarise

    records = read_labelled(corpora, name, allow_private)
    scored = cross_validate(
        records, name, folds=folds, seed=seed, clas_pages=clas_pages, scheduler=scheduler, progress=show_progress
    )
    with show_progress("Folds resampled") as step:
        summary = summarise(scored, name, seed=seed, clas_pages=clas_pages, step=step)
    if report:
        write(report, summary, scored)
    for warning in summary.warnings:
        print_error(f"warning: {warning}")
    if as_json:
        print(json.dumps(asdict(summary)))
        return
    for section in tables(summary):
        print(section.title, *textwrap.wrap(section.text, 110), sep="\n")
        print_table(section.rows or [])
        print()
    print(f"Wrote {report}, with the plots and a glossary." if report else "--report FILE adds plots and a glossary.")
