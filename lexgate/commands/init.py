"""`lexgate init`"""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import typer

from model.support.errors import UserError, file_error


def init(
    preset: Annotated[Literal["home", "school"], typer.Option(help="Which starting point.")] = "home",
    config: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path("lexgate.toml"),
) -> None:
    """Write a short, commented settings file."""
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("xb") as file:
            file.write(files("proxy_addon.setup").joinpath("presets", f"{preset}.toml").read_bytes())
    except FileExistsError as error:
        raise UserError(f"{config}: it exists, and was left as it is. Choose another name with --config.") from error
    except OSError as error:
        raise file_error(config, error) from error
    print(f"Wrote {config}. Next, download the adult list and start the proxy:")
    print(f"  lexgate lists --config {config}\n  lexgate run --config {config}")
