"""The real pages that the benchmarks run on."""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

DEFAULT_DATA = Path(__file__).parents[2] / "shared" / "data"


def records(data: Path, name: str) -> list[dict[str, Any]]:
    path = data / f"{name}.jsonl.gz"
    if not path.is_file():
        sys.exit(f"{path}: no such file. Name the folder of labelled pages with --data; docs/models.md describes it.")
    with gzip.open(path) as lines:
        return [json.loads(line) for line in lines]


def raw_pages(data: Path) -> list[bytes]:
    return [record["html"].encode() for record in records(data, "raw/web_pages")]
