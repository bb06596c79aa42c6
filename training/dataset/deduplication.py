"""Finding near-duplicate pages, by MinHash over runs of four words, with locality-sensitive hashing."""

from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from model.support.arrays import Int32Array

Item = TypeVar("Item")

_BANDS, _BAND_SIZE = 8, 8
# Pages whose signatures agree in this share are the same page.
_MIN_SIMILARITY = 0.875
# Pages of one template must not make the search quadratic.
_MAX_BUCKET_SIZE = 50
_MULTIPLIERS = np.random.default_rng(0).integers(0, 1 << 63, _BANDS * _BAND_SIZE + 4, dtype=np.uint64) * 2 + 1


def minhash(word_hashes: NDArray[np.uint64]) -> Int32Array:
    padded = np.append(word_hashes, np.zeros(max(0, 4 - len(word_hashes)), np.uint64))
    runs = np.lib.stride_tricks.sliding_window_view(padded, 4) @ _MULTIPLIERS[:4]
    runs ^= runs >> np.uint64(29)
    return np.array([(runs * multiplier).min() >> np.uint64(33) for multiplier in _MULTIPLIERS[4:]], dtype=np.int32)


class DuplicateIndex(Generic[Item]):
    def __init__(self) -> None:
        self._buckets: dict[bytes, list[tuple[Item, Int32Array]]] = {}

    def find(self, signature: Int32Array) -> Item | None:
        candidates = (entry for band in _bands(signature) for entry in self._buckets.get(band, ()))
        return next((item for item, theirs in candidates if (theirs == signature).mean() >= _MIN_SIMILARITY), None)

    def add(self, item: Item, signature: Int32Array) -> None:
        for band in _bands(signature):
            if len(bucket := self._buckets.setdefault(band, [])) < _MAX_BUCKET_SIZE:
                bucket.append((item, signature))


def _bands(signature: Int32Array) -> list[bytes]:
    return [band.tobytes() for band in signature.reshape(_BANDS, -1)]
