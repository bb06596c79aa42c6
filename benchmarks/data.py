"""The real pages and the models that the benchmarks run on."""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

from model.catalogue import builtin_models
from model.category import load_model
from proxy_addon.filtering.rules import Rules
from proxy_addon.rules.loader import load_rules

DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"


def built_in_rules() -> Rules:
    """The shipped models, even where this computer's own proxy uses retrained ones."""
    return load_rules(only=[load_model(f"builtin:{name}") for name in builtin_models()])


def records(data: Path, name: str) -> list[dict[str, Any]]:
    path = data / f"{name}.jsonl.gz"
    if not path.is_file():
        sys.exit(f"{path}: no such file. Name the folder of labelled pages with --data; docs/models.md describes it.")
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def raw_pages(data: Path) -> list[bytes]:
    return [record["html"].encode() for record in records(data, "raw/web_pages")]
