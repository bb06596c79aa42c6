"""`lexgate evaluate`"""

import json
from typing import Annotated

import typer

from lexgate.corpus_options import AllowPrivate, Corpora, read_records
from lexgate.options import AsJson
from lexgate.output import print_table
from model.support.errors import UserError, printable


def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or builtin:violence.")],
    corpora: Corpora,
    as_json: AsJson = False,
    allow_private: AllowPrivate = False,
) -> None:
    """Measure a model's error rates on labelled pages."""
    from model.category import WRONG_BLOCK_RATES, load_model
    from training.evaluation import metrics
    from training.reports.rates_table import table

    loaded = load_model(model)
    outcomes = metrics.judge_records(loaded, read_records(corpora, [loaded.category], allow_private))
    if not outcomes:
        raise UserError(
            f"{corpora[0]}: no page is labelled {loaded.category!r}. Add that label, or name another model."
        )
    figures = metrics.report(outcomes)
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
