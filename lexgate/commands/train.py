"""`lexgate train`"""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, Scheduler, read_records
from lexgate.options import StrictnessOption
from lexgate.output import print_comparison, print_error, print_table, show_progress
from model.support.errors import UserError

if TYPE_CHECKING:
    from model.category import Strictness
    from training.dataset.config import Limit
    from training.dataset.documents import TokenizedCorpus
    from training.evaluation.metrics import TrainingResult
    from training.pipeline.jobs import ModelFiles


def train(
    corpora: Corpora,
    category: Annotated[list[str], typer.Option(metavar="NAME", help="The label to learn. May be repeated.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file; a folder, for several categories.")],
    ranker: Annotated[Literal["weighted", "lexicographic"], typer.Option(help="How to score.")] = "weighted",
    base: Annotated[
        str | None,
        typer.Option(metavar="FILE|builtin", help="Correct this model with the pages, instead of starting afresh."),
    ] = None,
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
    scheduler: Scheduler = None,
) -> None:
    """Make a category's model, and its card, from labelled pages."""
    from model.category import category_name
    from model.text.encoding import read_text
    from training.dataset.config import TrainingConfig
    from training.pipeline import jobs

    names = list(dict.fromkeys(map(category_name, category)))
    paths, records = jobs.model_paths(out, names, corpora), read_records(corpora, names, allow_private)
    limits, credit = tuple(map(_parse_limit, limit or ())), read_text(notes, 1 << 20) if notes else ""
    if not base:
        configs = [TrainingConfig(name, ranker, strictness, limits, frozenset(frames or ()), seed) for name in names]
        for result, files in jobs.train_models(
            records, configs, paths, credit=credit, scheduler=scheduler, on_read=_print_size, progress=show_progress
        ):
            _print_result(result, files, strictness)
    elif len(names) > 1 or limits or frames or scheduler or ranker != "weighted":
        raise UserError(
            "--base: it corrects one weighted model. Give one --category, and no --limit, --frames or --scheduler."
        )
    else:
        tuned, files = jobs.fine_tune_model(
            records, base, names[0], strictness, paths[0], credit=credit, progress=show_progress
        )
        print_comparison(
            tuned.revision, [(page.name, page.labels[names[0]], blocked) for page, blocked in tuned.changed]
        )
        _print_files(files, len(tuned.candidate.model.attributes))


def _print_size(corpus: "TokenizedCorpus") -> None:
    print(f"Read {len(corpus.pages):,} pages, and left out {corpus.duplicates:,} near-duplicates.", flush=True)


def _print_result(result: "TrainingResult", files: "ModelFiles", strictness: "Strictness") -> None:
    from training.evaluation.metrics import report
    from training.reports.rates_table import table

    print(f"\n{result.model.category} at {strictness} strictness, on sites that it was not trained on:")
    print_table(table(report(result.outcomes), strictness))
    _print_files(files, len(result.model.attributes))
    for warning in result.warnings:
        print_error(f"warning: {warning}")


def _print_files(files: "ModelFiles", attributes: int) -> None:
    print(f"Wrote {files.model} ({attributes} attributes) and its card, {files.card}.", flush=True)


def _parse_limit(text: str) -> "Limit":
    from training.dataset.config import Limit

    match = re.fullmatch(r"(.+)=([0-9]{1,2}(?:\.[0-9]+)?)%?", text)
    if not match:
        raise UserError(f"--limit: {text!r} is not SOURCE=PERCENT. Write it as school_pages=3 or news,blogs=0.5.")
    return Limit(frozenset(name.strip() for name in match[1].split(",")), float(match[2]) / 100)
