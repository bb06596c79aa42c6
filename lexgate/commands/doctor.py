"""`lexgate doctor`"""

import socket
from datetime import datetime
from importlib.metadata import version

import typer

from lexgate.options import Config, Listen, StateDir, endpoint_of, settings_file
from lexgate.output import print_table
from model.support.files import DEFAULT_STATE_DIR


def doctor(config: Config = None, state_dir: StateDir = DEFAULT_STATE_DIR, listen: Listen = None) -> None:
    """Check the install and the running proxy, and print a dated result. Exits with 1 if a check fails."""
    from proxy_addon.setup.doctor import run_checks

    checks = list(run_checks(settings_file(config, state_dir), state_dir, endpoint_of(listen)))
    print(f"Lexgate {version('lexgate')} on {socket.gethostname()}, {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}\n")
    print_table([list(check) for check in checks])
    failed, warned = (sum(check.result == result for check in checks) for result in ("FAILED", "warning"))
    result = "FAILED" if failed else "passed, but read the warnings" if warned else "passed"
    print(f"\nResult: {result} ({len(checks)} checks, {failed} failed, {warned} with a warning)")
    raise typer.Exit(int(bool(failed)))
