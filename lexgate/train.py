"""`lexgate train`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.corpora import AllowPrivate, Corpora, read_records
from lexgate.terminal import StrictnessOption, complain, print_table, working
from model.errors import UserError

if TYPE_CHECKING:
    from training.calibration import Limit


def train(
    corpora: Corpora,
    category: Annotated[list[str], typer.Option(metavar="NAME", help="The label to learn. May be repeated.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file; a folder, for several categories.")],
    ranker: Annotated[Literal["weighted", "lexicographic"], typer.Option(help="How to score.")] = "weighted",
    strictness: StrictnessOption = "standard",
    limit: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE,...=PERCENT", help="Block at most this share of these sources' harmless pages."),
    ] = None,
    frames: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE", help="Take page frames from this source only.")
    ] = None,
    notes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Markdown for the card: credit and limits.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed and corpus give the same model.")] = 0,
    allow_private: AllowPrivate = False,
) -> None:
    """Make a category's model, and its card, from labelled pages."""
    from joblib import Parallel, cpu_count, delayed

    from model.category import category_name, save_model
    from model.files import check_writable, read_text
    from training import card, evaluation
    from training.pages import read_library
    from training.study import Recipe, labelled
    from training.train import train as train_one

    names = list(dict.fromkeys(map(category_name, category)))
    paths = [out] if len(names) == 1 and not out.is_dir() else [out / f"{name}.json" for name in names]
    for path in paths:
        check_writable(path, not_one_of=corpora)
    limits, credit = tuple(map(_parse_limit, limit or ())), read_text(notes, 1 << 20) if notes else ""
    recipes = [Recipe(name, ranker, strictness, limits, frozenset(frames or ()), seed) for name in names]

    library = read_library(read_records(corpora, names, allow_private))
    print(f"Read {len(library.pages):,} pages, and left out {library.duplicates:,} near-duplicates.", flush=True)
    for name in names:
        labelled(library, name)
    with working(f"Training {', '.join(names)}"):
        results = Parallel(min(len(names), cpu_count()))(delayed(train_one)(library, recipe) for recipe in recipes)
    for result, path in zip(results, paths, strict=True):
        card_path = card.write_card(result, path, credit)
        save_model(result.model, path)
        print(f"\n{result.model.category} at {strictness} strictness, on sites that it was not trained on:")
        print_table(evaluation.table(evaluation.report(result.outcomes), strictness))
        print(f"Wrote {path} ({len(result.model.attributes)} attributes) and its card, {card_path}.", flush=True)
        for warning in result.warnings:
            complain(f"warning: {warning}")


def _parse_limit(text: str) -> "Limit":
    from training.calibration import Limit

    match = re.fullmatch(r"(.+)=([0-9]{1,2}(?:\.[0-9]+)?)%?", text)
    if not match:
        raise UserError(f"--limit: {text!r} is not SOURCE=PERCENT. Write it as school_pages=3 or news,blogs=0.5.")
    return Limit(frozenset(name.strip() for name in match[1].split(",")), float(match[2]) / 100)
