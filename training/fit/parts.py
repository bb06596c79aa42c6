"""Fitting one part of a model: FlexRank selects its attributes, and they get their weights."""

from collections.abc import Sequence

import numpy as np

from model.category import Part, Purpose
from model.support.arrays import FloatArray, Int32Array
from model.support.errors import UserError
from training.dataset import synthesis
from training.dataset.augmentation import Example, with_excerpts
from training.dataset.documents import is_from
from training.dataset.languages import PartData
from training.dataset.sample_weights import sample_weights
from training.features.occurrences import occurrences_of
from training.features.selection import MAX_ATTRIBUTES, SelectedFeatures, select_features
from training.features.vocabulary import is_allowed_seed, stem_groups
from training.fit.purposes import discounts, fit_purpose
from training.fit.weights import Weights, WindowedDesign, fit_weights

# A wrong block costs this many misses, which puts the fit's effort where the thresholds will be.
_COST_OF_WRONG_BLOCK = 5
# Few examples support few attributes. The budget is this, and two for each seed and each positive.
_LEAST_BUDGET = 256
# A seed term's phrase and passage weights, until the pages say otherwise.
_SEED_WEIGHT = 0.6
# A word with a log odds ratio above this is one of the subject's own.
_SUBJECT_LOG_ODDS = 1.0


def fit_part(data: PartData) -> tuple[Part, list[Example]]:
    """The part, and the examples that it was fitted to."""
    split, config = data.split, data.split.config
    pages = split.framed(split.train + data.foreign)
    native = [example for example in pages if example.page.language in data.languages] or pages
    allowed = ([term for term in forms if is_allowed_seed(term)] for forms in data.seeds)
    seeds = [[split.corpus.number(term.split(" ")) for term in forms] for forms in allowed if forms]
    examples = with_excerpts(pages, config.seed) + synthesis.planted(seeds, _hosts(data, native, pages), config.seed)

    if not any(example.positive for example in examples):
        raise UserError(f"there is no {config.category} page or usable seed term to learn from. Add some.")

    groups = stem_groups(split.corpus, [example.page for example in pages], data.languages)
    # Selection does not see the other languages. It would take their commonest words, which slow every verdict.
    foreign = set(map(id, data.foreign)) if any(not page.labels[config.category] for page in split.train) else set()
    own = [example for example in examples if id(example.page) not in foreign]
    choice = select_features(
        own,
        sample_weights(own, config),
        groups,
        in_rounds=config.ranker == "weighted",
        seed=config.seed,
        budget=min(MAX_ATTRIBUTES, _LEAST_BUDGET + 2 * (len(seeds) + sum(page.positive for page in pages))),
        seeds=seeds,
    )
    if not choice.preferred.any():
        raise UserError(f"no word sets the {config.category} pages apart. Check the labels, and add more pages.")
    if config.ranker == "lexicographic":
        attributes = choice.attributes(split, np.zeros((3, len(choice.preferred))))
        return Part(languages=data.languages, bias=0.0, attributes=attributes), examples

    lists = synthesis.headline_lists(native, config.seed) if config.headlines else []
    purposes = _purposes(data, [e for e in examples if e.page.language in data.languages], lists, groups, choice)
    lessons = [e.text for e in native if not e.positive and is_from(e.page, config.lessons)]
    examples += synthesis.padded([e for e in examples if e.positive], lessons, 1, config.seed) + lists

    positive = np.array([example.positive for example in examples])
    cost = np.where(positive, 1, _COST_OF_WRONG_BLOCK) / (1 + _COST_OF_WRONG_BLOCK)
    weights = fit_weights(
        choice.occurrences([example.words for example in examples]),
        positive,
        sample_weights(examples, config) * cost,
        np.array([is_from(example.page, config.assume_harmless) for example in examples]) & ~positive,
        choice.preferred,
        trust=np.clip(abs(choice.log_odds), 0.3, 3),
        expected=np.where(choice.is_seed, _SEED_WEIGHT, 0.0),
    )
    attributes = choice.attributes(split, weights.values)
    return Part(
        languages=data.languages, bias=round(weights.bias, 3), attributes=attributes, purposes=purposes
    ), examples


def part_log_odds(part: Part, numbers: dict[str, int], pages: Sequence[Int32Array]) -> FloatArray:
    """As `model.scoring` gives them, for many pages at once."""
    design = WindowedDesign(occurrences_of(part.attributes, numbers, pages), discounts(part.purposes, numbers, pages))
    return design.log_odds(Weights.of(part))


def _hosts(data: PartData, native: list[Example], pages: list[Example]) -> list[Example]:
    """The pages to plant seed terms in: harmless ones, in the part's language and not lessons, if there are such."""
    harmless = [example for example in native if not example.positive] or [e for e in pages if not e.positive]
    return [example for example in harmless if not is_from(example.page, data.split.config.lessons)] or harmless


def _purposes(
    data: PartData, examples: list[Example], lists: list[Example], groups: Int32Array, subject: SelectedFeatures
) -> tuple[Purpose, ...]:
    def divided(sources: frozenset[str], among: list[Example]) -> tuple[list[Example], list[Example]]:
        is_spared = [not example.positive and is_from(example.page, sources) for example in among]
        yes, no = ([e for e, spared in zip(among, is_spared, strict=True) if spared == side] for side in (True, False))
        return yes, no

    split = data.split
    # A whole web page may well be a list, so only bare texts stand for what is not one.
    real_lists, articles = divided(split.config.headlines, [e for e in examples if not e.page.frame])
    # Lessons on the subject have its words too, but "murder" must never be a sign of teaching.
    is_of_subject = (subject.singles >= 0) & (subject.log_odds[subject.singles] > _SUBJECT_LOG_ODDS)
    found = (
        fit_purpose("lesson", *divided(split.config.lessons, examples), split, groups, barred=is_of_subject),
        fit_purpose("headlines", real_lists + lists, articles, split, groups),
    )
    return tuple(filter(None, found))
