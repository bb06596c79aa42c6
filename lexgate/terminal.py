"""Options that several commands share, and how they all show errors, tables and progress."""

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from model.errors import UserError, printable

if TYPE_CHECKING:
    from proxy_addon.settings import Endpoint

Config = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", envvar="LEXGATE_CONFIG", show_default="./lexgate.toml", help="The settings."
    ),
]
Listen = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", show_default="127.0.0.1:8080", help="The proxy's address.")
]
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


def settings_file(config: Path | None) -> Path | None:
    """The file that was named, or else a lexgate.toml in the current folder."""
    return config or (Path("lexgate.toml") if Path("lexgate.toml").is_file() else None)


def endpoint_of(listen: str | None) -> "Endpoint | None":
    from proxy_addon.settings import parse_endpoint

    try:
        return parse_endpoint(listen) if listen else None
    except ValueError as error:
        raise UserError(f"--listen: {error}.") from error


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
