"""`lexgate reproduce`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.options import Report
from lexgate.output import print_report, show_progress

if TYPE_CHECKING:
    pass


def reproduce(
    paper: Annotated[Literal["flexrank", "clas"], typer.Argument(help="Whose experiments to run.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="The paper's data, laid out as docs/papers.md says.")],
    report: Report,
    quick: Annotated[bool, typer.Option("--quick", help="Run a few small sets only.")] = False,
) -> None:
    """Run a paper's experiments again, and show our figures beside its own. Run it again to resume."""
    from model.support.files import check_writable
    from training.experiments.clas import report as clas
    from training.experiments.flexrank import report as flexrank

    check_writable(report)
    run, title = (flexrank.reproduce, "FlexRank") if paper == "flexrank" else (clas.reproduce, "AM-CHIP-CLAS")
    with show_progress("Folds done") as step:
        sections = run(data.resolve(), quick, report.with_name(f"{report.stem}.folds"), step)
    print_report(report, f"{title}, reproduced", sections)
