"""`lexgate init`"""

from pathlib import Path
from typing import Annotated, Literal

import typer


def init(
    preset: Annotated[
        Literal["home", "school", "network"],
        typer.Option(help="Network only listens there, and leaves the rules to the console."),
    ] = "home",
    config: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path("lexgate.toml"),
) -> None:
    """Write a short, commented settings file."""
    from proxy_addon.setup.preset import write_preset

    write_preset(preset, config)
    print(f"Wrote {config}. Next, start the proxy, which downloads the lists:\n  lexgate run --config {config}")
