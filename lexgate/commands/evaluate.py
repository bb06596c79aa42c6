"""`lexgate evaluate`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, read_labelled
from lexgate.options import AsJson
from lexgate.output import print_error, print_table
from model.support.errors import UserError, printable


def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or builtin:violence.")],
    corpora: Corpora,
    as_json: AsJson = False,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every page's score there, as CSV.")] = None,
    allow_private: AllowPrivate = False,
) -> None:
    """Measure a model's error rates on labelled pages."""
    from model.category import WRONG_BLOCK_RATES, load_model, locate
    from model.support.files import check_writable
    from training.evaluation import metrics
    from training.reports.rates_table import table
    from training.reports.scores_csv import write_scores

    loaded = load_model(model)
    if scores:
        check_writable(scores, not_one_of=[*corpora, locate(model)])
    outcomes = metrics.judge_records(loaded, read_labelled(corpora, loaded.category, allow_private))
    if not outcomes:
        raise UserError(
            f"{corpora[0]}: no page is labelled {loaded.category!r}. Add that label, or name another model."
        )
    figures = metrics.report(outcomes)
    if scores:
        write_scores(outcomes, scores)
    if seen := figures["trained_on"]:
        print_error(
            f"warning: the model was trained on {seen:,} of these {len(outcomes):,} pages, so the rates are "
            "optimistic. Give pages from other sites."
        )
    if as_json:
        print(
            json.dumps(
                {"category": loaded.category, "version": loaded.version, "thresholds": loaded.thresholds, **figures}
            )
        )
        return
    for strictness in WRONG_BLOCK_RATES:
        print(f"{loaded.category} at {strictness} strictness (threshold {loaded.thresholds[strictness]:.3f})")
        print_table(table(figures, strictness))
        confusion = figures["strictness"][strictness]["confusion"]
        print(", ".join(f"{count} {name.replace('_', ' ')}" for name, count in confusion.items()), end="\n\n")
    for key in ("worst_wrong_blocks", "worst_misses"):
        if figures[key]:
            print(f"{key.replace('_', ' ').capitalize()} at standard strictness")
        for mistake in figures[key]:
            print(
                printable(
                    f"  {mistake['score']:.3f}  {mistake['page']}  {', '.join(mistake.get('words', ()))}".rstrip()
                )
            )
