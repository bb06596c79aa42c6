"""The replay set: what a model file keeps of its corpus, so that fine-tuning without the corpus does not forget it.

It keeps no text. For a sample of pages it keeps the label, the length, and where the model's attributes fall.
"""

import base64
import lzma
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model.category import CategoryModel, Memory, Part
from model.scoring import MIN_WORDS, log_odds
from model.support.arrays import BoolArray, FloatArray, IndexArray
from model.support.errors import UserError
from training.dataset.documents import Document
from training.dataset.split import DataSplit
from training.features.occurrences import Occurrences, occurrences_of
from training.fit.purposes import discounts
from training.fit.weights import Weights, WindowedDesign

# How many positives (True) and negatives (False) to keep.
_REHEARSAL_SIZES = {True: 600, False: 1400}
_CHECK_SIZES = {True: 400, False: 1200}
_OTHER_PARTS_SHARE = 0.25
# As a share of the training pages. A language with one large publisher has next to no test pages.
_TOO_FEW_TO_CHECK = 0.02
# A word is common if this share of the pages of one class and language have it.
_COMMON = 0.01
_MAX_PART_BYTES = 64 << 20


@dataclass(frozen=True)
class Sample:
    occurrences: Occurrences
    positive: BoolArray
    discounts: FloatArray
    """Shape (pages, 2). What each page loses for its purpose, which fine-tuning leaves as it is."""

    def log_odds(self, weights: Weights) -> FloatArray:
        return WindowedDesign(self.occurrences, self.discounts).log_odds(weights)

    def take(self, pages: IndexArray) -> "Sample":
        return Sample(self.occurrences.take(pages), self.positive[pages], self.discounts[pages])


@dataclass(frozen=True)
class ReplaySet:
    rehearsal: Sample
    """Pages that fine-tuning trains on again, beside the new labels."""
    check: Sample
    """The validation set: pages that fine-tuning does not fit, and is measured on."""
    common_words: frozenset[str]
    """Never added as attributes. The samples record only existing ones, so the effect could not be measured."""

    def packed(self) -> Memory:
        words = _pack(" ".join(sorted(self.common_words)).encode())
        return Memory(rehearsal=_pack_sample(self.rehearsal), check=_pack_sample(self.check), common_words=words)


