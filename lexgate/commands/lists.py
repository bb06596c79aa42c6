"""`lexgate lists`"""

from typing import Annotated

import typer

from lexgate.options import Config, StateDir, settings_file
from lexgate.output import print_error, print_table, show_progress
from model.support.errors import UserError
from model.support.files import DEFAULT_STATE_DIR


def lists(
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    update: Annotated[bool, typer.Option(help="Download the lists that have an address.")] = True,
) -> None:
    """Update the lists, and show each one's age and skipped lines. Exits with 1 if any has a fault."""
    from proxy_addon.config.file import load_settings
    from proxy_addon.lists import download, store

    rows, faults = [["Category", "Entries", "Age", "Skipped", "Source"]], []
    for name, category in load_settings(settings_file(config)).categories.items():
        for entry in category.lists:
            with show_progress(f"Getting {entry.source}"):
                try:
                    if update and entry.is_remote:
                        download.update(entry, name, state_dir)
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
        print_error(fault)
    raise typer.Exit(int(bool(faults)))
