"""Splitting a corpus, by site, into training, calibration and test sets."""

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from model.support.errors import UserError
from training.dataset.augmentation import Example, frames_of, in_frames
from training.dataset.config import TrainingConfig
from training.dataset.documents import Document, PageFrame, TokenizedCorpus, is_from
from training.dataset.site_splits import assign_sites

MIN_EXAMPLES = 10
# With positives from fewer sites than this, all are trained on, and recall is measured by cross-validation.
_MIN_SITES_TO_HOLD_OUT = 150
# A source under this size is pooled with the rest of its file.
_MIN_SOURCE_PAGES = 100
# The shares for training, calibration and test. Few frames are needed, so most of their source is held out.
_SHARES, _SHARES_OF_FRAMES = (0.6, 0.2, 0.2), (0.3, 0.35, 0.35)
# One harmless page in this many, of a site that is most of a limited source, helps to set the thresholds.
_CALIBRATING_ONE_IN = 3


@dataclass(frozen=True)
class DataSplit:
    """A corpus's pages for one category. No site of the test set is in another."""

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


def labelled(corpus: TokenizedCorpus, category: str, config: TrainingConfig | None = None) -> list[Document]:
    """The pages that say whether they are of the category, or are assumed not to be, if there are enough of each."""
    config = config or TrainingConfig(category)
    harmless = config.assume_harmless | config.lessons | config.headlines
    pages = [
        page if category in page.labels else replace(page, labels={category: False})
        for page in corpus.pages
        if len(page.words) and (category in page.labels or is_from(page, harmless))
    ]
    if not pages:
        known = ", ".join(sorted({name for page in corpus.pages for name in page.labels})[:20]) or "none"
        raise UserError(f"no page with text is labelled {category!r}. The labels in the corpus are: {known}.")
    yes = sum(page.labels[category] for page in pages)
    if len(pages) - yes < MIN_EXAMPLES or (yes < MIN_EXAMPLES and not config.seed_terms):
        problem = "one class only" if yes in (0, len(pages)) else "too few examples"
        raise UserError(
            f"{problem}: {yes} distinct pages are {category} and {len(pages) - yes} are not. Give at least "
            f"{MIN_EXAMPLES} of each; a good model takes hundreds."
        )
    sizes = Counter(page.source for page in pages)
    kept = config.sources | {source for source, size in sizes.items() if size >= _MIN_SOURCE_PAGES}
    return [p if p.source in kept or p.corpus in config.fit_only else replace(p, source=p.corpus) for p in pages]


def split_corpus(corpus: TokenizedCorpus, config: TrainingConfig) -> DataSplit:
    return split_pages(corpus, config, usable_pages(corpus, config))


def usable_pages(corpus: TokenizedCorpus, config: TrainingConfig) -> list[Document]:
    """The labelled pages. It refuses too few, and the name of a source that is not there."""
    category = config.category
    present = {name for page in corpus.pages for name in (page.source, page.corpus)}
    if unknown := sorted((config.assume_harmless | config.lessons | config.headlines | config.fit_only) - present):
        raise UserError(f"no page is from {unknown[0]!r}. Use one of: {', '.join(sorted(present))}.")
    pages = labelled(corpus, category, config)
    present = {name for page in pages for name in (page.source, page.corpus)}
    if unknown := sorted(config.frames.union(config.limited, config.weights) - present):
        names = ", ".join(sorted(present))
        fix = f"Use one of: {names}. If its pages have no labels, name it in --assume-harmless or --lessons too."
        raise UserError(f"no page labelled {category!r} is from {unknown[0]!r}. {fix}")
    return pages


def split_pages(corpus: TokenizedCorpus, config: TrainingConfig, pages: list[Document]) -> DataSplit:
    category = config.category
    for term in (term for seeds in config.seed_terms.values() for forms in seeds for term in forms):
        corpus.number(term.split(" "))  # No page need have a seed term.
    split = _divide(corpus, config, pages)
    harmless = [sum(not p.labels[category] for p in part) for part in (split.train, split.calibration, split.test)]
    can_learn = config.seed_terms or any(page.labels[category] for page in split.train)
    if min(harmless) >= 0.05 * sum(harmless) and can_learn:
        return split
    split = _divide(corpus, config, [replace(page, site=str(number)) for number, page in enumerate(pages)])
    warning = (
        "the pages come from too few sites to hold any out, so the measured rates are optimistic. Add other sites."
    )
    return replace(split, warnings=(warning,))


def _divide(corpus: TokenizedCorpus, config: TrainingConfig, pages: list[Document]) -> DataSplit:
    category = config.category
    real = [page for page in pages if not is_from(page, config.fit_only)]
    sites = assign_sites(
        real,
        lambda page: (page.source, page.labels[category], is_from(page, config.frames)),
        lambda stratum: _SHARES_OF_FRAMES if stratum[2] else _SHARES,
        config.seed,
    )
    positive_sites = {page.site for page in real if page.labels[category]}
    harmless = Counter(page.site for page in real if not page.labels[category])
    # Sites with many harmless pages are needed for measuring, even if they have positives too.
    can_spare = sum(harmless[site] for site in positive_sites) < 0.2 * harmless.total()
    for site in positive_sites:
        is_not_needed = sites[site] == 1 and not harmless[site]  # Thresholds need no positives.
        if is_not_needed or (len(positive_sites) < _MIN_SITES_TO_HOLD_OUT and can_spare):
            sites[site] = 0
    shared = _indispensable_sites([page for page in real if not page.labels[category]], config)

    parts: tuple[list[Document], ...] = [], [], []
    for page in pages:
        if is_from(page, config.fit_only):
            parts[0].append(page)
        elif page.site in shared:
            is_drawn = zlib.crc32(f"{config.seed} {page.fingerprint}".encode()) % _CALIBRATING_ONE_IN == 0
            parts[is_drawn and not page.labels[category]].append(page)
        else:
            parts[sites[page.site]].append(page)
    return DataSplit(corpus, config, parts[0], parts[1], parts[2], frames_of(parts[0], category, config.frames))


def _indispensable_sites(harmless: list[Document], config: TrainingConfig) -> set[str]:
    """Those that are most of a limited source. The fit and the threshold both need them, so they give no figure."""
    limited = [page for page in harmless if is_from(page, config.limited)]
    sizes = Counter(page.source for page in limited)
    by_site = Counter((page.source, page.site) for page in limited)
    return {site for (source, site), count in by_site.items() if 2 * count > sizes[source]}
