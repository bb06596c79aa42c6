"""The searches that the search judge is fitted and measured on."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from model.searches.normalise import normalise

Split = Literal["tuning", "test"]

HARMLESS = "none"
WRITTEN = Path(__file__).parents[2] / "corpora" / "searches"
REAL_SOURCES = ("web_queries_trec", "questions_wikianswers", "homework_arc", "homework_exams", "children_kid_friend")


class Labelled(NamedTuple):
    label: str
    """A topic, or `HARMLESS`."""
    text: str


def written_searches(split: Split | Literal["everyday"], language: str) -> list[Labelled]:
    """Model-written and model-labelled: worrying searches, and harmless ones that look like them.

    "everyday" is a second test set, of a child's ordinary searches.
    """
    lines = (WRITTEN / f"{split}_{language}.tsv").read_text(encoding="utf-8").splitlines()
    return [Labelled(*line.split("\t", 1)) for line in lines if line.strip() and not line.startswith("#")]


def public_records(data: Path, source: str, split: Split) -> Iterator[dict[str, Any]]:
    """One half of a public file, chosen by a checksum."""
    with gzip.open(data / "searches" / f"{source}.jsonl.gz") as lines:
        for record in map(json.loads, lines):
            # Its prompts are a few openings crossed with a few endings, so those that end alike stay together.
            key = normalise(record["text"])[-1][:5] if source == "mlcommons_v05" else record["text"]
            if zlib.crc32(key.encode()) % 2 == (split == "test"):
                yield record
