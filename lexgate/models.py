"""`lexgate models`"""

from typing import Annotated

import typer

from lexgate.terminal import Config, print_table, settings_file
from model.errors import printable


def models(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="A category or a model file to show.")] = None,
    config: Config = None,
    words: Annotated[int, typer.Option(min=1, help="How many of its attributes to show.")] = 30,
) -> None:
    """List the models in use, or show one."""
    from model.category import card_of, load_model, locate
    from proxy_addon.rules import model_sources
    from proxy_addon.settings import load_settings

    sources = model_sources(load_settings(settings_file(config)))
    chosen = sources.values() if model is None else [sources.get(model, model)]
    rows = [["Category", "Version", "Ranker", "Attributes", "Languages", "Lenient", "Standard", "Strict", "File"]]
    for source in chosen:
        loaded = load_model(source)
        cuts = (f"{loaded.thresholds[name]:.3f}" for name in ("lenient", "standard", "strict"))
        size, languages = str(len(loaded.attributes)), " ".join(loaded.languages)
        rows.append([loaded.category, loaded.version, loaded.ranker, size, languages, *cuts, source])
    print_table(rows)
    if model is not None:
        print()
        for attribute in sorted(loaded.attributes, key=lambda attribute: -attribute.strength)[:words]:
            weight = (
                f"{attribute.strength:6.2f}"
                if loaded.ranker == "weighted"
                else "with"
                if attribute.preferred
                else "without"
            )
            print(printable(f"{weight:>7}  {', '.join(attribute.terms[:6])}"))
        if (card := card_of(locate(source))).exists():
            print(f"\nIts card has the error rates and every word: {card}")
