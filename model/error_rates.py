"""A model's measured error rates at each strictness, for those who choose one."""

import re
from typing import NamedTuple, get_args

from pydantic import BaseModel, TypeAdapter

from model.catalogue import BUILTIN_FOLDER
from model.category import Strictness, card_of, locate
from model.text.encoding import read_text

# `python -m benchmarks.accuracy --write` makes it. A card leaves out only sites, not whole publishers, which flatters.
BUILTIN_RATES = BUILTIN_FOLDER / "rates.json"
_MAX_CARD_BYTES = 1 << 20
_CARD_TOTALS = re.compile(r"^### (\w+): threshold.*?^\| All \| (\d+)/(\d+) \|[^|]*\| (\d+)/(\d+) ", re.M | re.S)


class Share(NamedTuple):
    blocked: int
    pages: int

    @property
    def rate(self) -> float:
        return self.blocked / max(self.pages, 1)


class ErrorRates(BaseModel):
    caught: Share
    ordinary: Share
    lessons: Share | None = None


class MeasuredModel(BaseModel):
    version: str
    rates: dict[Strictness, ErrorRates]


MEASURED_MODELS = TypeAdapter(dict[str, MeasuredModel])


def error_rates(source: str) -> dict[Strictness, ErrorRates]:
    """Of a built-in model, or from the card beside a model file. Empty if it has none."""
    if source.startswith("builtin:"):
        return MEASURED_MODELS.validate_json(BUILTIN_RATES.read_bytes())[source.removeprefix("builtin:")].rates
    card = card_of(locate(source))
    totals = _CARD_TOTALS.findall(read_text(card, _MAX_CARD_BYTES)) if card.is_file() else []
    found = {name.lower(): [int(count) for count in counts] for name, *counts in totals}
    return {
        name: ErrorRates(caught=Share(*found[name][:2]), ordinary=Share(*found[name][2:]))
        for name in get_args(Strictness)
        if name in found
    }
