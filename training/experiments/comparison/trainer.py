"""All that the comparison takes from the trainer: folds of pages, their words, and Lexgate's own models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from model.category import Ranker
from model.corpus import Record
from model.support.arrays import BoolArray, FloatArray, IndexArray
from model.support.errors import UserError
from training.dataset.augmentation import Example, frames_of
from training.dataset.config import TrainingConfig
from training.dataset.documents import tokenize_corpus
from training.dataset.site_splits import site_folds
from training.dataset.split import DataSplit, labelled
from training.features.bag_of_words import flexrank_columns, word_counts
from training.pipeline import calibrated

Pages = list[Example]

_MIN_TRAINING_PAGES = 10


@dataclass(frozen=True)
class Fold:
    """Training pages, and test pages from other sites."""

    split: DataSplit

    @property
    def seed(self) -> int:
        return self.split.config.seed

    def training_pages(self) -> Pages:
        """In the very frames that `fit_flexrank` gives them."""
        return self.split.framed(self.split.train)

    def test_pages(self) -> Pages:
        return self.split.framed(self.split.test)

    def sample(self, size: int) -> Self:
        """This fold with at most `size` training pages, half of each class. A larger sample contains a smaller."""
        positive = classes(self.training_pages())
        shuffled = np.random.default_rng(self.seed).permutation(len(positive))
        each = min(size // 2, positive.sum(), (~positive).sum())
        rows = np.concatenate([shuffled[positive[shuffled] == side][:each] for side in (False, True)])
        return replace(self, split=replace(self.split, train=[self.split.train[row] for row in sorted(rows)]))

    def word_counts(self, pages: Pages) -> sparse.csr_matrix:
        """Shape (pages, words of the corpus)."""
        return word_counts(pages, len(self.split.corpus.numbers))

    def fit_flexrank(self, ranker: Ranker) -> tuple[Callable[[Pages], FloatArray], int]:
        """The model of `lexgate train`, as a function that scores pages, and its number of attributes."""
        model = calibrated.fit(replace(self.split, config=replace(self.split.config, ranker=ranker)))
        return lambda pages: calibrated.scores(model, self.split.corpus, pages), model.attribute_count


def make_folds(records: Iterable[Record], category: str, count: int, seed: int) -> list[Fold]:
    """Each page is a test page in one fold, with the rest of its site."""
    corpus, config = tokenize_corpus(records), TrainingConfig(category, seed=seed)
    pages = labelled(corpus, category)
    placed, folds = list(zip(pages, site_folds(pages, category, count, seed), strict=True)), []
    for number in range(count):
        training = [page for page, fold in placed if fold != number]
        test = [page for page, fold in placed if fold == number]
        if len({page.labels[category] for page in test}) < 2 or len(training) < _MIN_TRAINING_PAGES:
            raise UserError(
                f"too few sites for {count} folds that each have both classes. Add sites, or lower --folds."
            )
        folds.append(Fold(DataSplit(corpus, config, training, [], test, frames_of(training, category, frozenset()))))
    return folds


def classes(pages: Pages) -> BoolArray:
    return np.array([page.positive for page in pages])


def site_numbers(pages: Pages) -> IndexArray:
    """Each page's site, numbered from 0."""
    return np.unique([example.page.site for example in pages], return_inverse=True)[1]


def select_words(counts: sparse.csr_matrix, positive: BoolArray, budget: int) -> IndexArray:
    """The columns that FlexRank selects, with none of the trainer's stems, pairs or barred words."""
    return flexrank_columns(counts, positive, budget)
