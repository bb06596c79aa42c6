"""`lexgate review`: what the console's Review, Models and Sites pages do, from a terminal."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.options import AsJson, Config, StateDir, UpstreamCa, settings_file
from lexgate.output import print_error, print_proposal, print_table, print_upgrade_notices, show_progress
from lexgate.review_prompt import ask_about_each, give_answer, score_of, state_of
from model.support.errors import UserError, printable
from model.support.files import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from proxy_addon.review.service import ReviewService

app = typer.Typer(add_completion=False)
Number = Annotated[int, typer.Argument(metavar="ID", help="As `lexgate review list` shows it.")]
Category = Annotated[str, typer.Argument(metavar="CATEGORY")]
CorrectedStrictness = Annotated[
    Literal["lenient", "standard", "strict"] | None,
    typer.Option(
        show_default="the one most used",
        help="Give the error rates at this one, and correct for it as well as for those in use.",
    ),
]
_FIELDS = "id", "origin", "reports", "category", "address", "title", "reference", "score", "threshold", "label"


def _service(config: Path | None, state_dir: Path, upstream_ca: Path | None = None) -> "ReviewService":
    from proxy_addon.review.service import ReviewService

    return ReviewService.open(settings_file(config, state_dir), state_dir, upstream_ca)


@app.callback(invoke_without_command=True)
def review(
    context: typer.Context,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Label reported and doubtful pages, retrain, and allow sites. Alone, it asks about each page in the queue."""
    # The options may stand before the subcommand or after it.
    given = {"config": config, "state_dir": state_dir, "upstream_ca": upstream_ca}
    context.default_map = {command: {name: value for name, value in given.items() if value} for command in _names()}
    if context.invoked_subcommand is None:
        service = _service(config, state_dir, upstream_ca)
        print_upgrade_notices(service.rules.outdated)
        ask_about_each(service.labeller)


