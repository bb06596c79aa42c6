"""`lexgate train`"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, Scheduler, read_records
from lexgate.options import StrictnessOption
from lexgate.output import print_comparison, print_error, print_table, show_progress
from model.support.errors import UserError, printable

if TYPE_CHECKING:
    from model.category import Strictness
    from training.corpora.label_counts import LabelCounts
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
    seeds: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="One file of words and pairs that mark the category, one on each line."),
    ] = None,
    assume_harmless: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE,...", help="These sources' unlabelled pages are harmless.")
    ] = None,
    lessons: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE,...", help="These teach or help: pages like them score lower.")
    ] = None,
    headlines: Annotated[
        list[str] | None, typer.Option(metavar="SOURCE,...", help="These list headlines: pages like them score lower.")
    ] = None,
    fit_only: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE,...", help="These are made up: they give no threshold or figure."),
    ] = None,
    weight: Annotated[
        list[str] | None,
        typer.Option(metavar="SOURCE,...=TIMES", help="Give these sources this many times their weight in the fit."),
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
    from training.corpora.label_counts import LabelCounts
    from training.corpora.seed_terms import read_seed_terms
    from training.dataset.config import TrainingConfig
    from training.pipeline import jobs

    names = list(dict.fromkeys(map(category_name, category)))
    paths, labels = jobs.model_paths(out, names, corpora), LabelCounts(names)
    records = labels.counting(read_records(corpora, names, allow_private))
    limits, credit = tuple(map(_parse_limit, limit or ())), read_text(notes, 1 << 20) if notes else ""
    named, weights = (assume_harmless, lessons, headlines, fit_only), _parse_weights(weight or ())
    if not base:
        if seeds and len(names) + len(seeds) > 2:
            raise UserError("--seeds: one file holds the terms of one category. Give one --seeds and one --category.")
        terms = read_seed_terms(seeds[0]) if seeds else {}
        harmless, teaching, lists, made_up = map(_names, named)
        common = TrainingConfig(
            "", ranker, strictness, limits, _names(frames), seed, terms, harmless, teaching, lists, made_up, weights
        )
        configs, on_read = [replace(common, category=name) for name in names], partial(_print_corpus, labels)
        for result, files in jobs.train_models(
            records,
            configs,
            paths,
            credit=lambda _: credit,
            scheduler=scheduler,
            on_read=on_read,
            progress=show_progress,
        ):
            _print_result(result, files, strictness)
    elif len(names) > 1 or limits or frames or scheduler or seeds or any(named) or weights or ranker != "weighted":
        fix = "Give one --category, and no --limit, --frames, --seeds, --scheduler or other option that names sources."
        raise UserError(f"--base: it corrects one weighted model. {fix}")
    else:
        tuned, files = jobs.fine_tune_model(
            records, base, names[0], strictness, paths[0], credit=credit, progress=show_progress
        )
        _print_labels(labels)
        print_comparison(
            tuned.revision, [(page.name, page.labels[names[0]], blocked) for page, blocked in tuned.changed]
        )
        _print_files(files, tuned.tuned.attribute_count)


def _names(options: list[str] | None) -> frozenset[str]:
    return frozenset(name.strip() for option in options or () for name in option.split(","))


def _print_corpus(labels: "LabelCounts", corpus: "TokenizedCorpus") -> None:
    print(f"Read {len(corpus.pages):,} pages, and left out {corpus.duplicates:,} near-duplicates.")
    _print_labels(labels)


def _print_labels(labels: "LabelCounts") -> None:
    print("Labels met:", *(printable(f"  {line}") for line in labels.lines()), sep="\n", flush=True)
    for warning in labels.warnings():
        print_error(f"warning: {warning}")


def _print_result(result: "TrainingResult", files: "ModelFiles", strictness: "Strictness") -> None:
    from training.evaluation.metrics import report
    from training.reports.rates_table import table

    print(f"\n{result.model.category} at {strictness} strictness, on sites that it was not trained on:")
    print_table(table(report(result.outcomes), strictness))
    _print_files(files, result.model.attribute_count)
    for warning in result.warnings:
        print_error(f"warning: {warning}")


def _print_files(files: "ModelFiles", attributes: int) -> None:
    print(f"Wrote {files.model} ({attributes:,} attributes) and its card, {files.card}.", flush=True)


def _parse_limit(text: str) -> "Limit":
    from training.dataset.config import Limit

    match = re.fullmatch(r"(.+)= *([0-9]{1,2}(?:\.[0-9]+)?) *%?", text)
    if not match:
        raise UserError(f"--limit: {text!r} is not SOURCE=PERCENT. Write it as school_pages=3 or news,blogs=0.5.")
    return Limit(frozenset(name.strip() for name in match[1].split(",")), float(match[2]) / 100)


def _parse_weights(options: Sequence[str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for text in options:
        match = re.fullmatch(r"([^=]+)= *([0-9]+(?:\.[0-9]+)?) *", text)
        if not match or not 0.01 <= float(match[2]) <= 100:
            raise UserError(f"--weight: {text!r} is not SOURCE=TIMES, from 0.01 to 100. Write it as revision_notes=10.")
        for name in _names([match[1]]):
            if weights.setdefault(name, float(match[2])) != float(match[2]):
                raise UserError(f"--weight: {name!r} has two weights. Give it one.")
    return weights
