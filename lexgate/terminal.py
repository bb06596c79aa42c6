"""Options that several commands share, and how they all report an error."""

import os
import sys
from pathlib import Path
from typing import Annotated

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
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

DEFAULT_STATE_DIR = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "lexgate")  # noqa: PTH111


def complain(error: object) -> None:
    print(f"lexgate: {printable(str(error))}", file=sys.stderr)
