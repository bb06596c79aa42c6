"""Feature selection: filter the candidates by frequency and spread, then run FlexRank in rounds."""

import random
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from model.category import Attribute
from model.estimators.selection import presence, rank_by_odds, select_by_gain, select_in_rounds
from model.support.arrays import BoolArray, FloatArray, IndexArray, Int32Array, Int64Array
from training.dataset.augmentation import Example
from training.dataset.split import DataSplit
from training.features.occurrences import Occurrences, find_occurrences, pair_keys

MAX_ATTRIBUTES = 1024
MIN_GAIN = 0.004
# The rest of the budget is for attributes that speak against the category.
_SHARE_FOR = 0.55
# Presence in a long page says more about its length than its subject, so selection sees this many words of each.
_WINDOW = 600
# A pair's log odds ratio must exceed that of each of its words by this much.
_PAIR_MARGIN = 0.4
# One of the words must have this log odds ratio by itself, or the pair is probably just a common phrase.
_PAIR_FLOOR = 0.5
# A word form's log odds ratio must exceed its stem's by this much, for it to be an attribute of its own.
_FORM_MARGIN = 0.7
# A second source must use an attribute at least this often, compared with the one that uses it most.
_SECOND_SOURCE = 0.1


@dataclass(frozen=True)
class SelectedFeatures:
    """The selected attributes, in FlexRank's order."""

    singles: Int32Array
    """For each word's number, its attribute or -1."""
    keys: Int64Array
    pairs: Int32Array
    """The attribute for each of the sorted `keys` of word pairs."""
    preferred: BoolArray
    log_odds: FloatArray
    is_seed: BoolArray

    def occurrences(self, pages: list[Int32Array]) -> Occurrences:
        return find_occurrences(pages, self.singles, self.keys, self.pairs, len(self.preferred))

    def having(self, words: BoolArray) -> set[int]:
        """The attributes that have one of the marked words, alone or in a pair."""
        pairs = self.pairs[words[self.keys >> 32] | words[self.keys & 0xFFFFFFFF]]
        return {*self.singles[words].tolist(), *pairs.tolist()} - {-1}

    def attributes(self, split: DataSplit, values: FloatArray) -> tuple[Attribute, ...]:
        """For a model file. `values` has their weights, in the shape (3, attributes)."""
        numbers = split.corpus.numbers
        uses = np.bincount(np.concatenate([page.words for page in split.train]), minlength=len(numbers))
        weights = (values.round(3) + 0.0).T.tolist()
        return tuple(
            Attribute(terms=tuple(terms), preferred=1 if preferred else 0, phrase=phrase, passage=passage, page=page)
            for terms, preferred, (phrase, passage, page) in zip(
                self.terms(list(numbers), uses), self.preferred, weights, strict=True
            )
        )

    def terms(self, words: list[str], uses: IndexArray) -> list[list[str]]:
        """Each attribute's forms, the commonest first."""
        terms: list[list[str]] = [[] for _ in self.preferred]
        chosen = np.flatnonzero(self.singles >= 0)
        for number in chosen[np.argsort(-uses[chosen], kind="stable")]:
            terms[self.singles[number]].append(words[number])
        first, second = self.keys >> 32, self.keys & 0xFFFFFFFF
        for at in np.argsort(-np.minimum(uses[first], uses[second]), kind="stable"):
            terms[self.pairs[at]].append(f"{words[first[at]]} {words[second[at]]}")
        return terms


