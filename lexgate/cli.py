"""The `lexgate` command."""

import atexit
import gc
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

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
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


@app.callback(invoke_without_command=True)
def _lexgate(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """A web filter that reads each page as it passes and blocks it for what it says."""
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(2)


def _usage_message(error: typer.TyperException) -> str:
    """Typer's own report of a bad option is a box of several lines."""
    message = " ".join(error.format_message().replace("Value error, ", "").split()).rstrip(".")
    command = context.command_path if (context := getattr(error, "ctx", None)) else "lexgate"
    return f"{message}{'' if message.endswith(('?', '?)')) else '.'} See: {command} --help"


def _open_closed_streams() -> None:
    """Otherwise the next file or socket would get a standard stream's descriptor, and what is written to that."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # As with Python's own streams, the descriptor outlives the object, which `lexgate run` replaces.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, closefd=False))


def main() -> None:
    # Python's last collection would visit every object of every library, which is a fifth of a short command's time.
    atexit.register(gc.freeze)
    _open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        sys.exit(app(prog_name="lexgate", standalone_mode=False))
    except UserError as error:
        print_error(error)
        sys.exit(2)
    except typer.TyperException as error:
        print_error(_usage_message(error))
        sys.exit(2)
    except typer.Abort:  # Ctrl-C, or the end of input, at a prompt
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
