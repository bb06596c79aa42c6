"""`lexgate run`"""

import logging
import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from lexgate.terminal import Config, Listen, StateDir, UpstreamCa, endpoint_of, settings_file
from model.files import DEFAULT_STATE_DIR


def run(
    config: Config = None,
    listen: Listen = None,
    mode: Annotated[
        Literal["regular", "transparent"] | None,
        typer.Option(show_default="regular", help="Transparent is for gateways."),
    ] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print every verdict, not only blocks.")] = False,
) -> None:
    """Start the filtering proxy."""
    from proxy_addon.doctor import OLD_PYTHON_WARNING
    from proxy_addon.reloading import LiveRules
    from proxy_addon.server import serve
    from proxy_addon.settings import Endpoint

    endpoint, config = endpoint_of(listen), settings_file(config)
    live = LiveRules(config, state_dir)
    settings = live.rules.settings
    mode = mode or settings.proxy.mode

    def announce(bound: list[Endpoint], certificate: Path) -> None:
        host = "this computer's address" if bound[0].host in ("0.0.0.0", "::") else bound[0].host
        same_state = "" if state_dir == DEFAULT_STATE_DIR else f" --state-dir {shlex.quote(str(state_dir))}"
        first = f"In the browser or the system, set the HTTP and HTTPS proxy to {host}, port {bound[0].port}."
        home = "http://lexgate.test/"
        if mode == "transparent":
            first = "Send the network's web traffic here with the rules that `lexgate firewall` prints."
            home = f"{host}, port {bound[0].port}, in a browser on the network"
        print(
            f"Lexgate is listening on {'. Also on '.join(map(str, bound))}. Settings: {config or 'the defaults'}.\n"
            f"Categories: {', '.join(sorted(settings.category_names))}.\n\n"
            f"  1. {first}\n"
            f"  2. Trust the CA, so that HTTPS sites open: {certificate}\n"
            f"     For the steps on each system, run: lexgate ca{same_state}\n"
            f"  3. Open {home} to see that it works.\n",
            *(f"Note: {warning}" for warning in live.rules.warnings),
            "Blocks are listed below. Ctrl-C stops the proxy.",
            sep="\n",
            flush=True,
        )

    logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("lexgate").setLevel(logging.DEBUG if verbose else logging.INFO)
    if sys.version_info < (3, 12):
        print(f"Warning: {OLD_PYTHON_WARNING}", file=sys.stderr)
    serve(live, (endpoint,) if endpoint else settings.proxy.listen, mode, state_dir, upstream_ca, announce)
