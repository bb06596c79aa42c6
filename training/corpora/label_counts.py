"""Counting the labels of a corpus as they were written, so that one which is misspelt shows."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from model.corpus import Record
from training.corpora.records import normal_name

_SHOWN = 20
_MEANINGS = {True: "of it", False: "not of it", None: "unknown"}


class LabelCounts:
    def __init__(self, categories: Sequence[str]) -> None:
        self._counts = {category: Counter[tuple[str, bool | None]]() for category in categories}

    def counting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            for category, counts in self._counts.items():
                meaning = record.labels.get(category)
                counts[record.label or _written(record, category), meaning] += 1
            yield record

    def lines(self) -> Iterator[str]:
        """For each category and meaning, the labels that had it."""
        for category, counts in self._counts.items():
            for meaning, words in _MEANINGS.items():
                found = [f"{label} {count:,}" for (label, its), count in counts.most_common() if its is meaning]
                if found:
                    more = [f"and {len(found) - _SHOWN:,} other labels"] * (len(found) > _SHOWN)
                    yield f"{category}, {words}: {'; '.join(found[:_SHOWN] + more)}"

    def total(self, category: str) -> int:
        return self._counts[category].total()

    def unknown(self, category: str) -> int:
        return sum(count for (_, meaning), count in self._counts[category].items() if meaning is None)

    def warnings(self) -> Iterator[str]:
        for category, counts in self._counts.items():
            for (label, meaning), count in counts.most_common():
                if not meaning and normal_name(label) not in self._counts and _resembles(label, category):
                    effect = f"count as NOT {category}" if meaning is False else "are left out"
                    yield f"{count:,} pages labelled {label!r} {effect}. If they are {category}, label them so."


def _written(record: Record, category: str) -> str:
    """For a record that names its categories one by one."""
    if category in record.labels:
        return "true" if record.labels[category] else "false"
    return next((name for name, yes in record.labels.items() if yes and _resembles(name, category)), "no label")


def _resembles(label: str, category: str) -> bool:
    name = normal_name(label)
    if name.startswith(("no_", "not", "non", "não", "nao", "sem_")):
        return False
    start = category[: max(3, round(0.6 * len(category)))]
    return name.startswith(start) or difflib.SequenceMatcher(None, name, category).ratio() >= 0.75
