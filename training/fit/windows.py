"""The weighted ranker's loops over a whole training set, in Python. `_windows.pyx` holds the same, compiled.

A page is given by its occurrences: the attribute and the position of each, from `starts[page]` to `starts[page + 1]`.
The arithmetic is that of `model.tally`.
"""

import numpy as np

from model.support.arrays import FloatArray, Int32Array, Int64Array
from model.tally import FAR, PASSAGE_FADE


def amounts(attributes: Int32Array, places: Int32Array, starts: Int64Array, width: int) -> FloatArray:
    """What each occurrence counts for, after the discount for repeats."""
    result = []
    for page in range(len(starts) - 1):
        recent: dict[int, tuple[float, int]] = {}
        occurrences = slice(starts[page], starts[page + 1])
        for attribute, place in zip(attributes[occurrences].tolist(), places[occurrences].tolist(), strict=True):
            repeats, last = recent.get(attribute, (0.0, place))
            recent[attribute] = repeats * PASSAGE_FADE[min(place - last, FAR)] + 1, place
            result.append(1 / recent[attribute][0])
    return np.array(result, dtype=np.float64)


def max_decayed_windows(
    gains: FloatArray, places: Int32Array, starts: Int64Array, fade: FloatArray
) -> tuple[FloatArray, Int64Array, Int64Array]:
    """For each page, its highest decayed sum, and the occurrences at which that window begins and ends."""
    pages = len(starts) - 1
    sums, begins, ends = np.zeros(pages), np.zeros(pages, np.int64), np.zeros(pages, np.int64)
    fading = fade.tolist()
    for page in range(pages):
        begin, running, best, last = int(starts[page]), 0.0, 0.0, 0
        occurrences = slice(begin, starts[page + 1])
        for end, (gain, place) in enumerate(
            zip(gains[occurrences].tolist(), places[occurrences].tolist(), strict=True), begin + 1
        ):
            running, last = running * fading[min(place - last, FAR)] + gain, place
            if running <= 0:
                running, begin = 0.0, end
            elif running > best:
                best = sums[page] = running
                begins[page], ends[page] = begin, end
    return sums, begins, ends
