"""`lexgate log`"""

import sys
import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.options import AsJson, Config, StateDir, settings_file
from lexgate.output import print_table
from model.support.errors import UserError
from model.support.files import DEFAULT_STATE_DIR
from model.support.spreadsheet import csv_line

if TYPE_CHECKING:
    from proxy_addon.journal.query import JournalQuery, Search


def log(
    state_dir: StateDir = DEFAULT_STATE_DIR,
    config: Config = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help='From "30m", "12h" or "7d" ago, or a date.')] = None,
    ref: Annotated[str | None, typer.Option(metavar="REFERENCE", help="The one on a block page.")] = None,
    client: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Only this device.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="Only this proxy user.")] = None,
    group: Annotated[str | None, typer.Option(metavar="NAME", help="Only this group.")] = None,
    category: Annotated[str | None, typer.Option(metavar="NAME", help="Only this category.")] = None,
    action: Annotated[Literal["block", "log", "allow"] | None, typer.Option(help="Only this action.")] = None,
    address: Annotated[str, typer.Option(metavar="TEXT", help="Only addresses that contain this.")] = "",
    follow: Annotated[bool, typer.Option("--follow", help="Print the last ten, then new ones.")] = False,
    summary: Annotated[bool, typer.Option("--summary", help="Totals, and failed handshakes, instead.")] = False,
    form: Annotated[Literal["text", "json", "csv", "squid"], typer.Option("--format", help="How to print.")] = "text",
    as_json: AsJson = False,
) -> None:
    """Show the journal, a line a verdict."""
    from proxy_addon.journal import export, query, terms

    try:
        start = query.parse_since(since, time.time()) if since else 0.0
    except ValueError as error:
        raise UserError(f'--since: {since!r} is not a time. Write it as "12h", "7d" or "2027-03-01 08:00".') from error
    wanted = {"user": user, "group": group, "category": category, "action": action}
    wanted["reference"] = ref and (terms.parse_reference(ref) or ref)
    wanted |= terms.device_column(client) if client else {}
    in_address = terms.Terms(addresses=terms.address_spellings(address)) if address else None
    search = query.Search({name: value for name, value in wanted.items() if value}, in_address, start)
    if summary and (client or user or ref or address or follow or as_json or form != "text"):
        raise UserError(
            "--summary: totals name no person or address. Use only --since, --group, --category and --action."
        )
    journal = query.JournalQuery.open(settings_file(config, state_dir), state_dir)
    if summary:
        _summarise(journal, search)
        return
    form = "json" if as_json else form
    if form == "csv":
        print(csv_line(export.COLUMNS), flush=follow)
    for entry in journal.follow(search) if follow else journal.entries(search):
        print(export.FORMATS[form](entry), flush=follow)


def _summarise(journal: "JournalQuery", search: "Search") -> None:
    headings = ["Action", "Reason", "Category", "Group", "Visits", "Embeds"]
    print_table([headings, *([str(value) or "-" for value in row.values()] for row in journal.totals(search))])
    if failures := journal.failed_handshakes(search):
        print()
        print_table(
            [["Device", "Refused our certificate for", "Times"], *(list(map(str, row.values())) for row in failures)]
        )
    if search.since and time.strftime("%M:%S", time.localtime(search.since)) != "00:00":
        print("Totals are kept by the hour, so these include all of the hour that --since falls in.", file=sys.stderr)
