"""`lexgate train`"""

from pathlib import Path
from typing import Annotated, Literal

import typer


def train(
    corpora: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Labelled pages, in JSON Lines.")],
    category: Annotated[str, typer.Option(metavar="NAME", help="The label to learn.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the model.")],
    ranker: Annotated[Literal["weighted", "lexicographic"], typer.Option(help="How to score.")] = "weighted",
) -> None:
    """Make a category's model from labelled pages."""
    from model.category import save_model
    from training.corpora import read_corpus
    from training.train import train

    model = train((record for path in corpora for record in read_corpus(path)), category, ranker)
    save_model(model, out)
    print(f"Wrote {out}: {len(model.attributes)} attributes.")
