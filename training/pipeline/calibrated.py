"""From a split corpus to a model with its thresholds, a part at a time."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np
from scipy.special import expit

from model.category import WRONG_BLOCK_RATES, CategoryModel
from model.scoring import MIN_WORDS, Scorer, pattern_of
from model.support.arrays import FloatArray
from model.support.errors import UserError
from model.text.json_keys import JSON_KEYS
from training.dataset.augmentation import Example
from training.dataset.documents import TokenizedCorpus, is_from
from training.dataset.languages import PartData, by_language
from training.dataset.split import MIN_EXAMPLES, DataSplit
from training.features.occurrences import occurrences_of
from training.fit.parts import fit_part, part_log_odds
from training.fit.thresholds import calibrate

_SCALE_POINTS = 1000


def make_model(split: DataSplit, languages: Collection[str] | None = None) -> CategoryModel:
    """Fit and calibrate. With `languages`, the parts for all others are left out, but for the main one."""
    main, *others = by_language(split)
    wanted = [data for data in others if languages is None or data.languages[0] in languages]
    return _joined(lambda data: _calibrated(data, split, is_main=data is main), [main, *wanted])


def fit(split: DataSplit) -> CategoryModel:
    """A model whose thresholds are yet to be set."""
    model = _joined(_fit, by_language(split))
    return model.with_parts([part.model_copy(update={"thresholds": None}) for part in model.parts])


def scores(model: CategoryModel, corpus: TokenizedCorpus, examples: Sequence[Example]) -> FloatArray:
    """Each example's score, from the same code that the proxy uses."""
    scorers = {reads_keys: Scorer([model], reads_keys=reads_keys) for reads_keys in (False, True)}
    words, found = np.array(list(corpus.numbers), dtype=object), []
    for example in examples:
        scorer = scorers[example.page.language == JSON_KEYS]
        found.append(scorer.blocking_score(scorer.tally(" ".join(words[example.words]))))
    return np.array(found)


def page_scores(
    model: CategoryModel, corpus: TokenizedCorpus, examples: Sequence[Example]
) -> list[tuple[Example, float]]:
    """One score a page. A JSON response is two examples, its prose and its keys, and gets the higher score."""
    best: dict[object, tuple[Example, float]] = {}
    for example, score in zip(examples, scores(model, corpus, examples).tolist(), strict=True):
        key = (example.page.name, example.page.fingerprint) if example.page.is_json else id(example.page)
        if key not in best or score > best[key][1]:
            best[key] = example, score
    return list(best.values())


def _joined(make: Callable[[PartData], CategoryModel], each: Sequence[PartData]) -> CategoryModel:
    """One model, from the models of one part that `make` gives. The main part is first."""
    model = make(each[0])
    parts = list(model.parts)
    for data in each[1:]:
        with suppress(UserError):  # No word sets its pages apart, which is no reason to lose the other languages.
            other = make(data)
            parts.append(other.parts[0].model_copy(update={"thresholds": other.thresholds}))
    return model.with_parts(parts)


def _calibrated(data: PartData, whole: DataSplit, *, is_main: bool) -> CategoryModel:
    """A model of one part. It is also tried on the other parts' pages, which it must leave to them."""
    model, own = _fit(data), set(map(id, data.split.calibration))
    harmless = [
        page
        for page in whole.calibration
        if not page.labels[model.category] and (page.language == JSON_KEYS) == model.parts[0].reads_keys
    ]
    examples, is_own = whole.framed(harmless), np.array([id(page) in own for page in harmless], bool)
    if model.ranker == "weighted" and examples:  # The same scores, sooner.
        words = [example.words for example in examples]
        is_long_enough = [len(page) >= MIN_WORDS for page in words]
        found = expit(part_log_odds(model.parts[0], whole.corpus.numbers, words)) * is_long_enough
    else:
        found = scores(model, whole.corpus, examples)
    real = sum(page.labels[model.category] and not is_from(page, whole.config.fit_only) for page in data.split.train)
    thresholds = calibrate(
        list(compress(harmless, is_own)),
        found[is_own],
        whole.config.limits,
        are_odds=model.ranker == "weighted",
        foreign=found[~is_own],
        is_main=is_main,
        has_real_positives=real >= MIN_EXAMPLES,
    )
    return model.changed(thresholds=thresholds)


def _fit(data: PartData) -> CategoryModel:
    config, (part, examples) = data.split.config, fit_part(data)
    scale: list[int] = []
    if config.ranker == "lexicographic":
        found = occurrences_of(part.attributes, data.split.corpus.numbers, [example.words for example in examples])
        rows = np.split(found.attributes, found.starts[1:-1])
        patterns = sorted(pattern_of(part.attributes, set(row.tolist())) for row in rows)
        scale = patterns[:: 1 + len(rows) // _SCALE_POINTS]
    return CategoryModel(
        category=config.category,
        ranker=config.ranker,
        thresholds=dict.fromkeys(WRONG_BLOCK_RATES, 1.0),
        scale=tuple(f"{pattern:x}" for pattern in scale),
        **{name: value for name, value in part if name != "thresholds"},
    )