def build_replay_set(part: Part, threshold: float, split: DataSplit, *, is_main: bool = True) -> ReplaySet:
    """`split` has the part's own pages."""
    numbers, share = split.corpus.numbers, 1 if is_main else _OTHER_PARTS_SHARE

    def sample(pages: Sequence[Document]) -> Sample:
        examples = split.framed(pages)
        examples = [example for example in examples if len(example.words) >= MIN_WORDS] or examples
        words = [example.words for example in examples]
        positive = np.array([example.positive for example in examples], bool)
        return Sample(
            occurrences_of(part.attributes, numbers, words), positive, discounts(part.purposes, numbers, words)
        )

    checked = checked_pages(split, share)
    taken = set(map(id, checked))
    seen = sample([page for page in split.train + split.calibration if id(page) not in taken])
    distance = abs(seen.log_odds(Weights.of(part)) - log_odds(threshold))
    rng, chosen = random.Random(split.config.seed), []
    for positive, size in _REHEARSAL_SIZES.items():
        most = int(size * share)
        # Two thirds are the pages nearest the threshold, which anchor it. One third is a random sample of the rest.
        nearest = [row for row in np.argsort(distance, kind="stable").tolist() if seen.positive[row] == positive]
        near, far = nearest[: 2 * most // 3], nearest[2 * most // 3 :]
        chosen += near + rng.sample(far, min(len(far), most // 3))
    return ReplaySet(seen.take(np.array(chosen)), sample(checked), _common_words(split))


def checked_pages(split: DataSplit, share: float = 1) -> list[Document]:
    """Test pages of about half the sites, or all if few. A class with hardly any uses a third of its training set."""
    category, pages = split.config.category, []
    for positive, most in _CHECK_SIZES.items():
        of_class = [page for page in split.test if page.labels[category] == positive]
        trained = [page for page in split.train if page.labels[category] == positive]
        if len(of_class) <= _TOO_FEW_TO_CHECK * len(trained):
            of_class += trained[1::3]
        elif len(of_class) > most:
            of_class = [page for page in of_class if zlib.crc32(page.site.encode()) % 2] or of_class
        pages += random.Random(split.config.seed).sample(of_class, min(int(most * share), len(of_class)))
    return pages


def unpack_replay_sets(model: CategoryModel, name: str) -> list[ReplaySet]:
    """Unpack the `memory` of each part. `name` is what errors call the model."""
    return [_unpack_replay_set(part, name) for part in model.parts]


def _unpack_replay_set(part: Part, name: str) -> ReplaySet:
    if (memory := part.memory) is None:
        raise UserError(f"{name}: only a weighted model made by `lexgate train` can be retrained. Train one first.")
    try:
        rehearsal, check = (_unpack_sample(text, len(part.attributes)) for text in (memory.rehearsal, memory.check))
        return ReplaySet(rehearsal, check, frozenset(_unpack(memory.common_words).decode().split()))
    except (ValueError, IndexError, lzma.LZMAError) as error:
        raise UserError(
            f"{name}: memory: it is damaged, or attributes were removed. Restore the file from a copy."
        ) from error


def _common_words(split: DataSplit) -> frozenset[str]:
    def kind(page: Document) -> tuple[str, bool]:
        return page.language, page.labels[split.config.category]

    common = np.zeros(len(split.corpus.numbers), bool)
    for key, size in Counter(map(kind, split.train)).items():
        uses = np.zeros(len(common))
        for page in split.train:
            if kind(page) == key:
                uses[page.words] += 1
        common |= uses >= max(3, _COMMON * size)
    return frozenset(word for word, is_common in zip(split.corpus.numbers, common, strict=True) if is_common)


def _pack_sample(sample: Sample) -> str:
    """The page count; each page's label, length and occurrence count; each occurrence's attribute and gap in words;
    and, if any page has one, each page's two discounts in thousandths.

    All are 32-bit integers, stored as all their first bytes, then all their second bytes and so on, lowest first.
    """
    occurrences, sizes = sample.occurrences, np.diff(sample.occurrences.starts)
    gaps, firsts = np.diff(occurrences.places, prepend=0), occurrences.starts[:-1][sizes > 0]
    gaps[firsts] = occurrences.places[firsts]
    numbers = np.concatenate([[len(sizes)], sample.positive, occurrences.lengths, sizes, occurrences.attributes, gaps])
    if sample.discounts.any():
        numbers = np.append(numbers, np.rint(1000 * sample.discounts).astype(np.int64))
    return _pack(numbers.astype("<u4").view(np.uint8).reshape(-1, 4).T.tobytes())


def _unpack_sample(text: str, width: int) -> Sample:
    numbers = np.frombuffer(_unpack(text), np.uint8).reshape(4, -1).T.copy().view("<u4").ravel().astype(np.int64)
    count = int(numbers[0])
    positive, lengths, sizes = numbers[1 : 1 + 3 * count].reshape(3, count)
    end = 1 + 3 * count + 2 * int(sizes.sum())
    attributes, gaps = numbers[1 + 3 * count : end].reshape(2, int(sizes.sum()))
    lost = numbers[end:].reshape(count, 2) / 1000 if end < len(numbers) else np.zeros((count, 2))
    starts, reached = (np.concatenate([[0], np.cumsum(part)]).astype(np.int64) for part in (sizes, gaps))
    places = reached[1:] - np.repeat(reached[starts[:-1]], sizes)
    if not count or attributes.max(initial=0) >= width or places.max(initial=0) >= 1 << 31:
        raise ValueError("out of range")
    occurrences = Occurrences(attributes.astype(np.int32), places.astype(np.int32), starts, lengths, width)
    return Sample(occurrences, positive > 0, lost)


def _pack(data: bytes) -> str:
    return base64.b64encode(lzma.compress(data)).decode()


def _unpack(text: str) -> bytes:
    decompressor = lzma.LZMADecompressor(memlimit=_MAX_PART_BYTES)
    data = decompressor.decompress(base64.b64decode(text), _MAX_PART_BYTES)
    if not decompressor.eof:
        raise ValueError("cut short, or too large")
    return data
