"""`lexgate collect`"""

from pathlib import Path
from typing import Annotated

import typer

from lexgate.corpus_options import AllowPrivate, report_failures
from lexgate.output import show_progress


def collect(
    lists: Annotated[
        list[Path], typer.Argument(metavar="LIST...", help="Files of addresses, or UT1 category folders.")
    ],
    category: Annotated[str, typer.Option(metavar="NAME", help="The label to give the pages.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The corpus to add to, in JSON Lines.")],
    negative: Annotated[bool, typer.Option("--negative", help="The pages are not of the category.")] = False,
    most: Annotated[int, typer.Option(min=1, help="How many of the addresses to try.")] = 1000,
    per_site: Annotated[int, typer.Option(min=1, help="The most pages to take from one site.")] = 20,
    delay: Annotated[float, typer.Option(min=0, max=3600, help="Seconds between requests to one site.")] = 1.0,
    allow_private: AllowPrivate = False,
) -> None:
    """Fetch listed pages into a corpus. Run it again to resume."""
    from model.category import category_name
    from training.crawl import collect
    from training.crawl.fetcher import Fetcher

    labels, fetcher = {category_name(category): not negative}, Fetcher(delay, allow_private=allow_private)
    with show_progress("Fetching pages") as step:
        added = collect.collect(lists, labels, out, fetcher, most, per_site, step)
    print(f"Added {added} pages to {out}.", flush=True)
    report_failures(fetcher)
