"""`lexgate review`: the console's loop, from a terminal."""

import json
import sys
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.options import AsJson, Config, StateDir, UpstreamCa, settings_file
from lexgate.output import print_comparison, print_table, show_progress
from lexgate.review_prompt import ask_about_each, give_answer, score_of, state_of
from model.support.errors import UserError, printable
from model.support.files import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from proxy_addon.filtering.rules import Rules
    from proxy_addon.review.labelling import Labeller
    from proxy_addon.review.model_versions import ModelVersions
    from proxy_addon.storage.database import Database

app = typer.Typer(add_completion=False)
Number = Annotated[int, typer.Argument(metavar="ID", help="As `lexgate review list` shows it.")]
Category = Annotated[str, typer.Argument(metavar="CATEGORY")]
_FIELDS = "id", "origin", "reports", "category", "address", "title", "reference", "score", "threshold", "label"


@dataclass
class _Install:
    config: Path | None
    state_dir: Path
    upstream_ca: Path | None = None

    @cached_property
    def rules(self) -> "Rules":
        from proxy_addon.rules.loader import load_rules

        return load_rules(settings_file(self.config), self.state_dir)

    @cached_property
    def database(self) -> "Database":
        from proxy_addon.storage.database import Database

        database = Database(self.state_dir, self.rules.settings.journal.database)
        if not (database.exists or (self.state_dir / "ca").exists()):
            raise UserError(f"{self.state_dir}: no proxy has run here. Give the proxy's own --state-dir.")
        return database

    @cached_property
    def labeller(self) -> "Labeller":
        from proxy_addon.net.ca import trusted_roots
        from proxy_addon.review.labelling import Labeller
        from proxy_addon.review.queue import ReviewQueue

        return Labeller(
            ReviewQueue(self.database), self.rules, trusted_roots(self.upstream_ca) if self.upstream_ca else None
        )

    def versions(self, category: str) -> "ModelVersions":
        from proxy_addon.review.model_versions import ModelVersions

        return ModelVersions(self.database, self.rules.settings, category)

    def apply(self) -> None:
        from proxy_addon.review.overrides_sync import sync_overrides

        sync_overrides(self.database, self.state_dir)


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
        ask_about_each(_Install(config, state_dir, upstream_ca).labeller)


@app.command("list")
def list_pages(
    labelled: Annotated[bool, typer.Option("--labelled", help="The labels, instead of the queue.")] = False,
    as_json: AsJson = False,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Show the queue: reported pages first, then those nearest the threshold."""
    labeller = _Install(config, state_dir).labeller
    rows = labeller.queue.labelled() if labelled else labeller.waiting()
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
    """Label a page. Dismissing it erases its text and any label."""
    give_answer(_Install(config, state_dir, upstream_ca).labeller, number, answer)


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
    row = _Install(config, state_dir, upstream_ca).labeller.add(address, category, not negative)
    print(printable(f"Page {row['id']}, {row['address']}, is {state_of(row)}. Its score is {score_of(row)}."))


@app.command()
def export(
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Instead of standard output.")] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Write the labels as a JSON Lines corpus."""
    from model.support.files import write_atomically

    lines = _Install(config, state_dir).labeller.corpus()
    if out:
        write_atomically(out, "".join(lines).encode(), 0o600)
    else:
        sys.stdout.writelines(lines)


@app.command()
def retrain(
    category: Category,
    strictness: Annotated[
        Literal["lenient", "standard", "strict"] | None,
        typer.Option(show_default="the one most used", help="The threshold to correct for."),
    ] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Make a model from the live one and the labels, and compare the two. It is not installed."""
    from lexgate.retrain_process import run_trainer
    from proxy_addon.review import retraining

    install = _Install(config, state_dir, upstream_ca)
    versions = install.versions(category)
    with show_progress(f"Retraining {category}"):
        retraining.retrain(
            install.labeller, versions, strictness or retraining.strictnesses(install.rules, category)[0], run_trainer
        )
    if proposed := versions.proposed():
        changes = retraining.changes(install.labeller.queue, versions.live(), proposed)
        print_comparison(proposed.revision, [(c.row["address"], c.row["label"], c.blocked[1]) for c in changes])
        print(f"Version {proposed.model.version} is not in use. To use it, run: lexgate review install {category}")


@app.command()
def install(
    category: Category,
    even_if_worse: Annotated[bool, typer.Option("--even-if-worse", help="Do not refuse a worse model.")] = False,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
) -> None:
    """Put the retrained model in use, on every worker and machine."""
    from proxy_addon.review.model_versions import WorseModelError

    here = _Install(config, state_dir)
    try:
        installed = here.versions(category).install(None, even_if_worse=even_if_worse)
    except WorseModelError as error:
        raise UserError(f"{error} To install it all the same, add --even-if-worse.") from error
    here.apply()
    print(f"Version {installed.model.version} is in use. To undo that, run: lexgate review rollback {category}")


@app.command()
def rollback(category: Category, config: Config = None, state_dir: StateDir = DEFAULT_STATE_DIR) -> None:
    """Go back to the model before the last install."""
    here = _Install(config, state_dir)
    here.versions(category).roll_back(None)
    here.apply()
    print(f"Version {here.versions(category).live().model.version} is in use.")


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
    from proxy_addon.review.allowed_sites import allow_site, current_allowances, end_allowance

    here, seconds = _Install(config, state_dir), parse_period(period or "")
    if period is not None and not seconds:
        raise UserError(f'--for: {period!r} is not a length of time. Write it as "30m", "12h" or "7d".')
    if site:
        allow_site(here.database, here.rules, site, group, seconds)
    if end is not None:
        end_allowance(here.database, end)
    if site or end is not None:
        here.apply()
    rows = [["ID", "Site", "Group", "Until"]]
    for row in current_allowances(here.database):
        until = f"{datetime.fromtimestamp(row['until']):%Y-%m-%d %H:%M}" if row["until"] else "for good"
        rows.append([str(row["id"]), row["site"], row["group"] or "every group", until])
    print_table(rows if len(rows) > 1 else [["No site is allowed here."]])


def _names() -> list[str]:
    return [command.name or command.callback.__name__ for command in app.registered_commands if command.callback]
