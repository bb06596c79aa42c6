"""`lexgate train`"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, Scheduler, read_records
from lexgate.options import StrictnessOption
from lexgate.output import print_comparison, print_error, print_table, show_progress
from model.support.errors import UserError

if TYPE_CHECKING:
    from model.category import Strictness
    from model.corpus import Record
    from training.dataset.config import Limit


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
    from joblib import Parallel, delayed, effective_n_jobs

    from model.category import category_name, save_model
    from model.support.files import check_writable
    from model.text.encoding import read_text
    from training.dataset.config import TrainingConfig
    from training.dataset.documents import tokenize_corpus
    from training.dataset.split import labelled
    from training.evaluation import metrics
    from training.pipeline.dask_cluster import on_cluster
    from training.pipeline.train import train as train_one
    from training.reports import model_card
    from training.reports.rates_table import table

    names = list(dict.fromkeys(map(category_name, category)))
    paths = [out] if len(names) == 1 and not out.is_dir() else [out / f"{name}.json" for name in names]
    for path in paths:
        check_writable(path, not_one_of=corpora)
    limits, credit = tuple(map(_parse_limit, limit or ())), read_text(notes, 1 << 20) if notes else ""
    if base:
        if len(names) > 1 or limits or frames or scheduler or ranker != "weighted":
            raise UserError(
                "--base: it corrects one weighted model. Give one --category, and no --limit, --frames or --scheduler."
            )
        source = f"builtin:{names[0]}" if base == "builtin" else base
        _retrain(source, read_records(corpora, names, allow_private), names[0], paths[0], strictness, credit)
        return
    configs = [TrainingConfig(name, ranker, strictness, limits, frozenset(frames or ()), seed) for name in names]

    with on_cluster(scheduler):
        corpus = tokenize_corpus(read_records(corpora, names, allow_private))
        print(f"Read {len(corpus.pages):,} pages, and left out {corpus.duplicates:,} near-duplicates.", flush=True)
        for name in names:
            labelled(corpus, name)
        with show_progress(f"Training {', '.join(names)}"):
            jobs = min(len(names), effective_n_jobs(-1))
            results = Parallel(jobs)(delayed(train_one)(corpus, config) for config in configs)
    for result, path in zip(results, paths, strict=True):
        card_path = model_card.write_card(result, path, credit)
        save_model(result.model, path)
        print(f"\n{result.model.category} at {strictness} strictness, on sites that it was not trained on:")
        print_table(table(metrics.report(result.outcomes), strictness))
        print(f"Wrote {path} ({len(result.model.attributes)} attributes) and its card, {card_path}.", flush=True)
        for warning in result.warnings:
            print_error(f"warning: {warning}")


def _retrain(
    source: str, records: Iterable["Record"], name: str, out: Path, strictness: "Strictness", credit: str
) -> None:
    from model.category import load_model, locate, save_model
    from model.support.files import check_writable
    from training.dataset.documents import tokenize_corpus
    from training.fit.replay_set import unpack_replay_set
    from training.pipeline.fine_tune import fine_tune
    from training.reports.model_card import write_revised_card

    check_writable(out, not_one_of=[locate(source)])  # A proxy would take the new model up before anyone had seen it.
    base = load_model(source).changed(category=name)
    memory = unpack_replay_set(base, source)
    corpus = tokenize_corpus(records, jobs=1, keep_duplicates=True)
    with show_progress(f"Retraining {name}"):
        tuned = fine_tune(base, memory, corpus, strictness)
        model = tuned.model
    card_path = write_revised_card(model, tuned.revision, out, credit)
    save_model(model, out)
    print_comparison(tuned.revision, [(page.name, page.labels[name], blocked) for page, blocked in tuned.changed])
    print(f"Wrote {out} ({len(model.attributes)} attributes) and its card, {card_path}.")


def _parse_limit(text: str) -> "Limit":
    from training.dataset.config import Limit

    match = re.fullmatch(r"(.+)=([0-9]{1,2}(?:\.[0-9]+)?)%?", text)
    if not match:
        raise UserError(f"--limit: {text!r} is not SOURCE=PERCENT. Write it as school_pages=3 or news,blogs=0.5.")
    return Limit(frozenset(name.strip() for name in match[1].split(",")), float(match[2]) / 100)
