"""Splitting a corpus, by site, into training, calibration and test sets."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from model.support.errors import UserError
from training.dataset.augmentation import Example, frames_of, in_frames
from training.dataset.config import TrainingConfig
from training.dataset.documents import Document, PageFrame, TokenizedCorpus, is_from
from training.dataset.site_splits import assign_sites

MIN_EXAMPLES = 10
# With fewer positives than this, all are trained on, and recall is measured by cross-validation.
_MIN_POSITIVES_TO_HOLD_OUT = 300
# A source under this size is pooled with the rest of its file.
_MIN_SOURCE_PAGES = 100
# The shares for training, calibration and test. Few frames are needed, so most of their source is held out.
_SHARES, _SHARES_OF_FRAMES = (0.6, 0.2, 0.2), (0.3, 0.35, 0.35)


@dataclass(frozen=True)
class DataSplit:
    """A corpus's pages for one category. No site is in two of the sets."""

    corpus: TokenizedCorpus
    config: TrainingConfig
    train: list[Document]
    calibration: list[Document]
    test: list[Document]
    frames: list[PageFrame]
    """From the training set, and used for all three."""
    warnings: tuple[str, ...] = ()

    def framed(self, pages: Sequence[Document]) -> list[Example]:
        return in_frames(pages, self.config.category, self.frames, self.config.seed)

    def without(self, is_left_out: Callable[[Document], bool]) -> "DataSplit":
        return replace(self, train=[page for page in self.train if not is_left_out(page)])


def labelled(corpus: TokenizedCorpus, category: str) -> list[Document]:
    """The pages that say whether they are of the category, if there are enough of each kind."""
    pages = [page for page in corpus.pages if category in page.labels and len(page.words)]
    if not pages:
        known = ", ".join(sorted({name for page in corpus.pages for name in page.labels})[:20]) or "none"
        raise UserError(f"no page with text is labelled {category!r}. The labels in the corpus are: {known}.")
    yes = sum(page.labels[category] for page in pages)
    if min(yes, len(pages) - yes) < MIN_EXAMPLES:
        problem = "one class only" if yes in (0, len(pages)) else "too few examples"
        raise UserError(
            f"{problem}: {yes} distinct pages are {category} and {len(pages) - yes} are not. Give at least "
            f"{MIN_EXAMPLES} of each; a good model takes hundreds."
        )
    sizes = Counter(page.source for page in pages)
    return [page if sizes[page.source] >= _MIN_SOURCE_PAGES else replace(page, source=page.corpus) for page in pages]


def split_corpus(corpus: TokenizedCorpus, config: TrainingConfig) -> DataSplit:
    category, pages = config.category, labelled(corpus, config.category)
    present = {name for page in pages for name in (page.source, page.corpus)}
    if unknown := sorted((config.frames | config.limited) - present):
        names = ", ".join(sorted(present))
        raise UserError(f"no page labelled {category!r} is from {unknown[0]!r}. Use one of: {names}.")
    split = _divide(corpus, config, pages)
    harmless = [sum(not p.labels[category] for p in part) for part in (split.train, split.calibration, split.test)]
    if min(harmless) >= 0.05 * sum(harmless) and any(page.labels[category] for page in split.train):
        return split
    split = _divide(corpus, config, [replace(page, site=str(number)) for number, page in enumerate(pages)])
    warning = (
        "the pages come from too few sites to hold any out, so the measured rates are optimistic. Add other sites."
    )
    return replace(split, warnings=(warning,))


def _divide(corpus: TokenizedCorpus, config: TrainingConfig, pages: list[Document]) -> DataSplit:
    category = config.category
    sites = assign_sites(
        pages,
        lambda page: (page.source, page.labels[category], is_from(page, config.frames)),
        lambda stratum: _SHARES_OF_FRAMES if stratum[2] else _SHARES,
        config.seed,
    )
    positives = [page for page in pages if page.labels[category]]
    harmless = Counter(page.site for page in pages if not page.labels[category])
    # Sites with many harmless pages are needed for measuring, even if they have positives too.
    can_spare = sum(harmless[site] for site in {page.site for page in positives}) < 0.2 * harmless.total()
    for page in positives:
        is_not_needed = sites[page.site] == 1 and not harmless[page.site]  # Thresholds need no positives.
        if is_not_needed or (len(positives) < _MIN_POSITIVES_TO_HOLD_OUT and can_spare):
            sites[page.site] = 0
    train_pages, calibration, test = ([page for page in pages if sites[page.site] == part] for part in range(3))
    return DataSplit(corpus, config, train_pages, calibration, test, frames_of(train_pages, category, config.frames))