def select_features(
    examples: list[Example],
    weight: FloatArray,
    groups: Int32Array,
    *,
    in_rounds: bool,
    seed: int,
    budget: int = MAX_ATTRIBUTES,
    seeds: Sequence[list[Int32Array]] = (),
) -> SelectedFeatures:
    """Select among stems, pairs of stems and `seeds`: in one walk as the thesis does, or in rounds up to the budget."""
    positive = np.array([example.positive for example in examples])
    rng = random.Random(seed)
    windows = [_window(example, rng) for example in examples]
    min_count = int(np.clip(positive.sum() // 40, 3, 8))
    # The odds use add-one smoothing, so the weights are scaled to about the effective number of pages.
    weight = weight * len(examples) / 4
    groups = _split_discriminative_forms(windows, positive, weight, groups, 3 * min_count)
    stems = int(groups.max()) + 1
    keys, pairs, parts = _common_pairs(windows, groups, 2 * min_count)
    first_seed = stems + len(parts)
    groups, keys, pairs = _with_seeds(groups, keys, stems + pairs, seeds, first_seed)
    X = presence(find_occurrences(windows, groups, keys, pairs, first_seed + len(seeds)).matrix())

    odds = rank_by_odds(X, positive, weight)
    log_odds = np.log(odds.ratio) * np.where(odds.preferred, 1.0, -1.0)
    trusted = (X.sum(axis=0) >= min_count) & ((odds.preferred == 0) | _is_widespread(X, examples))
    own, best, worst = (
        log_odds[stems:first_seed],
        log_odds[parts].max(axis=1, initial=-99),
        log_odds[parts].min(axis=1, initial=99),
    )
    trusted[stems:first_seed] &= ((own > best + _PAIR_MARGIN) & (best > _PAIR_FLOOR)) | (own < worst - _PAIR_MARGIN)
    trusted[first_seed:] = odds.preferred[first_seed:] == 1

    columns, order = X.tocsc(), odds.order[trusted[odds.order]]
    speaks_for = odds.preferred[order] == 1
    if in_rounds:
        most = int(budget * _SHARE_FOR)
        chosen = select_in_rounds(columns, positive, order[speaks_for], odds.preferred, MIN_GAIN, most, weight)
        against = select_in_rounds(
            columns, positive, order[~speaks_for], odds.preferred, MIN_GAIN, budget - len(chosen), weight
        )
        chosen = np.concatenate([chosen, against])
    else:
        chosen = select_by_gain(columns, positive, order, odds.preferred, MIN_GAIN, weight)[0][:budget]
        if not odds.preferred[chosen].any():  # A model of absences alone would block whatever it had never seen.
            chosen = select_by_gain(columns, positive, order[speaks_for], odds.preferred, MIN_GAIN, weight)[0]

    attribute_of = np.full(X.shape[1] + 1, -1, np.int32)  # The spare entry is for the words of group -1.
    attribute_of[chosen] = np.arange(len(chosen))
    pairs = attribute_of[pairs]
    return SelectedFeatures(
        attribute_of[groups],
        keys[pairs >= 0],
        pairs[pairs >= 0],
        odds.preferred[chosen] == 1,
        log_odds[chosen],
        chosen >= first_seed,
    )


def _with_seeds(
    singles: Int32Array, keys: Int64Array, pairs: Int32Array, seeds: Sequence[list[Int32Array]], first: int
) -> tuple[Int32Array, Int64Array, Int32Array]:
    """Give each seed a column, from `first` on, and take its forms from the columns that had them."""
    singles, of_key = singles.copy(), dict[int, int]()
    for column, forms in enumerate(seeds, first):
        for form in forms:
            if len(form) == 1:
                singles[form] = column
            else:
                of_key[int(pair_keys(form[:1], form[1:])[0])] = column
    keys, kept = np.unique(np.append(np.array(list(of_key), np.int64), keys), return_index=True)
    return singles, keys, np.append(np.array(list(of_key.values()), np.int32), pairs)[kept]


def _window(example: Example, rng: random.Random) -> Int32Array:
    is_article = example.positive and not example.page.frame
    start = 0 if is_article else rng.randint(0, max(0, len(example.text) - _WINDOW))
    return example.text[start : start + _WINDOW]


def _split_discriminative_forms(
    windows: list[Int32Array], positive: BoolArray, weight: FloatArray, groups: Int32Array, min_count: int
) -> Int32Array:
    """Split a word form from its stem where it discriminates much better, as "followers" does than "follow"."""

    def log_odds(singles: Int32Array) -> tuple[FloatArray, FloatArray]:
        no_pairs = np.zeros(0, np.int64), np.zeros(0, np.int32)
        X = presence(find_occurrences(windows, singles, *no_pairs, int(singles.max()) + 1).matrix())
        odds = rank_by_odds(X, positive, weight)
        return np.log(odds.ratio) * np.where(odds.preferred, 1.0, -1.0), X.T @ positive

    words = np.flatnonzero(groups >= 0)
    if not len(words):
        return groups
    alone = np.full_like(groups, -1)
    alone[words] = np.arange(len(words))
    (own, uses), (of_stem, _) = log_odds(alone), log_odds(groups)
    freed = words[(own > np.maximum(of_stem[groups[words]], 0) + _FORM_MARGIN) & (uses >= min_count)]
    groups = groups.copy()
    groups[freed] = groups.max() + 1 + np.arange(len(freed))
    return groups


def _common_pairs(
    windows: list[Int32Array], groups: Int32Array, min_count: int
) -> tuple[Int64Array, Int32Array, Int64Array]:
    """The keys of word pairs, the pair of stems that each is a form of, and the two stems of each of those."""
    words = np.concatenate(windows)
    countable = (groups[words[:-1]] >= 0) & (groups[words[1:]] >= 0)
    keys, counts = np.unique(pair_keys(words[:-1], words[1:])[countable], return_counts=True)
    stem_keys, forms = np.unique(pair_keys(groups[keys >> 32], groups[keys & 0xFFFFFFFF]), return_inverse=True)
    common = np.bincount(forms, counts) >= min_count
    pairs = (np.cumsum(common) - 1)[forms].astype(np.int32)
    return (
        keys[common[forms]],
        pairs[common[forms]],
        np.stack([stem_keys >> 32, stem_keys & 0xFFFFFFFF], axis=1)[common],
    )


def _is_widespread(X: sparse.csr_array, examples: list[Example]) -> BoolArray:
    """Whether an attribute speaks for the category on several sites and in several sources, within its language.

    This keeps out what only marks one publisher, one source's subject, or a language.
    """

    def having(key: Callable[[Example], Hashable], wanted: Callable[[Example], bool]) -> tuple[FloatArray, int]:
        """How many distinct keys among the wanted examples have each attribute, and how many keys there are."""
        rows = [row for row, example in enumerate(examples) if example.kind != "planted" and wanted(example)]
        numbers: dict[Hashable, int] = {}
        merged = [numbers.setdefault(key(examples[row]), len(numbers)) for row in rows]
        by_key = sparse.csr_array((np.ones(len(rows)), (merged, rows)), shape=(len(numbers), X.shape[0])) @ X
        return np.asarray((by_key > 0).sum(axis=0)), len(numbers)

    def in_pages(positive: bool, language: str | None, source: str | None = None) -> tuple[FloatArray, int]:
        return having(
            lambda e: id(e.page),
            lambda e: (
                e.positive == positive and language in (None, e.page.language) and source in (None, e.page.source)
            ),
        )

    @cache
    def usual(language: str | None) -> FloatArray:
        counts, pages = in_pages(False, language)
        return (counts + 0.5) / pages if pages >= 10 or language is None else usual(None)

    positives = [example.page for example in examples if example.positive and example.kind == "page"]
    if not positives:
        return np.zeros(X.shape[1], bool)
    # For each source, the share of its positives that have the attribute, where that is more than chance.
    shares = {page.source: np.zeros(X.shape[1]) for page in positives}
    for source, language in sorted({(page.source, page.language) for page in positives}):
        counts, pages = in_pages(True, language, source)
        expected = usual(language) * pages
        is_discriminative = counts > np.maximum(1.5 * expected, expected + 2 * np.sqrt(expected) + (pages > 50))
        shares[source] = np.maximum(shares[source], is_discriminative * counts / max(pages, 10))
    ranked = np.sort(list(shares.values()), axis=0)
    # A source counts only if it has 20 positives.
    has_two_sources = sum(size >= 20 for size in Counter(page.source for page in positives).values()) > 1
    is_shared = ranked[-2] > _SECOND_SOURCE * ranked[-1] if has_two_sources else ranked[-1] > 0
    on_sites, sites = having(lambda example: example.page.site, lambda example: example.positive)
    return np.asarray(is_shared & (on_sites >= min(3, sites)))
