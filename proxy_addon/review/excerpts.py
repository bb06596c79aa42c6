"""A page's text for a reviewer: its paragraphs, and the passages that have the words that counted."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from model.text.words import locate_words, split_words

Marked = list[str]
"""A text, split so that its odd-numbered pieces are the terms to highlight."""
Evidence = Mapping[str, float]

_MENU_ITEM_LENGTH = 40
_MAX_PASSAGES, _PASSAGE_LENGTH, _CONTEXT_LENGTH = 3, 400, 80


class _Hit(NamedTuple):
    start: int
    end: int
    term: str


def terms_of(evidence: Evidence) -> list[str]:
    """An entry with a negative weight describes a discount, and is not words of the page."""
    return [term for term, weight in evidence.items() if weight >= 0]


def missing_terms(text: str, evidence: Evidence) -> list[str]:
    words = f" {' '.join(split_words(text))} "
    return [term for term in terms_of(evidence) if f" {term} " not in words]


def paragraphs(text: str, evidence: Evidence) -> list[Marked]:
    return [_marked(paragraph, evidence) for paragraph in _paragraphs(text)]


def passages(text: str, evidence: Evidence) -> list[Marked]:
    """The few stretches of the text whose terms weigh most, the heaviest first. Each brings terms of its own."""
    text = " ".join(_paragraphs(text))
    hits, found = _hits(text, evidence), list[Marked]()

    def weight(window: list[_Hit]) -> tuple[float, int]:
        terms = {hit.term for hit in window}
        return sum(evidence[term] for term in terms), len(terms)

    while hits and len(found) < _MAX_PASSAGES:
        best = max(_windows(hits), key=weight)
        start, end = max(0, best[0].start - _CONTEXT_LENGTH), best[-1].end + _CONTEXT_LENGTH
        before, after = text[start : best[0].start], text[best[-1].end : end]
        before = "…" + re.sub(r"^\S*\s", "", before) if start else before
        after = re.sub(r"\s\S*$", "", after) + "…" if end < len(text) else after
        found.append(_marked(before + text[best[0].start : best[-1].end] + after, evidence))
        shown = {hit.term for hit in hits if start <= hit.start < end}
        hits = [hit for hit in hits if hit.term not in shown]
    return found


def _paragraphs(text: str) -> Iterator[str]:
    # The first release kept no blank lines. There, a line that starts in lower case goes on with the one before.
    if "\n\n" not in text:
        text = re.sub(r"\n(?=(.))", lambda end: "\n" if end[1].islower() else "\n\n", text)
    blocks = filter(None, (" ".join(block.split()) for block in text.split("\n\n")))
    # A menu's short lines are run together, so that the prose is not pushed out of sight.
    for is_short, run in groupby(blocks, lambda block: len(block) <= _MENU_ITEM_LENGTH):
        together = list(run)
        yield from [" · ".join(together)] if is_short else together


def _hits(text: str, evidence: Evidence) -> list[_Hit]:
    """In the order of their ends. A pair comes before its second word."""
    terms, hits, previous, previous_start = set(terms_of(evidence)), [], "", 0
    for word, start, end in locate_words(text):
        if (pair := f"{previous} {word}") in terms:
            hits.append(_Hit(previous_start, end, pair))
        if word in terms:
            hits.append(_Hit(start, end, word))
        previous, previous_start = word, start
    return hits


def _windows(hits: list[_Hit]) -> Iterator[list[_Hit]]:
    end = 0
    for at, first in enumerate(hits):
        while end < len(hits) and (end <= at or hits[end].end - first.start <= _PASSAGE_LENGTH):
            end += 1
        yield hits[at:end]


def _marked(text: str, evidence: Evidence) -> Marked:
    """Of terms that overlap, the one that starts first is marked, and then the longer."""
    cuts = [0]
    for start, end, _ in sorted(_hits(text, evidence), key=lambda hit: (hit.start, -hit.end)):
        if start >= cuts[-1]:
            cuts += start, end
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
