"""Counting the selected attributes of every model in one pass over a page, in Python.

`_tally.pyx` holds the same, compiled. This serves where that could not be built, and tests hold the two equal.
"""

import math
from array import array
from collections.abc import Iterable, Sequence

from model.category import Attribute
from model.text.loops import Fold, split_runs

# Evidence fades with distance, in words: quickly within a phrase, and slowly within a passage.
PHRASE_REACH, PASSAGE_REACH = 40, 400
# Past this distance nothing is left of it.
FAR = 4096
PHRASE_FADE = array("d", [math.exp(-gap / PHRASE_REACH) for gap in range(FAR)] + [0])
PASSAGE_FADE = array("d", [math.exp(-gap / PASSAGE_REACH) for gap in range(FAR)] + [0])

# A model's sums: over its top-scoring phrase, its top-scoring passage, and the whole page.
Sums = tuple[float, float, float]


class Index:
    """The terms of several models, each given as its attributes. Those are numbered through all the models in order."""

    def __init__(self, models: Iterable[Sequence[Attribute]]) -> None:
        self.model_of: list[int] = []
        self.weights: list[Sums] = []
        attributes_of: dict[str, list[int]] = {}
        self.model_count = 0
        for model in models:
            for attribute in model:
                for term in attribute.terms:
                    attributes_of.setdefault(term, []).append(len(self.weights))
                self.model_of.append(self.model_count)
                self.weights.append((attribute.phrase, attribute.passage, attribute.page))
            self.model_count += 1
        self.terms = list(attributes_of)
        self.attributes_of = list(attributes_of.values())
        self.numbers = {term: number for number, term in enumerate(self.terms)}
        self.words = frozenset(word for term in self.terms for word in term.split(" "))


class Tally:
    """One page so far. It takes constant memory, and does not depend on where the pieces were cut."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._previous: str | None = None
        self._recent: dict[int, tuple[float, int]] = {}
        self._found: dict[int, tuple[int, float]] = {}
        # For each model: where it last saw an attribute, its running phrase and passage, and its `Sums`.
        self._state = [[0.0] * 6 for _ in range(index.model_count)]
        self.words = 0

    def add(self, data: bytes, fold: Fold) -> None:
        """Count UTF-8 text that ends between two words."""
        numbers, known, previous = self._index.numbers, self._index.words, self._previous
        words = split_runs(data, fold)
        for place, word in enumerate(words, self.words):
            if word not in known:
                previous = None
                continue
            if word in numbers:
                self._hit(numbers[word], place)
            if previous and (pair := f"{previous} {word}") in numbers:
                self._hit(numbers[pair], place)
            previous = word
        self._previous = previous
        self.words += len(words)

    def sums(self, model: int) -> Sums:
        _, _, _, phrase, passage, page = self._state[model]
        return phrase, passage, page

    def found(self, first: int, end: int) -> list[tuple[int, int, float]]:
        """For the attributes from `first` to `end` that the page has: the number, the first term seen, the count."""
        return [(number, *self._found[number]) for number in sorted(self._found) if first <= number < end]

    def _hit(self, term: int, place: int) -> None:
        for attribute in self._index.attributes_of[term]:
            # A repeat counts for less: 1, 1/2, 1/3 and so on, recovering with distance.
            repeats, last = self._recent.get(attribute, (0.0, place))
            repeats = repeats * PASSAGE_FADE[min(place - last, FAR)] + 1
            self._recent[attribute] = repeats, place
            amount = 1 / repeats
            first_term, count = self._found.get(attribute, (term, 0.0))
            self._found[attribute] = first_term, count + amount

            state = self._state[self._index.model_of[attribute]]
            phrase, passage, page = self._index.weights[attribute]
            gap = min(place - int(state[0]), FAR)
            # A window whose sum falls to zero starts afresh, so harmless text before or after it takes nothing away.
            phrase = max(0.0, state[1] * PHRASE_FADE[gap] + phrase * amount)
            passage = max(0.0, state[2] * PASSAGE_FADE[gap] + passage * amount)
            state[:] = place, phrase, passage, max(state[3], phrase), max(state[4], passage), state[5] + page * amount
