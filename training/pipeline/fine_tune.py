"""Fine-tuning a model on a few labelled pages. Each part is corrected for the pages that are its concern."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model.category import CategoryModel, Strictness
from model.revision import LabelStrictness, Rates, Revision
from model.scoring import MIN_WORDS, log_odds
from model.support.arrays import FloatArray
from model.support.errors import UserError
from model.text.json_keys import JSON_KEYS
from training.dataset.documents import Document, TokenizedCorpus
from training.dataset.fingerprints import with_fingerprints
from training.fit.part_tuning import Candidate, PartTuner
from training.fit.parts import part_log_odds
from training.fit.replay_set import ReplaySet


@dataclass(frozen=True)
class FineTuned:
    tuned: CategoryModel
    """A part whose attributes changed has no `memory` yet, since packing one is slow."""
    replay_sets: list[ReplaySet]
    revision: Revision
    changed: list[tuple[Document, bool]]
    """The labelled pages whose verdict changes, and whether each is now blocked."""

    @property
    def model(self) -> CategoryModel:
        """With its revision and its replay sets, ready to be saved."""
        parts = (
            part if part.memory else part.model_copy(update={"memory": replay_set.packed()})
            for part, replay_set in zip(self.tuned.parts, self.replay_sets, strict=True)
        )
        training = self.tuned.training | {"revision": self.revision.model_dump()}
        return self.tuned.with_parts(list(parts)).changed(training=training)


def fine_tune(
    model: CategoryModel,
    replay_sets: Sequence[ReplaySet],
    corpus: TokenizedCorpus,
    strictness: Strictness,
    label_strictness: LabelStrictness | None = None,
) -> FineTuned:
    """The error rates are at `strictness`. So are the labels, unless `label_strictness` is given."""
    label_strictness = label_strictness or {False: strictness, True: strictness}
    category, reads_keys = model.category, any(part.reads_keys for part in model.parts)
    pages = [p for p in corpus.pages if len(p.words) >= MIN_WORDS and (reads_keys or p.language != JSON_KEYS)]
    labelled = [page for page in pages if category in page.labels]
    if not labelled:
        raise UserError(f"no page of {MIN_WORDS} words or more is labelled {category!r}. Label some first.")
    truth, before = (
        np.array([page.labels[category] for page in labelled]),
        _margins(model, corpus, labelled, label_strictness),
    )
    # Any part can block a harmless page, so every part sees it. One part is enough to catch a page of the category.
    homes = [_home(model, page) for page in labelled]
    catchers = np.where(before.max(axis=0) > 0, before.argmax(axis=0), homes)

    bases = [Candidate(model.with_parts([part]), one) for part, one in zip(model.parts, replay_sets, strict=True)]
    results = []
    for number, base in enumerate(bases):
        concerns = np.where(truth, catchers == number, np.isfinite(before[number]))
        own = [page for page, is_own in zip(labelled, concerns, strict=True) if is_own]
        others = [page for page in pages if category not in page.labels and _home(model, page) == number]
        results.append(PartTuner(corpus, strictness, label_strictness, own).best(base, others))
    parts = [
        new.model.parts[0].model_copy(
            update={"thresholds": old.thresholds, "memory": None if new.new_words else old.memory}
        )
        for old, new in zip(model.parts, results, strict=True)
    ]
    tuned = model.with_parts(parts).changed(training=with_fingerprints(model.training, labelled))

    was_blocked, is_blocked = (
        before.max(axis=0) > 0,
        _margins(tuned, corpus, labelled, label_strictness).max(axis=0) > 0,
    )
    earlier = Revision.model_validate(model.training["revision"]) if "revision" in model.training else None
    revision = Revision(
        base=model.version,
        strictness=strictness,
        labels=len(labelled),
        agreed_before=int((was_blocked == truth).sum()),
        agreed_after=int((is_blocked == truth).sum()),
        before=_rates(bases, strictness),
        first=(earlier.first or earlier.before) if earlier and earlier.strictness == strictness else None,
        after=_rates(results, strictness),
        new_words=tuple(word for one in results for word in one.new_words),
        unlabelled=sum(one.unlabelled for one in results),
        parts=tuple(
            (_rates([old], strictness), _rates([new], strictness)) for old, new in zip(bases, results, strict=True)
        ),
    )
    changes = zip(labelled, was_blocked.tolist(), is_blocked.tolist(), strict=True)
    changed = [(page, now) for page, was, now in changes if was != now]
    return FineTuned(tuned, [one.replay_set for one in results], revision, changed)


def _home(model: CategoryModel, page: Document) -> int:
    """The number of the part for the page's language, or else of the main one."""
    return next((number for number, part in enumerate(model.parts) if page.language in part.languages), 0)


def _margins(
    model: CategoryModel, corpus: TokenizedCorpus, pages: list[Document], label_strictness: LabelStrictness
) -> FloatArray:
    """Parts by pages: how far above the threshold each is. Minus infinity where the part does not read such pages."""
    words, is_keys = [page.words for page in pages], np.array([page.language == JSON_KEYS for page in pages])
    found = [np.where(is_keys == p.reads_keys, part_log_odds(p, corpus.numbers, words), -np.inf) for p in model.parts]
    each = [label_strictness[page.labels[model.category]] for page in pages]
    thresholds = [[log_odds(model.thresholds_of(part)[strictness]) for strictness in each] for part in model.parts]
    return np.asarray(np.array(found) - thresholds)


def _rates(candidates: Sequence[Candidate], strictness: Strictness) -> Rates:
    """Over the check pages of all the parts."""
    each = [dict(one.rates(one.replay_set.check, strictness)) for one in candidates]
    return Rates(**{name: sum(rates[name] for rates in each) for name in Rates.model_fields})
