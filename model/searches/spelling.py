"""Reads a typed word as the terms that the rules know, allowing for small misspellings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby

NUMBER = "#"
UNREAD = ("",)
"""The reading of a word that nothing may match."""

# One edit turns a shorter word into too many others.
_MIN_EDITED_LENGTH = 5
_MAX_WORD_LENGTH = 24
_CACHED_WORDS = 4096
_DIGITS_AS_LETTERS = str.maketrans("013457", "oieast")
_REPEATS = re.compile(r"(.)\1+")
_SOFT_C = re.compile("s?c(?=[ei])")
_SAME_SOUND = str.maketrans("kqzvy", "ccsbi", "h")


class Speller:
    """`terms` are words, and stems that end in `*`. `ordinary` words are never corrected.

    Each line of `ordinary` holds all those that start with the same three letters, between spaces. Kept like that,
    they take a tenth of the memory of a set.
    """

    def __init__(self, terms: Iterable[str], ordinary: Iterable[str]) -> None:
        self._terms = frozenset(terms)
        self._ordinary = {line[:3]: f" {line} " for line in ordinary}
        self._stems: dict[str, list[str]] = {}
        targets = {term for term in self._terms if term.isalpha()}
        for stem in (term[:-1] for term in self._terms if term.endswith("*")):
            self._stems.setdefault(stem[:3], []).append(stem)
            targets.update(word for word in self._ordinary.get(stem[:3], "").split() if word.startswith(stem))
        self._similar: defaultdict[str, list[str]] = defaultdict(list)
        for target in targets:
            if len(target) > 2:
                self._similar[target[:3]].append(target)
                self._similar[f"{target[0]}-{target[-2:]}"].append(target)
        self._by_sound: defaultdict[str, list[str]] = defaultdict(list)
        listed = list(targets)
        for target, sound in zip(listed, _sound(" ".join(listed)).split(" "), strict=False):
            self._by_sound[sound].append(target)
        self._read_cached = lru_cache(_CACHED_WORDS)(self._read)

    def read(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        """For each word, its likeliest spelling and then the other terms that it may stand for. Words that were run together come apart."""
        readings: list[tuple[str, ...]] = []
        for word in _join_spelled_out(words):
            readings += self._read_cached(word) if len(word) <= _MAX_WORD_LENGTH else [UNREAD]
        return readings

    def _read(self, word: str) -> tuple[tuple[str, ...], ...]:
        exact = self._exact(word)
        if word.isdigit():
            return ((*exact, NUMBER),)
        if word in self._terms or len(word) < 3 or not word.isascii() or self._is_ordinary(word):
            return (exact,)
        if not word.isalpha():
            return (self._exact(word.translate(_DIGITS_AS_LETTERS)) + exact,)
        meant = self._by_sound.get(_sound(word)) or self._one_edit_away(word)
        if meant or len(exact) > 1:
            terms = [term for target in sorted(meant) for term in self._exact(target)]
            return (tuple(dict.fromkeys((*terms, *exact))),)
        for cut in range(2, len(word) - 1) if len(word) > _MIN_EDITED_LENGTH else ():
            if word[:cut] in self._terms and word[cut:] in self._terms:
                return self._exact(word[:cut]), self._exact(word[cut:])
        return (exact,)

    def _exact(self, word: str) -> tuple[str, ...]:
        stems = [stem + "*" for stem in self._stems.get(word[:3], ()) if word.startswith(stem)]
        return (word, *stems)

    def _is_ordinary(self, word: str) -> bool:
        return f" {word} " in self._ordinary.get(word[:3], "")

    def _one_edit_away(self, word: str) -> list[str]:
        # The first letter is seldom wrong, and one edit leaves either the first three or the last two as they were.
        candidates = self._similar.get(word[:3], []) + self._similar.get(f"{word[0]}-{word[-2:]}", [])
        length = len(word)
        if length < _MIN_EDITED_LENGTH:
            letters = sorted(word)
            candidates = [c for c in candidates if len(c) > length > 3 or (len(c) == length and sorted(c) == letters)]
        return [c for c in candidates if -2 < len(c) - length < 2 and _is_one_edit(word, c)]


def _sound(text: str) -> str:
    """The same for spellings that children confuse, above all in Spanish and Portuguese: "kiero" and "quiero"."""
    text = text.replace("ph", "f").replace("ch", "x").replace("sh", "X").replace("qu", "k").replace("ll", "l")
    return _REPEATS.sub(r"\1", _SOFT_C.sub("s", text).translate(_SAME_SOUND).replace(" ", " \n")).replace("\n", "")


def _is_one_edit(typed: str, meant: str) -> bool:
    """Whether a letter was added, dropped, changed, or swapped with the next."""
    at, shorter = 0, min(len(typed), len(meant))
    while at < shorter and typed[at] == meant[at]:
        at += 1
    if len(typed) != len(meant):
        return typed[at + 1 :] == meant[at:] or typed[at:] == meant[at + 1 :]
    if typed[at + 1 :] == meant[at + 1 :]:
        # A changed letter in a short word more often makes a name than a mistake.
        return len(typed) > _MIN_EDITED_LENGTH
    return typed[at : at + 2] == meant[at : at + 2][::-1] and typed[at + 2 :] == meant[at + 2 :]


def _join_spelled_out(words: Sequence[str]) -> list[str]:
    """Reads "p o r n" as one word."""
    joined: list[str] = []
    for length, group in groupby(words, len):
        run = list(group)
        joined += ["".join(run)] if length == 1 and len(run) > 3 else run
    return joined
