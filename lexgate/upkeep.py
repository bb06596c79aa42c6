"""`lexgate init`, `password`, `lists`, `firewall` and `doctor`: setting an install up, and keeping it well."""

import json
import socket
import sys
from datetime import datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

import typer

from lexgate.terminal import Config, Listen, StateDir, complain, endpoint_of, print_table, settings_file, working
from model.errors import UserError, file_error
from model.files import DEFAULT_STATE_DIR


def init(
    preset: Annotated[Literal["home", "school"], typer.Option(help="Which starting point.")] = "home",
    config: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")] = Path("lexgate.toml"),
) -> None:
    """Write a short, commented settings file."""
    try:
        config.parent.mkdir(parents=True, exist_ok=True)
        with config.open("xb") as file:
            file.write(files("proxy_addon").joinpath("data", f"{preset}.toml").read_bytes())
    except FileExistsError as error:
        raise UserError(f"{config}: it exists, and was left as it is. Choose another name with --config.") from error
    except OSError as error:
        raise file_error(config, error) from error
    print(f"Wrote {config}. Next, download the adult list and start the proxy:")
    print(f"  lexgate lists --config {config}\n  lexgate run --config {config}")


def password(
    user: Annotated[str | None, typer.Argument(help="The proxy user's name.")] = None,
    console: Annotated[bool, typer.Option("--console", help="Set the console's password instead.")] = False,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Hash a proxy user's password, or set the console's. It is asked for, or read from standard input."""
    from proxy_addon.console.access import set_password
    from proxy_addon.users import hash_password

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
        set_password(state_dir, secret)
        print("The console has the new password, and everyone is signed out.")
        return
    if ":" in user or not secret:
        raise UserError('the name has a ":", or the password is empty. Browsers can send neither.')
    print(f'# under [users]\n{json.dumps(user, ensure_ascii=False)} = "{hash_password(secret)}"')


def lists(
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    update: Annotated[bool, typer.Option(help="Download the lists that have an address.")] = True,
) -> None:
    """Update the lists, and show each one's age and skipped lines. Exits with 1 if any has a fault."""
    from proxy_addon.lists import store, updating
    from proxy_addon.settings import load_settings

    rows, faults = [["Category", "Entries", "Age", "Skipped", "Source"]], []
    for name, category in load_settings(settings_file(config)).categories.items():
        for entry in category.lists:
            with working(f"Getting {entry.source}"):
                try:
                    if update and entry.is_remote:
                        updating.update(entry, name, state_dir)
                except UserError as error:
                    faults.append(f"{error} Any old copy stays in use.")
                if entry.is_remote and not store.local_path(entry, state_dir).exists():
                    rows.append([name, "-", "not downloaded", "-", entry.source])
                    continue
                try:
                    loaded = store.load_list(entry, name, state_dir)
                except UserError as error:
                    faults.append(str(error))
                    continue
            rows.append([name, f"{loaded.entries:,}", f"{loaded.days_old} days", f"{loaded.skipped:,}", entry.source])
            rows += (["", "", "", "", f"  skipped {example}"] for example in loaded.examples)
    if len(rows) > 1:
        print_table(rows)
    elif not faults:
        print("The settings name no lists. `lexgate init` writes a file that does.")
    for fault in faults:
        complain(fault)
    raise typer.Exit(int(bool(faults)))


def firewall(config: Config = None) -> None:
    """Print the nftables rules for a transparent gateway."""
    from proxy_addon.firewall import nftables_rules
    from proxy_addon.settings import load_settings

    settings = load_settings(settings_file(config))
    sys.stdout.write(nftables_rules(settings))
    if settings.proxy.mode != "transparent" or settings.proxy.listen[0].host in ("127.0.0.1", "::1", "localhost"):
        complain('warning: these rules need mode = "transparent" under [proxy], and a listen address on the network.')


def doctor(config: Config = None, state_dir: StateDir = DEFAULT_STATE_DIR, listen: Listen = None) -> None:
    """Check the install and the running proxy, and print a dated result. Exits with 1 if a check fails."""
    from proxy_addon.doctor import examine

    checks = list(examine(settings_file(config), state_dir, endpoint_of(listen)))
    print(f"Lexgate {version('lexgate')} on {socket.gethostname()}, {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}\n")
    print_table([list(check) for check in checks])
    failed, warned = (sum(check.result == result for check in checks) for result in ("FAILED", "warning"))
    print(
        f"\nResult: {'FAILED' if failed else 'passed'} ({len(checks)} checks, {failed} failed, {warned} with a warning)"
    )
    raise typer.Exit(int(bool(failed)))
