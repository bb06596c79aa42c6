"""The `lexgate` command."""

import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from lexgate.commands import (
    ca,
    check,
    collect,
    compare,
    doctor,
    evaluate,
    firewall,
    init,
    lists,
    log,
    models,
    password,
    reproduce,
    review,
    run,
    train,
)
from lexgate.output import print_error
from model.support.errors import UserError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
PANELS: dict[str, list[Callable[..., None]]] = {
    "Filtering": [run.run, check.check, log.log, ca.ca],
    "Setting up": [init.init, lists.lists, password.password, firewall.firewall, doctor.doctor],
    "Models": [models.models, train.train, evaluate.evaluate, collect.collect, compare.compare, reproduce.reproduce],
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(review.app, name="review", rich_help_panel="Filtering")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lexgate {version('lexgate')}")
        raise typer.Exit


@app.callback()
def _lexgate(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """A web filter that reads each page as it passes and blocks it for what it says."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except UserError as error:
        print_error(error)
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
