"""How commands show errors, tables, progress and results."""

import itertools
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from model.support.errors import printable

if TYPE_CHECKING:
    from model.revision import Revision
    from proxy_addon.review.proposal import Proposal
    from training.reports.html import Section


def print_error(error: object) -> None:
    print(f"lexgate: {printable(str(error))}", file=sys.stderr)


def print_table(rows: list[list[str]]) -> None:
    """Columns padded with spaces and never wrapped, so that the output can be searched and pasted."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def show_progress(what: str) -> Iterator[Callable[[], None]]:
    """Show on a terminal that work goes on. Gives a function that counts a step."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description} {task.fields[steps]}", markup=False), TimeElapsedColumn()
    quiet = not sys.stderr.isatty()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=quiet, redirect_stdout=False
    ) as progress:
        task, steps = progress.add_task(what, total=None, steps=""), itertools.count(1)
        yield lambda: progress.update(task, steps=next(steps))


def print_report(path: Path, title: str, sections: list["Section"]) -> None:
    from training.reports.html import write_report

    write_report(path, title, sections)
    for section in sections:
        if section.rows or not section.figure:
            print(section.title, *textwrap.wrap(section.text, 110), sep="\n")
            print_table(section.rows or [])
            print()
    print(f"Wrote {path}, with the plots.")


def print_comparison(revision: "Revision", changed: list[tuple[str, bool, bool]]) -> None:
    """`changed` has each page's name, its label, and whether it is now blocked."""
    print_table(revision.table())
    _print_changes(changed, revision.new_words, revision.faults)


def print_proposal(proposal: "Proposal") -> None:
    model, revision = proposal.version.model, proposal.version.revision
    if proposal.summary:
        print(*proposal.summary)
    print_table(proposal.table)
    changed = [(page.row["address"], page.row["label"], page.blocked[1]) for page in proposal.changes]
    _print_changes(changed, revision.new_words if revision else (), proposal.faults)
    for warning in proposal.warnings:
        print_error(f"warning: {warning}")
    print(f"Version {model.version} is not in use. To use it, run: lexgate review install {model.category}")


def print_upgrade_notices(categories: Iterable[str]) -> None:
    from proxy_addon.rules.overrides import upgrade_notice

    for category in categories:
        print_error(upgrade_notice(category))


def _print_changes(changed: list[tuple[str, bool, bool]], new_words: tuple[str, ...], faults: list[str]) -> None:
    print("\nLabelled pages whose verdict changes:" if changed else "\nNo labelled page changes its verdict.")
    for name, label, blocked in changed:
        agreement = "as labelled" if label == blocked else "AGAINST its label"
        print(printable(f"  now {'blocked' if blocked else 'allowed'}, {agreement}: {name}"))
    if new_words:
        print(f"New words, which the check pages cannot test: {', '.join(new_words)}")
    if faults:
        print_error(f"warning: the new model is worse: {'; '.join(faults)}.")
