"""Starting a settings file from one of the presets."""

from pathlib import Path

from model.support.errors import UserError, file_error


def write_preset(name: str, config: Path) -> None:
    """An existing file is never overwritten."""
    text = (Path(__file__).parent / "presets" / f"{name}.toml").read_bytes()
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("xb") as file:
            file.write(text)
    except FileExistsError as error:
        raise UserError(f"{config}: it exists, and was left as it is. Choose another name with --config.") from error
    except OSError as error:
        raise file_error(config, error) from error
