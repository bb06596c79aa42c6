"""What to train, and on which pages: the recipe, and the division into fitting, calibration and test."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from model.support.errors import UserError
from training.dataset.augmentation import Example, frames_of, in_frames
from training.dataset.config import Recipe
from training.dataset.documents import Frame, Library, Page, is_from
from training.dataset.site_splits import assign_sites

FEWEST_EXAMPLES = 10
# With fewer positives than this, all are trained on, and what is caught is measured by cross-validation.
_SCARCE = 300
# A source under this size is pooled with the rest of its file.
_SMALLEST_SOURCE = 100
# The shares for fitting, calibration and test. Frames are quickly learnt, so most of their source is for measuring.
_SHARES, _SHARES_OF_FRAMES = (0.6, 0.2, 0.2), (0.3, 0.35, 0.35)


@dataclass(frozen=True)
class Study:
    """A library's pages for one category, divided by site."""

    library: Library
    recipe: Recipe
    fitting: list[Page]
    calibration: list[Page]
    test: list[Page]
    frames: list[Frame]
    """From the fitting part, and used for all three."""
    warnings: tuple[str, ...] = ()

    def framed(self, pages: Sequence[Page]) -> list[Example]:
        return in_frames(pages, self.recipe.category, self.frames, self.recipe.seed)

    def without(self, is_left_out: Callable[[Page], bool]) -> "Study":
        return replace(self, fitting=[page for page in self.fitting if not is_left_out(page)])


def labelled(library: Library, category: str) -> list[Page]:
    """The pages that say whether they are of the category, if there are enough of each kind."""
    pages = [page for page in library.pages if category in page.labels and len(page.words)]
    if not pages:
        known = ", ".join(sorted({name for page in library.pages for name in page.labels})[:20]) or "none"
        raise UserError(f"no page with text is labelled {category!r}. The labels in the corpus are: {known}.")
    yes = sum(page.labels[category] for page in pages)
    if min(yes, len(pages) - yes) < FEWEST_EXAMPLES:
        problem = "one class only" if yes in (0, len(pages)) else "too few examples"
        raise UserError(
            f"{problem}: {yes} distinct pages are {category} and {len(pages) - yes} are not. Give at least "
            f"{FEWEST_EXAMPLES} of each; a good model takes hundreds."
        )
    sizes = Counter(page.source for page in pages)
    return [page if sizes[page.source] >= _SMALLEST_SOURCE else replace(page, source=page.corpus) for page in pages]


def make_study(library: Library, recipe: Recipe) -> Study:
    category, pages = recipe.category, labelled(library, recipe.category)
    present = {name for page in pages for name in (page.source, page.corpus)}
    if unknown := sorted((recipe.frames | recipe.limited) - present):
        names = ", ".join(sorted(present))
        raise UserError(f"no page labelled {category!r} is from {unknown[0]!r}. Use one of: {names}.")
    study = _divide(library, recipe, pages)
    harmless = [sum(not p.labels[category] for p in part) for part in (study.fitting, study.calibration, study.test)]
    if min(harmless) >= 0.05 * sum(harmless) and any(page.labels[category] for page in study.fitting):
        return study
    study = _divide(library, recipe, [replace(page, site=str(number)) for number, page in enumerate(pages)])
    warning = "the pages come from too few sites to hold any out, so the measured rates are too kind. Add other sites."
    return replace(study, warnings=(warning,))


def _divide(library: Library, recipe: Recipe, pages: list[Page]) -> Study:
    category = recipe.category
    sites = assign_sites(
        pages,
        lambda page: (page.source, page.labels[category], is_from(page, recipe.frames)),
        lambda stratum: _SHARES_OF_FRAMES if stratum[2] else _SHARES,
        recipe.seed,
    )
    positives = [page for page in pages if page.labels[category]]
    harmless = Counter(page.site for page in pages if not page.labels[category])
    # Sites with many harmless pages are needed for measuring, even if they have positives too.
    can_spare = sum(harmless[site] for site in {page.site for page in positives}) < 0.2 * harmless.total()
    for page in positives:
        is_not_needed = sites[page.site] == 1 and not harmless[page.site]  # Thresholds need no positives.
        if is_not_needed or (len(positives) < _SCARCE and can_spare):
            sites[page.site] = 0
    fitting, calibration, test = ([page for page in pages if sites[page.site] == part] for part in range(3))
    return Study(library, recipe, fitting, calibration, test, frames_of(fitting, category, recipe.frames))
