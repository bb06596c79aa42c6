# cython: language_level=3, wraparound=False, cdivision=True
"""`windows.py`, compiled. That file says what it does; this one must give the same results."""

from libc.stdint cimport int32_t, int64_t

import numpy as np

from model import tally

cdef Py_ssize_t FAR = tally.FAR


def amounts(const int32_t[::1] attributes, const int32_t[::1] places, const int64_t[::1] starts, Py_ssize_t width):
    result = np.empty(len(attributes))
    cdef double[::1] out = result, repeats = np.zeros(width)
    cdef const double[::1] fade = tally.PASSAGE_FADE
    cdef int32_t[::1] last = np.zeros(width, np.int32)
    cdef Py_ssize_t page, hit, attribute
    for page in range(len(starts) - 1):
        for hit in range(starts[page], starts[page + 1]):
            repeats[attributes[hit]] = last[attributes[hit]] = 0
        for hit in range(starts[page], starts[page + 1]):
            attribute = attributes[hit]
            repeats[attribute] = repeats[attribute] * fade[min(places[hit] - last[attribute], FAR)] + 1
            last[attribute] = places[hit]
            out[hit] = 1 / repeats[attribute]
    return result


def max_decayed_windows(const double[::1] gains, const int32_t[::1] places, const int64_t[::1] starts, const double[::1] fade):
    cdef Py_ssize_t pages = len(starts) - 1, page, hit, begin, last
    result = np.zeros(pages), np.zeros(pages, np.int64), np.zeros(pages, np.int64)
    cdef double[::1] sums = result[0]
    cdef int64_t[::1] begins = result[1], ends = result[2]
    cdef double running, best
    with nogil:
        for page in range(pages):
            begin, running, best, last = starts[page], 0, 0, 0
            for hit in range(starts[page], starts[page + 1]):
                running = running * fade[min(places[hit] - last, FAR)] + gains[hit]
                last = places[hit]
                if running <= 0:
                    running, begin = 0, hit + 1
                elif running > best:
                    best = sums[page] = running
                    begins[page], ends[page] = begin, hit + 1
    return result
