"""Where the selected attributes occur in a set of pages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from model.category import Attribute
from model.support.arrays import FloatArray, IndexArray, Int32Array, Int64Array

_BATCH = 1000


@dataclass(frozen=True)
class Occurrences:
    attributes: Int32Array
    places: Int32Array
    starts: Int64Array
    """Page `n` has the occurrences from `starts[n]` to `starts[n + 1]`, in reading order."""
    lengths: Int64Array
    """Words in each page."""
    width: int

    def matrix(self, amounts: FloatArray | None = None) -> sparse.csr_array:
        """Pages by attributes: the number of occurrences, or the sum of their `amounts`."""
        values = np.ones(len(self.attributes)) if amounts is None else amounts.copy()
        matrix = sparse.csr_array(
            (values, self.attributes.copy(), self.starts.copy()), shape=(len(self.lengths), self.width)
        )
        matrix.sum_duplicates()
        return matrix

    def of_pages(self, pages: IndexArray) -> IndexArray:
        """Which of the occurrences are in these pages."""
        sizes = np.diff(self.starts)[pages]
        return np.asarray(np.arange(sizes.sum()) + np.repeat(self.starts[pages + 1] - np.cumsum(sizes), sizes))

    def take(self, pages: IndexArray) -> "Occurrences":
        at, starts = self.of_pages(pages), np.append(0, np.cumsum(np.diff(self.starts)[pages])).astype(np.int64)
        return Occurrences(self.attributes[at], self.places[at], starts, self.lengths[pages], self.width)

    def renumber(self, numbers: Int32Array, width: int) -> "Occurrences":
        """`numbers` gives each attribute's new number, or -1 to leave it out."""
        attributes = numbers[self.attributes]
        kept = attributes >= 0
        starts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int64)[self.starts]
        return Occurrences(attributes[kept], self.places[kept], starts, self.lengths, width)

    def __add__(self, other: "Occurrences") -> "Occurrences":
        return Occurrences(
            np.concatenate([self.attributes, other.attributes]),
            np.concatenate([self.places, other.places]),
            np.concatenate([self.starts, other.starts[1:] + self.starts[-1]]),
            np.concatenate([self.lengths, other.lengths]),
            self.width,
        )


def occurrences_of(
    attributes: Sequence[Attribute], numbers: Mapping[str, int], pages: Sequence[Int32Array]
) -> Occurrences:
    """Find a model's attributes in tokenized pages. `numbers` gives each word's id."""
    singles, pairs = np.full(len(numbers), -1, np.int32), {}
    for number, attribute in enumerate(attributes):
        for term in attribute.terms:
            match [numbers.get(word, -1) for word in term.split(" ")]:
                case [word] if word >= 0:
                    singles[word] = number
                case [first, second] if min(first, second) >= 0:
                    pairs[first << 32 | second] = number
    keys = sorted(pairs)
    of_keys = np.array([pairs[key] for key in keys], np.int32)
    return find_occurrences(pages, singles, np.array(keys, np.int64), of_keys, len(attributes))


def pair_keys(first: Int32Array, second: Int32Array) -> Int64Array:
    return (first.astype(np.int64) << 32) | second


def find_occurrences(
    pages: Sequence[Int32Array], singles: Int32Array, keys: Int64Array, pairs: Int32Array, width: int
) -> Occurrences:
    """`singles` gives each word's attribute or -1. `pairs` gives the attribute for each of the sorted `keys`."""
    leads, follows = np.zeros(len(singles), bool), np.zeros(len(singles), bool)
    leads[keys >> 32] = follows[keys & 0xFFFFFFFF] = True
    attributes, places, counts = [], [], []
    for at in range(0, len(pages), _BATCH):
        batch = pages[at : at + _BATCH]
        words = np.concatenate(batch)
        offsets = np.cumsum([0, *map(len, batch)])
        found = np.full((len(words), 2), -1, np.int32)
        found[:, 0] = singles[words]
        maybe = 1 + np.flatnonzero(leads[words[:-1]] & follows[words[1:]])
        maybe = maybe[~np.isin(maybe, offsets, kind="table")]
        wanted = pair_keys(words[maybe - 1], words[maybe])
        nearest = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        found[maybe, 1] = np.where(keys[nearest] == wanted, pairs[nearest], -1)

        slots = np.flatnonzero(found.ravel() >= 0)
        counts.append(np.diff(np.searchsorted(slots, 2 * offsets)))
        attributes.append(found.ravel()[slots])
        places.append((slots // 2 - np.repeat(offsets[:-1], counts[-1])).astype(np.int32))
    starts = np.concatenate([[0], np.cumsum(np.concatenate(counts))]).astype(np.int64)
    return Occurrences(
        np.concatenate(attributes), np.concatenate(places), starts, np.array([len(p) for p in pages]), width
    )
