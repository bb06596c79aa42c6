"""Reads a typed word as the terms that the rules know, allowing for small misspellings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from operator import itemgetter

NUMBER = "#"
UNREAD = ("",)
"""The reading of a word that nothing may match."""

# One edit turns a shorter word into too many others.
_MIN_EDITED_LENGTH = 5
_MAX_WORD_LENGTH = 24
_MIN_SPELLED_OUT = 4
_CACHED_WORDS = 4096
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")
_DISGUISED = re.compile("[a-z013457]+")
_MEASURE = re.compile("([0-9]+)(kgs?|lbs?|k?cals?|mg|g|h|s|am|pm|yo|th)")
_REPEATS = re.compile(r"(\S)(?=\1)")
_SOFT_C = re.compile("s?c(?=[ei])")
_SAME_SOUND = str.maketrans("kqzvy", "ccsbi", "h")
# Letters that are typed for one another: neighbours on the keyboard, vowels, and consonants that sound alike.
_SLIPS = frozenset(
    pair
    for row in ("qwertyuiop", "asdfghjkl", "zxcvbnm", "aeiouaiyeoaue", "scxsgjhk", "tdlu")
    for a, b in pairwise(row)
    for pair in (a + b, b + a)
)


class Speller:
    """`terms` are words, and stems that end in `*`. `ordinary` words are never corrected.

    Each line of `ordinary` holds all those that start with the same three letters, between spaces. Kept like that,
    they take a tenth of the memory of a set. Two terms run together come apart if one is among `joiners`.
    """

    def __init__(self, terms: Iterable[str], ordinary: Iterable[str], joiners: frozenset[str]) -> None:
        self._terms, self._joiners = frozenset(terms), joiners
        self._ordinary = {line[:3]: f" {line} " for line in ordinary}
        self._stems: dict[str, list[str]] = {}
        targets = {term for term in self._terms if term.isalpha()}
        for stem in (term[:-1] for term in self._terms if term.endswith("*")):
            self._stems.setdefault(stem[:3], []).append(stem)
            line = self._ordinary.get(stem[:3], "")
            if (start := line.find(f" {stem}")) >= 0:
                targets.update(line[start : line.index(" ", line.rindex(f" {stem}") + 1)].split())
        listed = sorted(target for target in targets if len(target) > 2)
        self._by_start = {start: tuple(words) for start, words in groupby(listed, itemgetter(slice(3)))}
        self._by_ends: defaultdict[str, list[str]] = defaultdict(list)
        self._by_sound: dict[str, tuple[str, ...]] = {}
        for target, sound in zip(listed, _sound(" ".join(listed)).split(" "), strict=False):
            self._by_ends[target[0] + target[-2:]].append(target)
            self._by_sound[sound] = (*self._by_sound.get(sound, ()), target)
        self._read_cached = lru_cache(_CACHED_WORDS)(self._read)

    def read(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        """For each word, its likeliest spelling and then the other terms that it may stand for."""
        readings: list[tuple[str, ...]] = []
        may_be_spelled_out = list(map(len, words)).count(1) >= _MIN_SPELLED_OUT
        for word in _join_spelled_out(words) if may_be_spelled_out else words:
            readings += self._read_cached(word) if len(word) <= _MAX_WORD_LENGTH else [UNREAD]
        return readings

    def _read(self, word: str) -> tuple[tuple[str, ...], ...]:
        exact = self._exact(word)
        if word.isdigit():
            return ((*exact, NUMBER),)
        if word in self._terms or len(word) < 3 or not word.isascii() or self._is_ordinary(word):
            return (exact,)
        if measure := _MEASURE.fullmatch(word):
            return (measure[1], NUMBER), self._exact(measure[2])
        if not word.isalpha():
            return self._read(word.translate(_DIGITS_AS_LETTERS)) if _DISGUISED.fullmatch(word) else (exact,)
        sound = _sound(word)
        meant = (len(sound) > 2 and self._by_sound.get(sound)) or self._one_edit_away(word)
        if meant or len(exact) > 1:
            terms = [term for target in sorted(meant) for term in self._exact(target)]
            return (tuple(dict.fromkeys((*terms, *exact))),)
        for cut in range(1, len(word) - 1) if len(word) > _MIN_EDITED_LENGTH else ():
            if (
                (head := word[:cut]) in self._terms
                and (tail := word[cut:]) in self._terms
                and {head, tail} & self._joiners
            ):
                return self._exact(head), self._exact(tail)
        return (exact,)

    def _exact(self, word: str) -> tuple[str, ...]:
        stems = [stem + "*" for stem in self._stems.get(word[:3], ()) if word.startswith(stem)]
        return (word, *stems)

    def _is_ordinary(self, word: str) -> bool:
        line = self._ordinary.get(word[:3], "")
        return f" {word} " in line or (word[-1] == "s" and f" {word[:-1]} " in line and word[:-1] not in self._terms)

    def _one_edit_away(self, word: str) -> list[str]:
        # The first letter is seldom wrong, and one edit leaves either the first three or the last two as they were.
        candidates = [*self._by_start.get(word[:3], ()), *self._by_ends.get(word[0] + word[-2:], ())]
        length = len(word)
        if length < _MIN_EDITED_LENGTH:
            letters = sorted(word)
            candidates = [c for c in candidates if len(c) > length > 3 or (len(c) == length and sorted(c) == letters)]
        return [c for c in candidates if -2 < len(c) - length < 2 and _is_one_edit(word, c)]


def _sound(text: str) -> str:
    """The same for spellings that children confuse, above all in Spanish and Portuguese: "kiero" and "quiero"."""
    text = text.replace("ph", "f").replace("ch", "x").replace("sh", "X").replace("qu", "k")
    return _REPEATS.sub("", _SOFT_C.sub("s", text).translate(_SAME_SOUND))


def _is_one_edit(typed: str, meant: str) -> bool:
    """Whether a letter was added, dropped, changed, or swapped with the next."""
    at, shorter = 0, min(len(typed), len(meant))
    while at < shorter and typed[at] == meant[at]:
        at += 1
    if len(typed) != len(meant):
        return typed[at + 1 :] == meant[at:] or typed[at:] == meant[at + 1 :]
    if typed[at + 1 :] == meant[at + 1 :]:
        # A changed letter in a short word more often makes a name than a mistake.
        return len(typed) > _MIN_EDITED_LENGTH and at < shorter and typed[at] + meant[at] in _SLIPS
    return typed[at : at + 2] == meant[at : at + 2][::-1] and typed[at + 2 :] == meant[at + 2 :]


def _join_spelled_out(words: Sequence[str]) -> list[str]:
    """Reads "p o r n" as one word."""
    joined: list[str] = []
    for length, group in groupby(words, len):
        run = list(group)
        joined += ["".join(run)] if length == 1 and len(run) >= _MIN_SPELLED_OUT else run
    return joined
