"""`lexgate evaluate`"""

import json
from typing import Annotated

import typer

from lexgate.corpora import AllowPrivate, Corpora, read_records
from lexgate.terminal import AsJson, print_table
from model.errors import UserError, printable


def evaluate(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, or builtin:violence.")],
    corpora: Corpora,
    as_json: AsJson = False,
    allow_private: AllowPrivate = False,
) -> None:
    """Measure a model's error rates on labelled pages."""
    from model.category import WRONG_BLOCK_RATES, load_model
    from training import evaluation

    loaded = load_model(model)
    outcomes = evaluation.judge_records(loaded, read_records(corpora, [loaded.category], allow_private))
    if not outcomes:
        raise UserError(
            f"{corpora[0]}: no page is labelled {loaded.category!r}. Add that label, or name another model."
        )
    figures = evaluation.report(outcomes)
    if as_json:
        print(
            json.dumps(
                {"category": loaded.category, "version": loaded.version, "thresholds": loaded.thresholds, **figures}
            )
        )
        return
    for strictness in WRONG_BLOCK_RATES:
        print(f"{loaded.category} at {strictness} strictness (threshold {loaded.thresholds[strictness]:.3f})")
        print_table(evaluation.table(figures, strictness))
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
