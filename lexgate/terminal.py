"""Options that several commands share, and how they all show errors, tables and progress."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from model.errors import printable

Config = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The settings file, lexgate.toml.")]
StateDir = Annotated[
    Path,
    typer.Option(
        "--state-dir",
        metavar="DIR",
        envvar="LEXGATE_STATE_DIR",
        show_default="~/.local/state/lexgate",
        help="Where Lexgate keeps its CA and other state.",
    ),
]
UpstreamCa = Annotated[
    Path | None, typer.Option("--upstream-ca", metavar="PEM", help="Also trust sites signed by the CAs in this file.")
]
StrictnessOption = Annotated[Literal["lenient", "standard", "strict"], typer.Option(help="The strictness to measure.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

DEFAULT_STATE_DIR = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "lexgate")  # noqa: PTH111


def complain(error: object) -> None:
    print(f"lexgate: {printable(str(error))}", file=sys.stderr)


def print_table(rows: list[list[str]]) -> None:
    """Columns padded with spaces and never wrapped, so that the output can be searched and pasted."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def working(what: str) -> Iterator[Callable[[], None]]:
    """Show on a terminal that work goes on. Gives a function that counts a step."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description} {task.fields[steps]}", markup=False), TimeElapsedColumn()
    quiet = not sys.stderr.isatty()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=quiet, redirect_stdout=False
    ) as progress:
        task, steps = progress.add_task(what, total=None, steps=""), itertools.count(1)
        yield lambda: progress.update(task, steps=next(steps))
