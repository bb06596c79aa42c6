"""`lexgate run`"""

import logging
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.options import Config, Listen, StateDir, UpstreamCa, endpoint_of, settings_file
from model.support.errors import UserError
from model.support.files import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from proxy_addon.filtering.rules import Rules
    from proxy_addon.server.main import Listening, Options


def run(
    config: Config = None,
    listen: Listen = None,
    mode: Annotated[
        Literal["regular", "transparent"] | None,
        typer.Option(show_default="regular", help="Transparent is for gateways."),
    ] = None,
    workers: Annotated[
        str | None, typer.Option(metavar="N|auto", show_default="1", help="Processes that filter. Auto is one a core.")
    ] = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Print every verdict, not only blocks.")] = False,
) -> None:
    """Start the filtering proxy and its console."""
    from lexgate.retrain_process import run_trainer
    from proxy_addon.rules.watcher import RulesWatcher
    from proxy_addon.server.main import Options, serve
    from proxy_addon.setup.doctor import OLD_PYTHON_WARNING

    endpoint, config = endpoint_of(listen), settings_file(config)
    watcher = RulesWatcher(config, state_dir)
    proxy = watcher.rules.settings.proxy
    count = _count(proxy.workers if workers is None else workers)
    options = Options((endpoint,) if endpoint else proxy.listen, mode or proxy.mode, count, state_dir, upstream_ca)

    logging.basicConfig(stream=sys.stdout, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("lexgate").setLevel(logging.DEBUG if verbose else logging.INFO)
    if sys.version_info < (3, 12):
        print(f"Warning: {OLD_PYTHON_WARNING}", file=sys.stderr)
    serve(watcher, options, run_trainer, lambda opened: _announce(opened, options, watcher.rules, config))


def _count(workers: object) -> int:
    from proxy_addon.config.schema import parse_workers
    from proxy_addon.server.supervisor import usable_cores

    try:
        count = parse_workers(workers)
    except ValueError as error:
        raise UserError(f"--workers: {error}.") from error
    return usable_cores() if count == "auto" else count


def _announce(opened: "Listening", options: "Options", rules: "Rules", config: Path | None) -> None:
    bound, state_dir = opened.proxy, options.state_dir
    host = "this computer's address" if bound[0].host in ("0.0.0.0", "::") else bound[0].host
    same_state = "" if state_dir == DEFAULT_STATE_DIR else f" --state-dir {shlex.quote(str(state_dir))}"
    first = f"In the browser or the system, set the HTTP and HTTPS proxy to {host}, port {bound[0].port}."
    home = "http://lexgate.test/"
    if options.mode == "transparent":
        first = "Send the network's web traffic here with the rules that `lexgate firewall` prints."
        home = f"{host}, port {bound[0].port}, in a browser on the network"
    lines = [
        f"Lexgate is listening on {'. Also on '.join(map(str, bound))}. Settings: {config or 'the defaults'}.",
        f"Categories: {', '.join(sorted(rules.settings.category_names))}. Workers: {options.workers}.\n",
        f"  1. {first}",
        f"  2. Trust the CA, so that HTTPS sites open: {opened.certificate}",
        f"     For the steps on each system, run: lexgate ca{same_state}",
        f"  3. Open {home} to see that it works.\n",
        opened.console and f"Console: {opened.console}",
        opened.password and f"Its password, shown only now: {opened.password}",
        opened.password and f"To set another, run: lexgate password --console{same_state}\n",
        opened.metrics and f"Metrics: {opened.metrics}",
        *(f"Note: {warning}" for warning in rules.warnings),
        "Blocks are listed below. Ctrl-C stops the proxy.",
    ]
    print("\n".join(filter(None, lines)), flush=True)
