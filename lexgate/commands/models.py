"""`lexgate models`"""

from typing import Annotated

import typer

from lexgate.options import Config, StateDir, settings_file
from lexgate.output import print_error, print_table
from model.support.errors import printable
from model.support.files import DEFAULT_STATE_DIR


def models(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="A category or a model file to show.")] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    words: Annotated[int, typer.Option(min=1, help="How many of its attributes to show.")] = 30,
) -> None:
    """List the models in use, or show one."""
    from model.category import card_of, load_model, locate
    from proxy_addon.config.file import load_settings
    from proxy_addon.rules.loader import model_sources
    from proxy_addon.rules.overrides import read_overrides

    sources, overrides = model_sources(load_settings(settings_file(config))), read_overrides(state_dir)
    rows = [["Category", "Version", "Ranker", "Attributes", "Languages", "Lenient", "Standard", "Strict", "File"]]
    for name in sources if model is None else [model]:
        source = sources.get(name, name)
        loaded = overrides.model_for(name, source, state_dir, print_error) if name in sources else load_model(source)
        is_retrained = loaded.version in overrides.models.get(name, {}).values()
        cuts = (f"{loaded.thresholds[strictness]:.3f}" for strictness in ("lenient", "standard", "strict"))
        size, languages, file = (
            str(len(loaded.attributes)),
            " ".join(loaded.languages),
            source + ", retrained" * is_retrained,
        )
        rows.append([loaded.category, loaded.version, loaded.ranker, size, languages, *cuts, file])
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
            print(f"\n{'The first model’s' if is_retrained else 'Its'} card has the error rates and every word: {card}")
