"""Data augmentation: bare texts are set into real pages' frames, and short excerpts are added."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from model.support.arrays import Int32Array
from training.dataset.documents import Document, PageFrame, is_from

# A source with fewer pages than this is cut into many excerpts.
_SMALL_SOURCE = 200
_MAX_EXCERPTS = 12
_LONG_ARTICLE, _SECTION = 1800, 700


@dataclass(frozen=True, slots=True)
class Example:
    page: Document
    positive: bool
    text: Int32Array
    frame: PageFrame | None
    kind: Literal["page", "excerpt", "planted", "padded", "list"] = "page"

    @property
    def words(self) -> Int32Array:
        return np.concatenate([self.frame[0], self.text, self.frame[1]]) if self.frame else self.text


def frames_of(pages: Sequence[Document], category: str, sources: frozenset[str]) -> list[PageFrame]:
    """The frames of the harmless pages, from `sources` if any are named."""
    harmless = (page for page in pages if not page.labels[category] and (not sources or is_from(page, sources)))
    return [page.frame for page in harmless if page.frame]


def in_frames(pages: Sequence[Document], category: str, frames: Sequence[PageFrame], seed: int) -> list[Example]:
    """Set each bare text, of either class, into a frame. Otherwise a model learns that menus mean safety."""
    rng = random.Random(seed)
    return [
        Example(page, page.labels[category], page.words, rng.choice(frames) if frames and _is_bare(page) else None)
        for page in pages
    ]


def _is_bare(page: Document) -> bool:
    return not page.frame and not page.is_json


def with_excerpts(examples: list[Example], seed: int) -> list[Example]:
    """Add short excerpts, half of them with no frame, so that neither length nor a frame tells the class."""
    rng = random.Random(seed)
    sizes = Counter((example.page.source, example.positive) for example in examples)
    extra = []
    for example in examples:
        page, length = example.page, len(example.text)
        is_scarce = sizes[page.source, example.positive] < _SMALL_SOURCE
        if length <= 150 and example.frame and is_scarce:
            extra.append(Example(page, example.positive, example.text, None, "excerpt"))
        elif length > 150 and (example.positive or is_scarce or rng.random() < 0.3):
            for number in range(min(length // 150, _MAX_EXCERPTS) if is_scarce else 1):
                size = rng.randint(60, 250 if number else 150)
                # An article says what it is about in its first lines. A whole page starts with its menu.
                start = rng.randrange(max(1, length - size)) if number or page.frame else 0
                frame = example.frame if rng.random() < 0.5 else None
                extra.append(Example(page, example.positive, example.text[start : start + size], frame, "excerpt"))
        # Only a page's top-scoring window gets a gradient, so a long negative is also cut into sections.
        if length > _LONG_ARTICLE and not example.positive and not page.frame:
            for start in range(0, min(length, 10 * _SECTION) - _SECTION // 2, _SECTION):
                extra.append(Example(page, False, example.text[start : start + _SECTION], None, "excerpt"))
    return examples + extra
