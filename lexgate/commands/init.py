"""`lexgate init`"""

from pathlib import Path
from typing import Annotated, Literal

import typer


def init(
    preset: Annotated[Literal["home", "school"], typer.Option(help="Which starting point.")] = "home",
    config: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path("lexgate.toml"),
) -> None:
    """Write a short, commented settings file."""
    from proxy_addon.setup.preset import write_preset

    write_preset(preset, config)
    print(f"Wrote {config}. Next, download the lists and start the proxy:")
    print(f"  lexgate lists --config {config}\n  lexgate run --config {config}")
