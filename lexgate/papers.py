"""`lexgate compare` and `lexgate reproduce`"""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.corpora import AllowPrivate, Corpora, Scheduler, read_records
from lexgate.terminal import print_table, working

if TYPE_CHECKING:
    from training.report import Section

Report = Annotated[Path, typer.Option(metavar="FILE", help="Where to write the report, as one HTML file.")]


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
    from model.files import check_writable
    from training import comparison
    from training.cluster import on_cluster
    from training.pages import read_library

    check_writable(report, not_one_of=corpora)
    name = category_name(category)
    with on_cluster(scheduler):
        library = read_library(read_records(corpora, [name], allow_private))
        with working("Folds done") as step:
            sections = comparison.compare(library, name, folds, seed, step)
    _show(report, "Lexgate: methods compared", sections)


def reproduce(
    paper: Annotated[Literal["flexrank", "clas"], typer.Argument(help="Whose experiments to run.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="The paper's data, laid out as docs/papers.md says.")],
    report: Report,
    quick: Annotated[bool, typer.Option("--quick", help="Run a few small sets only.")] = False,
) -> None:
    """Run a paper's experiments again, and show our figures beside its own. Run it again to resume."""
    from model.files import check_writable
    from training.papers import clas, flexrank

    check_writable(report)
    run, title = (flexrank.reproduce, "FlexRank") if paper == "flexrank" else (clas.reproduce, "AM-CHIP-CLAS")
    with working("Folds done") as step:
        sections = run(data.resolve(), quick, report.with_name(f"{report.stem}.folds"), step)
    _show(report, f"{title}, reproduced", sections)


def _show(path: Path, title: str, sections: list["Section"]) -> None:
    from training.report import write_report

    write_report(path, title, sections)
    for section in sections:
        if section.rows or not section.figure:
            print(section.title, *textwrap.wrap(section.text, 110), sep="\n")
            print_table(section.rows or [])
            print()
    print(f"Wrote {path}, with the plots.")
