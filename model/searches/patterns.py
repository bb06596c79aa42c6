"""Patterns over the words of a search.

Positions are bits of an integer: bit i is the point before word i. A pattern maps every point at which it may start to
every point at which it then ends, all at once, so nothing backtracks (as in Baeza-Yates and Gonnet's shift-and).
"""

from collections.abc import Sequence
from typing import Protocol

Needs = tuple[frozenset[str], ...]
"""Sets of terms. A pattern can match only if the search holds a term of each."""


class Search:
    """Where each term stands. One word may be read as several terms: itself, a correction, a stem."""

    __slots__ = ("end", "everywhere", "positions", "readings", "terms")

    def __init__(self, readings: Sequence[Sequence[str]]) -> None:
        positions: dict[str, int] = {}
        bit = 1
        for terms in readings:
            for term in terms:
                positions[term] = positions.get(term, 0) | bit
            bit <<= 1
        self.readings, self.positions, self.terms = readings, positions, frozenset(positions)
        self.end, self.everywhere = bit, 2 * bit - 1


class Pattern(Protocol):
    needs: Needs

    def ends(self, search: Search, starts: int) -> int: ...


class Choice:
    """Any one of some single terms and longer patterns."""

    __slots__ = ("_branches", "longer", "needs", "terms")

    def __init__(self, terms: frozenset[str], longer: Sequence[Pattern] = ()) -> None:
        self.terms, self.longer = terms, longer
        self._branches = [(rarest(pattern.needs), pattern) for pattern in longer]
        self.needs: Needs = (terms,)
        if longer:
            keys = [key for key, _ in self._branches]
            self.needs = (terms.union(*keys),) if all(keys) else ()

    def ends(self, search: Search, starts: int) -> int:
        present, found = search.terms, 0
        for term in self.terms & present:
            found |= search.positions[term]
        found = (found & starts) << 1
        for key, pattern in self._branches:
            if not key or not key.isdisjoint(present):
                found |= pattern.ends(search, starts)
        return found


class Chain:
    """Patterns one after another."""

    __slots__ = ("_parts", "needs")

    def __init__(self, parts: Sequence[Pattern]) -> None:
        self._parts = parts
        self.needs: Needs = tuple([need for part in parts for need in part.needs])

    def ends(self, search: Search, starts: int) -> int:
        for part in self._parts:
            if not (starts := part.ends(search, starts)):
                break
        return starts


class Maybe:
    """A pattern, or nothing."""

    needs: Needs = ()

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern

    def ends(self, search: Search, starts: int) -> int:
        return starts | self._pattern.ends(search, starts)


class Gap:
    """Up to `most` words of any kind, or any number of them."""

    needs: Needs = ()

    def __init__(self, most: int | None) -> None:
        self._most = most

    def ends(self, search: Search, starts: int) -> int:
        if self._most is None:
            return -(starts & -starts) & search.everywhere
        for _ in range(self._most):
            starts |= starts << 1
        return starts & search.everywhere


class Edge:
    """The start or the end of the search."""

    needs: Needs = ()

    def __init__(self, *, is_start: bool) -> None:
        self._is_start = is_start

    def ends(self, search: Search, starts: int) -> int:
        return starts & (1 if self._is_start else search.end)


class NotBefore:
    """A point at which a pattern does not start."""

    needs: Needs = ()

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern

    def ends(self, search: Search, starts: int) -> int:
        if not self._pattern.ends(search, starts):
            return starts
        points = (1 << at for at in range(starts.bit_length()) if starts >> at & 1)
        return sum(point for point in points if not self._pattern.ends(search, point))


class NotAfter:
    """A point at which a pattern does not end."""

    needs: Needs = ()

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern

    def ends(self, search: Search, starts: int) -> int:
        return starts & ~self._pattern.ends(search, search.everywhere)


def occurs(pattern: Pattern, search: Search) -> bool:
    return pattern.ends(search, search.everywhere) != 0


def rarity(need: frozenset[str]) -> int:
    """A guess at how seldom a search holds one of these terms: short words are the common ones."""
    return min(map(len, need))


def rarest(needs: Needs) -> frozenset[str]:
    return max(needs, key=rarity) if needs else frozenset()
