"""`lexgate lists`"""

from typing import Annotated

import typer

from lexgate.options import Config, StateDir, settings_file
from lexgate.output import print_error, print_table, show_progress
from model.support.files import DEFAULT_STATE_DIR


def lists(
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    update: Annotated[bool, typer.Option(help="Download the lists that have an address.")] = True,
) -> None:
    """Update the lists, and show each one's age and skipped lines. Exits with 1 if any has a fault."""
    from proxy_addon.config.file import load_settings
    from proxy_addon.lists.download import refresh_lists

    statuses = refresh_lists(
        load_settings(settings_file(config, state_dir)), state_dir, download=update, progress=show_progress
    )
    rows = [["Category", "Entries", "Age", "Skipped", "Source"]]
    for status in statuses:
        if loaded := status.loaded:
            figures = f"{loaded.entries:,}", f"{loaded.days_old} days", f"{loaded.skipped:,}"
            rows.append([status.category, *figures, status.source])
            rows += (["", "", "", "", f"  skipped {example}"] for example in loaded.examples)
        elif status.is_missing:
            rows.append([status.category, "-", "not downloaded", "-", status.source])
    faults = [error for status in statuses for error in status.errors]
    if len(rows) > 1:
        print_table(rows)
    elif not faults:
        print("The settings name no lists. `lexgate init` writes a file that does.")
    for fault in faults:
        print_error(fault)
    raise typer.Exit(int(bool(faults)))
