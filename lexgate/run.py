"""`lexgate run`"""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from lexgate.terminal import DEFAULT_STATE_DIR, Config, StateDir, UpstreamCa
from model.errors import UserError

OLD_PYTHON_WARNING = (
    "Python 3.11 gets mitmproxy 11.0.2, whose HTTP libraries have published flaws (request smuggling, unbounded "
    "decoding). Python 3.12 or newer gets the fixes."
)


def run(
    config: Config = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", show_default="127.0.0.1:8080", help="Where to listen.")
    ] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print every verdict, not only blocks.")] = False,
) -> None:
    """Start the filtering proxy."""
    from proxy_addon.rules import load_rules
    from proxy_addon.server import serve
    from proxy_addon.settings import Endpoint, parse_endpoint

    rules = load_rules(config)
    try:
        endpoint = parse_endpoint(listen) if listen else rules.settings.proxy.listen
    except ValueError as error:
        raise UserError(f"--listen: {error}.") from error

    def announce(bound: Endpoint, certificate: Path) -> None:
        host = "this computer's address" if bound.host in ("0.0.0.0", "::") else bound.host
        same_state = "" if state_dir == DEFAULT_STATE_DIR else f" --state-dir {shlex.quote(str(state_dir))}"
        print(
            f"Lexgate is listening on {bound}. Categories: {', '.join(rules.thresholds)}.\n\n"
            f"  1. In the browser or the system, set the HTTP and HTTPS proxy to {host}, port {bound.port}.\n"
            f"  2. Trust the CA, so that HTTPS sites open: {certificate}\n"
            f"     For the steps on each system, run: lexgate ca{same_state}\n"
            "  3. Open http://lexgate.test/ to see that it works.\n\n"
            "Blocks are listed below. Ctrl-C stops the proxy.",
            flush=True,
        )

    logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("lexgate").setLevel(logging.DEBUG if verbose else logging.INFO)
    if sys.version_info < (3, 12):
        print(f"Warning: {OLD_PYTHON_WARNING}", file=sys.stderr)
    serve(rules, endpoint, state_dir, upstream_ca, announce)
