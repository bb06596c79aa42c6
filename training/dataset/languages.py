"""Dividing a category's pages among the parts of its model, by language."""

import random
from collections import Counter
from dataclasses import dataclass, replace

from model.text.json_keys import JSON_KEYS
from model.text.language import UNKNOWN
from training.corpora.seed_terms import MAIN_LANGUAGE
from training.dataset.documents import Document
from training.dataset.split import DataSplit

# A language gets a part of its own if it has this many harmless pages, and as many positives or else seed terms.
MIN_PAGES_FOR_A_PART = 50
# Failing that, it joins the main part if it has this share of that part's positives.
_POOLED_SHARE = 0.06
# How many harmless pages in other languages a part is fitted to, so that it learns to leave those alone.
_FOREIGN_PAGES = 1200


@dataclass(frozen=True)
class PartData:
    languages: tuple[str, ...]
    split: DataSplit
    """Its own pages. The main part also has the harmless pages of every language that has no part."""
    foreign: list[Document]
    """Harmless training pages of other parts."""
    seeds: list[tuple[str, ...]]


def by_language(split: DataSplit) -> list[PartData]:
    """The main part first. A lexicographic model has no other."""
    config, category = split.config, split.config.category
    yes, no = (Counter(p.language for p in split.train if p.labels[category] == side) for side in (True, False))
    seeded = [code for code in config.seed_terms if code != MAIN_LANGUAGE]
    candidates = [code for code in (*yes, *seeded) if code != UNKNOWN]
    spoken = [code for code in candidates if code != JSON_KEYS] or [code for code in no if code != JSON_KEYS]
    main = max(spoken, key=lambda code: (no[code] >= MIN_PAGES_FOR_A_PART, yes[code], no[code]), default=UNKNOWN)
    apart = [
        code
        for code in sorted(set(candidates) - {main})
        if config.ranker == "weighted"
        and no[code] >= MIN_PAGES_FOR_A_PART
        and (yes[code] >= MIN_PAGES_FOR_A_PART or code in seeded)
    ]
    rest = Counter({code: count for code, count in yes.items() if code not in (*apart, JSON_KEYS)})
    pooled = [code for code, count in rest.most_common() if count >= _POOLED_SHARE * rest.total()]
    pooled = list(dict.fromkeys([main, *pooled, *(code for code in seeded if code not in (*apart, JSON_KEYS))]))

    def part(languages: list[str]) -> PartData:
        def is_own(page: Document) -> bool:
            is_stray = page.language not in (*apart, JSON_KEYS) and (
                page.language == UNKNOWN or not page.labels[category]
            )
            return page.language in languages or (main in languages and is_stray)

        train, calibration, test = (
            list(filter(is_own, pages)) for pages in (split.train, split.calibration, split.test)
        )
        others = [page for page in split.train if not page.labels[category] and not is_own(page)]
        others = [page for page in others if JSON_KEYS not in (page.language, *languages)]
        codes = [MAIN_LANGUAGE, *languages] if main in languages else languages
        return PartData(
            tuple(languages),
            replace(split, train=train, calibration=calibration, test=test),
            _spread_sample(others, config.seed),
            [forms for code in codes for forms in config.seed_terms.get(code, ())],
        )

    return [part(pooled), *(part([code]) for code in apart)]


def _spread_sample(pages: list[Document], seed: int) -> list[Document]:
    """Taken from each source and language in turn."""
    taken = Counter[tuple[str, str]]()

    def turn(page: Document) -> int:
        taken[page.source, page.language] += 1
        return taken[page.source, page.language]

    return sorted(random.Random(seed).sample(pages, len(pages)), key=turn)[:_FOREIGN_PAGES]