@app.command("list")
def list_pages(
    labelled: Annotated[bool, typer.Option("--labelled", help="The labels, instead of the queue.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Show the queue: reported pages first, then those nearest the threshold."""
    service = _service(config, state_dir)
    print_upgrade_notices(service.rules.outdated)
    rows = service.labeller.labelled() if labelled else service.labeller.waiting()
    if as_json:
        sys.stdout.writelines(json.dumps({name: row[name] for name in _FIELDS}) + "\n" for row in rows)
    elif rows:
        cells = (
            [str(r["id"]), state_of(r), r["category"] or "-", score_of(r), r["address"], r["title"] or ""] for r in rows
        )
        print_table([["ID", "State", "Category", "Score", "Address", "Title"], *cells])
    else:
        print("No page is labelled." if labelled else "Nothing is waiting.")


@app.command()
def label(
    number: Number,
    answer: Annotated[Literal["yes", "no", "dismiss"], typer.Argument(help="Is it of its category?")],
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Label a page. Dismissing it erases its text and any label at once."""
    give_answer(_service(config, state_dir, upstream_ca).labeller, number, answer)


@app.command()
def add(
    address: Annotated[str, typer.Argument(metavar="URL")],
    category: Annotated[str, typer.Option(metavar="NAME", help="What the page is.")],
    negative: Annotated[bool, typer.Option("--negative", help="It is not of the category.")] = False,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Fetch a page that was missed, and label it."""
    row = _service(config, state_dir, upstream_ca).labeller.add(address, category, not negative)
    print(printable(f"Page {row['id']}, {row['address']}, is {state_of(row)}. Its score is {score_of(row)}."))


@app.command()
def export(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of standard output.")] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Write the labels as a JSON Lines corpus."""
    from model.support.files import write_atomically
    from proxy_addon.review.labelling import is_exportable

    service = _service(config, state_dir)
    labels, lines = service.queue.labelled(), service.labeller.corpus()
    if out:
        write_atomically(out, "".join(lines).encode(), 0o600)
    else:
        sys.stdout.writelines(lines)
    if left_out := sum(not is_exportable(row) for row in labels):
        print_error(
            f"warning: left out {left_out:,} of {len(labels):,}: neither the text nor the whole address was kept."
        )


@app.command()
def retrain(
    category: Category,
    strictness: CorrectedStrictness = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Make a model from the labels as they are now, and compare it with the live one. It is not installed."""
    from lexgate.retrain_process import run_trainer

    service = _service(config, state_dir, upstream_ca)
    print_upgrade_notices({category}.intersection(service.rules.outdated))
    with show_progress(f"Retraining {category}"):
        proposal = service.retrain(category, strictness, run_trainer)
    if proposal:
        print_proposal(proposal)


@app.command()
def upgrade(
    category: Category,
    strictness: CorrectedStrictness = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Apply the labels to this release's built-in model, and compare it with the live one. It is not installed."""
    from lexgate.retrain_process import run_trainer

    service = _service(config, state_dir, upstream_ca)
    with show_progress(f"Retraining the new {category} model"):
        proposal = service.upgrade(category, strictness, run_trainer)
    if proposal:
        print_proposal(proposal)


@app.command()
def install(
    category: Category,
    even_if_worse: Annotated[bool, typer.Option("--even-if-worse", help="Do not refuse a worse model.")] = False,
    version: Annotated[
        str | None,
        typer.Option("--version", metavar="VERSION", show_default="the newest", help="One that was rolled back."),
    ] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Put the retrained model in use, on every worker and machine."""
    from proxy_addon.review.proposal import WorseModelError

    try:
        installed = _service(config, state_dir).install(category, version, even_if_worse=even_if_worse)
    except WorseModelError as error:
        raise UserError(f"{error} To install it all the same, add --even-if-worse.") from error
    print(f"Version {installed.model.version} is in use. To undo that, run: lexgate review rollback {category}")


@app.command()
def rollback(category: Category, config: Config = None, state_dir: StateDir = DEFAULT_STATE_DIR) -> None:
    """Go back to the model before the last install."""
    live, withdrawn, waiting = _service(config, state_dir).roll_back(category)
    undo = f"lexgate review install {category} --version {withdrawn}"
    print(f"Version {live.model.version} is in use. To undo that, run: {undo}")
    if waiting:
        print_error(f"warning: version {waiting} is still waiting, and may bring back what you undid.")
    print_upgrade_notices([category] if live.is_outdated else [])


@app.command()
def allow(
    site: Annotated[str | None, typer.Argument(metavar="[SITE]", help="Without one, list those allowed.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", show_default="every group", help="For whom.")] = None,
    period: Annotated[
        str | None, typer.Option("--for", metavar="TIME", show_default="for good", help='"30m", "12h" or "7d".')
    ] = None,
    end: Annotated[int | None, typer.Option(metavar="ID", help="End this one.")] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Allow a site for a group, for a while or for good."""
    from proxy_addon.journal.query import parse_period
    from proxy_addon.review.allowed_sites import caveats

    seconds = parse_period(period or "")
    if period is not None and not seconds:
        raise UserError(f'--for: {period!r} is not a length of time. Write it as "30m", "12h" or "7d".')
    service = _service(config, state_dir)
    if site:
        service.allow_site(site, group, seconds)
        for warning in caveats(service.rules, site, group):
            print_error(f"warning: {warning}")
    if end is not None:
        service.end_allowance(end)
    rows = [["ID", "Site", "Group", "Until"]]
    for row in service.allowances():
        until = f"{datetime.fromtimestamp(row['until']):%Y-%m-%d %H:%M}" if row["until"] else "for good"
        rows.append([str(row["id"]), row["site"], row["group"] or "every group", until])
    print_table(rows if len(rows) > 1 else [["No site is allowed here."]])


def _names() -> list[str]:
    return [command.name or command.callback.__name__ for command in app.registered_commands if command.callback]
