"""Examples that are put together from other pages: planted seed terms, padded positives, and lists of headlines."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from model.support.arrays import Int32Array
from training.dataset.augmentation import Example
from training.dataset.documents import Document, PageFrame

SEED_SOURCE = "seed terms"
_PLANTED_PAGES = 500
# The length of a planted page, and the share of its words that are seed terms.
_PLANTED_WORDS, _PLANTED_DENSITY = (40, 300), (0.04, 0.14)
_MIN_PLANTED_TERMS = 5
_PADDING_WORDS = 150, 450
_MAX_LISTS, _MOST_OF_A_LIST = 800, 0.15
_HEADLINES, _HEADLINE_WORDS, _TEASER_WORDS = (8, 60), (6, 16), (0, 12, 25, 40)


def planted(seeds: Sequence[list[Int32Array]], harmless: Sequence[Example], seed: int) -> list[Example]:
    """Positives that are harmless text with seed terms strewn in it, so that only those terms tell the class.

    `seeds` has each attribute's forms. Earlier attributes are planted more often.
    """
    if not seeds:
        return []
    rng, examples = random.Random(seed), []
    likelihood = [1 / (rank + 30) for rank in range(len(seeds))]
    for number in range(_PLANTED_PAGES):
        host = rng.choice(harmless)
        text = _stretch(host.text, rng.randint(*_PLANTED_WORDS), rng)
        count = max(_MIN_PLANTED_TERMS, round(len(text) * rng.uniform(*_PLANTED_DENSITY)))
        pieces = np.split(text, sorted(rng.randint(0, len(text)) for _ in range(count)))
        terms = [rng.choice(forms) for forms in rng.choices(seeds, likelihood, k=count)]
        words = np.concatenate([*(part for pair in zip(pieces, terms, strict=False) for part in pair), pieces[-1]])
        examples.append(
            Example(_made_up(host.page, SEED_SOURCE, number), True, words, _maybe(host.frame, rng), "planted")
        )
    return examples


def padded(positives: Sequence[Example], texts: Sequence[Int32Array], share: float, seed: int) -> list[Example]:
    """A `share` of the positives, each inside one of `texts`, so that a fit does not lean on what can be pasted."""
    rng, examples = random.Random(seed), []
    for example in positives if texts else ():
        if rng.random() < share:
            padding = _stretch(rng.choice(texts), rng.randint(*_PADDING_WORDS), rng)
            before, after = np.split(padding, [rng.randint(0, len(padding))])
            examples.append(replace(example, text=np.concatenate([before, example.text, after]), kind="padded"))
    return examples


def headline_lists(examples: Sequence[Example], seed: int) -> list[Example]:
    """Harmless lists of the opening words of many articles, a few of which are of the category."""
    articles = [example for example in examples if example.kind == "page" and not example.page.frame]
    yes, no = ([example for example in articles if example.positive == side] for side in (True, False))
    if len(no) < _HEADLINES[1]:
        return []
    rng, lists = random.Random(seed), []
    for number in range(min(len(yes) // 2, _MAX_LISTS)):
        count, teaser = rng.randint(*_HEADLINES), rng.choice(_TEASER_WORDS)
        chosen = rng.sample(no, count) + rng.choices(yes, k=rng.randint(1, max(2, int(count * _MOST_OF_A_LIST))))
        rng.shuffle(chosen)
        words = np.concatenate([e.text[: np.clip(e.page.headline, *_HEADLINE_WORDS) + teaser] for e in chosen])
        page = _made_up(chosen[0].page, "headline lists", number)
        lists.append(Example(page, False, words, _maybe(chosen[0].frame, rng), "list"))
    return lists


def _made_up(like: Document, source: str, number: int) -> Document:
    return replace(like, site=f"{source} {number}", source=source, corpus=source, frame=None)


def _stretch(words: Int32Array, size: int, rng: random.Random) -> Int32Array:
    start = rng.randint(0, max(0, len(words) - size))
    return words[start : start + size]


def _maybe(frame: PageFrame | None, rng: random.Random) -> PageFrame | None:
    return frame if rng.random() < 0.6 else None
