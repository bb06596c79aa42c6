"""`lexgate password`"""

import json
import sys
from typing import Annotated

import typer

from lexgate.options import Config, StateDir, settings_file
from model.support.errors import UserError
from model.support.files import DEFAULT_STATE_DIR


def password(
    user: Annotated[str | None, typer.Argument(help="The proxy user's name.")] = None,
    console: Annotated[bool, typer.Option("--console", help="Set the console's password instead.")] = False,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    config: Config = None,
) -> None:
    """Hash a proxy user's password, or set the console's. It is asked for, or read from standard input."""
    from proxy_addon.console.owner_password import reset_password
    from proxy_addon.identity.passwords import hash_password

    if console == (user is not None):
        raise UserError("say whose password it is: give a proxy user's name, or --console.")
    if console and not (state_dir / "ca").is_dir():
        raise UserError(f"{state_dir}: no proxy has run here. Give the proxy's own --state-dir.")
    is_typed = sys.stdin.isatty()
    secret = (
        typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
        if is_typed
        else sys.stdin.readline()
    )
    secret = secret.rstrip("\r\n")
    if user is None:
        reset_password(state_dir, settings_file(config, state_dir), secret)
        print("The console's account admin has the new password, and is signed out everywhere.")
        return
    if ":" in user or not secret:
        raise UserError('the name has a ":", or the password is empty. Browsers can send neither.')
    print(f'# under [users]\n{json.dumps(user, ensure_ascii=False)} = "{hash_password(secret)}"')
