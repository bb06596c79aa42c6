"""`lexgate compare`"""

from typing import TYPE_CHECKING, Annotated

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, Scheduler, read_records
from lexgate.options import Report
from lexgate.output import print_report, show_progress

if TYPE_CHECKING:
    pass


def compare(
    corpora: Corpora,
    category: Annotated[str, typer.Option(metavar="NAME", help="The label to learn.")],
    report: Report,
    folds: Annotated[int, typer.Option(min=2, max=20, help="How many folds, each of whole sites.")] = 3,
    seed: Annotated[int, typer.Option(min=0, help="Decides the folds and the samples.")] = 0,
    allow_private: AllowPrivate = False,
    scheduler: Scheduler = None,
) -> None:
    """Compare FlexRank with AM-CHIP-CLAS and the usual baselines on your pages."""
    from model.category import category_name
    from model.support.files import check_writable
    from training.experiments import comparison

    check_writable(report, not_one_of=corpora)
    name = category_name(category)
    records = read_records(corpora, [name], allow_private)
    sections = comparison.compare_on_records(records, name, folds, seed, scheduler=scheduler, progress=show_progress)
    print_report(report, "Lexgate: methods compared", sections)
