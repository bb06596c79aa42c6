"""`lexgate models`"""

from typing import TYPE_CHECKING, Annotated

import typer

from lexgate.options import Config, StateDir, settings_file
from lexgate.output import print_error, print_table, print_upgrade_notices
from model.support.errors import printable
from model.support.files import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from model.catalogue import CatalogueEntry
    from proxy_addon.config.schema import Settings
    from proxy_addon.rules.overrides import ModelInUse


def models(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help="A category or a model file to show.")] = None,
    config: Config = None,
    state_dir: StateDir = DEFAULT_STATE_DIR,
    words: Annotated[int, typer.Option(min=1, help="How many of its attributes to show.")] = 30,
) -> None:
    """List the models in use and the categories that could be turned on, or show one model."""
    from proxy_addon.config.file import load_settings
    from proxy_addon.rules.models_in_use import models_in_use, not_in_use

    settings = load_settings(settings_file(config, state_dir))
    found = models_in_use(settings, state_dir, model, print_error)
    headings = ["Category", "Version", "Ranker", "Attributes", "Languages", "Lenient", "Standard", "Strict", "File"]
    print_table([headings, *map(_row, found)])
    print_upgrade_notices(in_use.model.category for in_use in found if in_use.is_outdated)
    if model is not None:
        _print_attributes(found[0], words)
    elif unused := not_in_use(settings):
        _print_unused(unused, settings)


def _row(in_use: "ModelInUse") -> list[str]:
    model = in_use.model
    thresholds = (f"{model.thresholds[strictness]:.3f}" for strictness in ("lenient", "standard", "strict"))
    about = model.category, model.version, model.ranker, f"{model.attribute_count:,}", " ".join(model.languages)
    state = ", from an earlier release" if in_use.is_outdated else ", retrained" * in_use.is_retrained
    return [*about, *thresholds, in_use.source + state]


def _print_unused(entries: list["CatalogueEntry"], settings: "Settings") -> None:
    rows = [["Not in use", "Covers", "To turn it on, write under [categories.NAME]"]]
    for entry in entries:
        note = "after making it with `lexgate train`" * entry.must_be_trained
        if own := settings.categories.get(entry.name):
            advice = '. Set always_block = "lists" too, or no mistake of the model can be allowed'
            note = "it has only lists now" + advice * (own.always_block is True)
        rows.append([entry.name, entry.covers, entry.setting + f"  # {note}" * bool(note)])
    print()
    print_table(rows)
    print("A group that has a `block` line must name the category there too.")


def _print_attributes(in_use: "ModelInUse", count: int) -> None:
    from model.category import card_of, locate

    print()
    for attribute in sorted(in_use.model.attributes, key=lambda attribute: -attribute.strength)[:count]:
        direction = "with" if attribute.preferred else "without"
        weight = f"{attribute.strength:6.2f}" if in_use.model.ranker == "weighted" else direction
        print(printable(f"{weight:>7}  {', '.join(attribute.terms[:6])}"))
    if (card := card_of(locate(in_use.source))).exists() and not in_use.is_outdated:
        whose = "The first model’s" if in_use.is_retrained else "Its"
        print(f"\n{whose} card has the error rates and every word: {card}")
