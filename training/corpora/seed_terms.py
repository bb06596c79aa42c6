"""Seed terms: words and pairs that mark a category, where examples of it are scarce.

    # a comment
    [en]
    casino, casinos
    free spins

Each line has the forms of one attribute. Those before any heading are for the corpus's main language, and
those under `[json]` are field names.
"""

import re
from pathlib import Path

from model.support.errors import UserError
from model.text.encoding import read_text
from model.text.json_keys import JSON_KEYS
from model.text.language import UNKNOWN, normal_language
from model.text.words import split_words

SeedTerms = dict[str, list[tuple[str, ...]]]
"""For each language, or `MAIN_LANGUAGE`: each attribute's forms."""
MAIN_LANGUAGE = ""
MAX_SEEDS = 500
_MAX_BYTES = 1 << 20


def read_seed_terms(path: Path) -> SeedTerms:
    return parse_seed_terms(read_text(path, _MAX_BYTES), path)


def parse_seed_terms(text: str, path: Path | str) -> SeedTerms:
    seeds: SeedTerms = {}
    language, seen = MAIN_LANGUAGE, set[tuple[str, str]]()
    for number, line in enumerate(text.splitlines(), 1):
        place, line = f"{path}: line {number}", line.partition("#")[0].strip()
        if heading := re.fullmatch(r"\W*\[(.*)\]\W*", line):
            language = JSON_KEYS if heading[1].strip().lower() == JSON_KEYS else normal_language(heading[1])
            if language == UNKNOWN:
                raise UserError(f"{place}: {line[:40]!r} names no language. Write a code, as in [en] or [pt].")
            continue
        forms = dict.fromkeys(_term(cell, place) for cell in re.split("[,;\t|]", line))
        if new := tuple(form for form in forms if form and (language, form) not in seen):
            seen.update((language, form) for form in new)
            seeds.setdefault(language, []).append(new)
            if len(seeds[language]) > MAX_SEEDS:
                raise UserError(f"{place}: a language may have {MAX_SEEDS} lines. Keep the most telling ones.")
    if not seeds:
        raise UserError(f"{path}: no seed terms. Write one word, or one pair of words, on each line.")
    return seeds


def _term(cell: str, place: str) -> str:
    words = split_words(cell)
    if len(words) > 2:
        raise UserError(f"{place}: {cell.strip()[:40]!r} is {len(words)} words. Give one word, or the telling pair.")
    if "*" in cell:
        raise UserError(f"{place}: {cell.strip()[:40]!r} has a wildcard. List its forms, with commas between them.")
    return " ".join(words)
