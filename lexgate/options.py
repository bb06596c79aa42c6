"""Options that several commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from model.support.errors import UserError

if TYPE_CHECKING:
    from proxy_addon.net.addresses import Endpoint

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


def settings_file(config: Path | None, state_dir: Path) -> Path | None:
    """The file that was named, or else a lexgate.toml in the current folder, or else one in the state folder."""
    usual = (folder / "lexgate.toml" for folder in (Path(), state_dir))
    return config or next((path for path in usual if os.path.isfile(path)), None)  # noqa: PTH113


def endpoint_of(listen: str | None) -> "Endpoint | None":
    from proxy_addon.net.addresses import parse_endpoint

    try:
        return parse_endpoint(listen) if listen else None
    except ValueError as error:
        raise UserError(f"--listen: {error}.") from error


Report = Annotated[Path, typer.Option(metavar="FILE", help="Where to write the report, as one HTML file.")]
