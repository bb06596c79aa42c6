"""The password of the console's first account, which needs no database."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from model.support.errors import UserError
from model.support.files import write_atomically
from model.text.encoding import read_text
from proxy_addon.config.file import load_settings, own_settings_path
from proxy_addon.config.schema import ConsoleSettings
from proxy_addon.i18n.messages import msg
from proxy_addon.identity.passwords import hash_password

MIN_PASSWORD_LENGTH = 10
_SETTINGS_IN_USE = "settings-in-use"
_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"


def _password_path(state_dir: Path) -> Path:
    return state_dir / "console-password"


def first_password(state_dir: Path) -> str | None:
    """Make a password if there is none yet, and give it. Only its hash is kept."""
    if _password_path(state_dir).exists():
        return None
    password = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))
    set_password(state_dir, password)
    return password


def note_who_gives_the_password(state_dir: Path, config: Path | None) -> None:
    """So that `lexgate password --console` finds the proxy's settings, given only its state folder."""
    with suppress(UserError):
        write_atomically(state_dir / _SETTINGS_IN_USE, os.fsencode(config.absolute()) if config else b"")


def reset_password(state_dir: Path, config: Path | None, password: str) -> None:
    """From a terminal. It is refused if the settings give a password, which would stay in force."""
    with suppress(OSError):
        config = Path(
            os.fsdecode((state_dir / _SETTINGS_IN_USE).read_bytes()) or config or own_settings_path(state_dir)
        )
    is_given = False
    with suppress(UserError):  # A broken file must not lock its owner out of the console.
        is_given = bool(load_settings(config).console.password)
    if is_given:
        fix = "Remove that line first, or put there a hash from `lexgate password admin`."
        raise UserError(f"{config}: console.password gives the console's password. {fix}")
    set_password(state_dir, password)


def too_short(password: str) -> str | None:
    is_short = len(password) < MIN_PASSWORD_LENGTH
    return msg("the password is too short. Use {n} characters or more.", n=MIN_PASSWORD_LENGTH) if is_short else None


def set_password(state_dir: Path, password: str) -> None:
    if fault := too_short(password):
        raise UserError(fault)
    write_atomically(_password_path(state_dir), f"{hash_password(password)}\n".encode(), 0o600)


def password_hash(state_dir: Path, settings: ConsoleSettings) -> str:
    if settings.password:
        return settings.password
    if not _password_path(state_dir).exists():
        raise UserError(msg("The console has no password. Set one with: lexgate password --console"))
    return read_text(_password_path(state_dir), 1 << 20).strip()
