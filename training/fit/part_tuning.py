"""Fine-tuning one part of a model on a few labelled pages: correct those and similar ones, and change little else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from model.category import Attribute, CategoryModel, Strictness
from model.estimators.selection import presence, rank_by_odds, select_in_rounds
from model.revision import MAX_RECALL_LOST, MAX_WRONG_BLOCKS_GAINED, LabelStrictness, Rates
from model.scoring import NEAR, log_odds
from model.support.arrays import BoolArray, FloatArray
from training.dataset.documents import Document, TokenizedCorpus
from training.features.occurrences import occurrences_of
from training.features.selection import MAX_ATTRIBUTES, MIN_GAIN
from training.features.vocabulary import is_ordinary_word
from training.fit.parts import part_log_odds
from training.fit.purposes import discounts
from training.fit.replay_set import ReplaySet, Sample
from training.fit.weights import Weights, WindowedDesign, adam

# Hinge margins, in log-odds from the threshold. A labelled page must reach _MARGIN. A weaker loss, the "pull", draws
# it on to _WIDE_MARGIN, which is what corrects similar pages. Other pages keep their margin, up to _REPLAY_MARGIN.
_MARGIN, _WIDE_MARGIN, _REPLAY_MARGIN = 0.5, 5.0, 8.0
_LABEL_WEIGHT, _REPLAY_WEIGHT = 0.1, 0.02
# Weights of the pull, tried in order. One is accepted if the check pages lose under half of what counts as worse.
_PULLS = 0.01, 0.003
# A new word's weights move this many times as freely as a known one's. No check page shows what a new word blocks, so
# one for the category is held back, lest it block pages by itself.
_NEW_FOR_UNIT, _NEW_AGAINST_UNIT = 0.5, 2.0
# New words are tried if the known ones leave a label wrong, or turn this share of the rehearsal pages wrong.
_TOLERATED = 0.005
_WORDS_A_PAGE, _MAX_NEW_WORDS = 8, 160


@dataclass(frozen=True)
class Candidate:
    model: CategoryModel
    """It has one part."""
    replay_set: ReplaySet
    new_words: tuple[str, ...] = ()
    unlabelled: int = 0
    """How many unlabelled pages it learnt from."""

    def rates(self, sample: Sample, strictness: Strictness) -> Rates:
        blocked = sample.log_odds(Weights.of(self.model.parts[0])) > log_odds(self.model.thresholds[strictness])
        yes, no = blocked[sample.positive], blocked[~sample.positive]
        return Rates(caught=int(yes.sum()), positives=len(yes), wrongly_blocked=int(no.sum()), negatives=len(no))


@dataclass(frozen=True)
class PartTuner:
    corpus: TokenizedCorpus
    strictness: Strictness
    label_strictness: LabelStrictness
    labelled: Sequence[Document]
    unlabelled: Sequence[Document] = ()

    def best(self, base: Candidate, others: Sequence[Document]) -> Candidate:
        """`others` are unlabelled. They get pseudo-labels, and are used only if the check pages have fewer errors."""
        if not (self.labelled and self.wrong(base).any()):
            return base
        candidates = [self._tune(base)]
        gaps = self.margins(base, others) if others else ()
        if confident := [page for page, gap in zip(others, gaps, strict=True) if abs(gap) > NEAR]:
            candidates.append(replace(self, unlabelled=confident)._tune(base))
        return min(candidates, key=lambda c: (self.wrong(c).sum(), c.rates(c.replay_set.check, self.strictness).errors))

    def _tune(self, base: Candidate) -> Candidate:
        """The model's own attributes are tried first, since the replay set can measure the effect of changing those."""
        was_wrong = self.wrong(base)
        start, result, rehearsal = base, self._fit(base), base.replay_set.rehearsal
        new_errors = result.rates(rehearsal, self.strictness).errors - base.rates(rehearsal, self.strictness).errors
        still_wrong = was_wrong if new_errors > _TOLERATED * len(rehearsal.positive) else self.wrong(result)
        if words := self._new_words(base, still_wrong):
            wider = self._fit(widened := _with_words(base, words))
            if self.wrong(wider).sum() <= self.wrong(result).sum():
                start, result = widened, wider
        pulled = (self._fit(start, pull) for pull in _PULLS)
        is_as_right = (one for one in pulled if self.wrong(one).sum() <= self.wrong(result).sum())
        best = next((one for one in is_as_right if self._is_acceptable(base, one)), result)
        return replace(best, unlabelled=len(self.unlabelled))

    def _is_acceptable(self, old: Candidate, new: Candidate) -> bool:
        before, after = (one.rates(one.replay_set.check, self.strictness) for one in (old, new))
        lost, gained = before.recall - after.recall, after.wrong_block_rate - before.wrong_block_rate
        return lost < MAX_RECALL_LOST / 2 and gained < MAX_WRONG_BLOCKS_GAINED / 2

    def margins(self, candidate: Candidate, pages: Sequence[Document]) -> FloatArray:
        """How far each page is above the threshold."""
        model, words = candidate.model, [page.words for page in pages]
        return part_log_odds(model.parts[0], self.corpus.numbers, words) - log_odds(model.thresholds[self.strictness])

    def wrong(self, candidate: Candidate) -> BoolArray:
        model = candidate.model
        odds = part_log_odds(model.parts[0], self.corpus.numbers, [page.words for page in self.labelled])
        return np.asarray((odds > self._label_thresholds(model)) != self._truth(model))

    def _label_thresholds(self, model: CategoryModel) -> FloatArray:
        """In log-odds, for each labelled page."""
        each = (self.label_strictness[page.labels[model.category]] for page in self.labelled)
        return np.array([log_odds(model.thresholds[strictness]) for strictness in each])

    def _truth(self, model: CategoryModel) -> BoolArray:
        return np.array([page.labels[model.category] for page in self.labelled])

    def _fit(self, base: Candidate, pull: float = 0.0) -> Candidate:
        model, rehearsal, count = base.model, base.replay_set.rehearsal, len(self.labelled)
        words = [page.words for page in (*self.labelled, *self.unlabelled)]
        found = occurrences_of(model.attributes, self.corpus.numbers, words) + rehearsal.occurrences
        lost = np.concatenate([discounts(model.purposes, self.corpus.numbers, words), rehearsal.discounts])
        pages = WindowedDesign(found, lost)
        prior, threshold = Weights.of(model.parts[0]), np.full(len(lost), log_odds(model.thresholds[self.strictness]))
        threshold[:count] = self._label_thresholds(model)
        before = pages.log_odds(prior) - threshold
        sign = np.where(np.concatenate([self._truth(model), before[count : len(words)] > 0, rehearsal.positive]), 1, -1)
        is_labelled = np.arange(len(sign)) < count
        wanted = np.where(is_labelled, _WIDE_MARGIN, np.minimum(sign * before, _REPLAY_MARGIN))
        importance = np.where(is_labelled, pull, _REPLAY_WEIGHT)

        def error(odds: FloatArray) -> FloatArray:
            margin = sign * (odds - threshold)
            needed = _LABEL_WEIGHT * is_labelled * np.clip(_MARGIN - margin, 0, 1)
            return np.asarray(-sign * (needed + importance * np.clip(wanted - margin, 0, 1)))

        preferred = np.array([item.preferred == 1 for item in model.attributes])
        is_new = np.arange(len(preferred)) >= len(preferred) - len(base.new_words)
        # New words start above zero, since a window that sums to zero has no gradient.
        start = Weights(np.tile(0.05 * (is_new & preferred), (3, 1)), 0.0)
        new_unit = np.where(preferred, _NEW_FOR_UNIT, _NEW_AGAINST_UNIT)
        unit = Weights(np.tile(np.where(is_new, new_unit, 1.0), (3, 1)), 1.0)
        weights = adam(lambda at: pages.gradient(at, error), preferred, prior=prior, unit=unit, start=start)
        values = (weights.values.round(3) + 0.0).T.tolist()
        attributes = tuple(
            Attribute(terms=item.terms, preferred=item.preferred, phrase=phrase, passage=passage, page=page)
            for item, (phrase, passage, page) in zip(model.attributes, values, strict=True)
        )
        return replace(base, model=model.changed(attributes=attributes, bias=round(weights.bias, 3)))

    def _new_words(self, base: Candidate, still_wrong: BoolArray) -> list[Attribute]:
        """FlexRank's choice among the rare words that each page which is still wrong repeats most."""
        model, truth, words = base.model, self._truth(base.model), list(self.corpus.numbers)
        taken = base.replay_set.common_words.union(term for item in model.attributes for term in item.terms)
        found: list[int] = []
        for page, is_still_wrong, positive in zip(self.labelled, still_wrong, truth, strict=True):
            # In a language that the model does not know, "the" and "and" are rare words too.
            if is_still_wrong and (page.language in model.language_codes or not positive):
                numbers, uses = np.unique(page.words, return_counts=True)
                ranked = numbers[np.argsort(-uses, kind="stable")].tolist()
                rare = [n for n in ranked if words[n] not in taken and is_ordinary_word(self.corpus, words[n])]
                found += rare[:_WORDS_A_PAGE]
        if not (found := list(dict.fromkeys(found))):
            return []
        # Two heavily weighted rows, one of each class and without these words, stand for the original corpus.
        rows = [np.isin(found, page.words) for page in self.labelled] + 2 * [np.zeros(len(found), bool)]
        X, labels = presence(sparse.csr_array(np.array(rows))), np.append(truth, [True, False])
        weight = np.append(np.ones(len(truth)), 2 * [10 * len(truth)])
        odds = rank_by_odds(X, labels, weight)
        chosen = select_in_rounds(X.tocsc(), labels, odds.order, odds.preferred, MIN_GAIN, _MAX_NEW_WORDS, weight)
        return [Attribute(terms=(words[found[at]],), preferred=1 if odds.preferred[at] else 0) for at in chosen]


def _with_words(base: Candidate, new: list[Attribute]) -> Candidate:
    """Add attributes at the end, making room if need be by dropping those that count least in the rehearsal."""
    model, replay_set = base.model, base.replay_set
    uses = np.bincount(replay_set.rehearsal.occurrences.attributes, minlength=len(model.attributes))
    # The constant protects the words of earlier corrections, which no rehearsal page has.
    influence = abs(Weights.of(model.parts[0]).values).sum(axis=0) * np.sqrt(uses + 10)
    kept = np.sort(np.argsort(-influence, kind="stable")[: MAX_ATTRIBUTES - len(new)])
    numbers = np.full(len(model.attributes), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    attributes = (*(model.attributes[number] for number in kept), *new)
    rehearsal, check = (
        replace(sample, occurrences=sample.occurrences.renumber(numbers, len(attributes)))
        for sample in (replay_set.rehearsal, replay_set.check)
    )
    return Candidate(
        model.changed(attributes=attributes),
        replace(replay_set, rehearsal=rehearsal, check=check),
        tuple(item.terms[0] for item in new),
    )
