"""Training one category: from a tokenized corpus to a calibrated model and its test results."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed

from model.category import WRONG_BLOCK_RATES, Attribute, CategoryModel
from model.scoring import MIN_WORDS, Scorer, pattern_of
from model.support.arrays import FloatArray
from model.support.errors import UserError
from training.dataset.augmentation import Example, with_excerpts
from training.dataset.config import TrainingConfig
from training.dataset.documents import Document, TokenizedCorpus
from training.dataset.sample_weights import sample_weights
from training.dataset.site_splits import site_folds
from training.dataset.split import DataSplit, split_corpus
from training.evaluation.metrics import Outcome, TrainingResult
from training.features.selection import select_features
from training.features.vocabulary import stem_groups
from training.fit.replay_set import build_replay_set
from training.fit.thresholds import calibrate, ordinary, pages_needed
from training.fit.weights import fit_weights

_FOLDS = 4
# A wrong block costs this many misses, which puts the fit's effort where the thresholds will be.
_COST_OF_WRONG_BLOCK = 8
_SCALE_POINTS = 1000
# A model knows a language if this share of its examples are in it.
_LANGUAGE_SHARE = 0.06


def train(corpus: TokenizedCorpus, config: TrainingConfig) -> TrainingResult:
    split, category = split_corpus(corpus, config), config.category
    model = make_model(split)
    outcomes, warnings = judge(model, split, split.test), list(split.warnings)
    cross_validated = not any(outcome.positive for outcome in outcomes)
    if cross_validated:
        outcomes += _cross_validate(split)

    usual = sum(ordinary([page for page in split.calibration if not page.labels[category]], config.limits))
    if usual < (needed := pages_needed(config.strictness)):
        warnings.append(
            f"too few negatives to measure {config.strictness} strictness: {usual} were held out, and it takes "
            f"{needed}. Its threshold is a guess until about {5 * needed:,} pages are labelled as not {category}."
        )
    lengths = [len(page.words) for page in split.train if page.labels[category]]
    if not split.frames and np.median(lengths) < MIN_WORDS:
        warnings.append(
            f"most examples have under {MIN_WORDS} words, and so short a page is never blocked. Give whole pages."
        )
    counts = Counter((page.source, page.labels[category]) for page in split.train)
    training = {
        "seed": config.seed,
        "pages": {"fitting": len(split.train), "calibration": len(split.calibration), "test": len(split.test)},
        "cross_validated": cross_validated,
        "sources": {source: [counts[source, True], counts[source, False]] for source, _ in sorted(counts)},
    }
    memory = build_replay_set(model, split).packed() if model.ranker == "weighted" else None
    return TrainingResult(model.changed(training=training, memory=memory), outcomes, warnings)


def make_model(split: DataSplit) -> CategoryModel:
    model = fit(split)
    harmless = [page for page in split.calibration if not page.labels[model.category]]
    found = scores(model, split.corpus, split.framed(harmless))
    thresholds = calibrate(harmless, found, split.config.limits, are_odds=model.ranker == "weighted")
    return model.changed(thresholds=thresholds)


def fit(split: DataSplit) -> CategoryModel:
    """A model whose thresholds are yet to be set."""
    corpus, config, pages = split.corpus, split.config, split.train
    examples = with_excerpts(split.framed(pages), config.seed)
    positive, weight = np.array([example.positive for example in examples]), sample_weights(examples, config.limited)
    spoken = Counter(page.language for page in pages if page.labels[config.category])
    languages = tuple(code for code, count in spoken.most_common() if count >= _LANGUAGE_SHARE * spoken.total())
    is_weighted = config.ranker == "weighted"
    choice = select_features(
        examples, weight, stem_groups(corpus, pages, languages), in_rounds=is_weighted, seed=config.seed
    )
    if not choice.preferred.any():
        raise UserError(f"no word sets the {config.category} pages apart. Check the labels, and add more pages.")
    occurrences = choice.occurrences([example.words for example in examples])

    values, bias = np.zeros((3, occurrences.width)), 0.0
    if is_weighted:
        importance = weight * np.where(positive, 1, _COST_OF_WRONG_BLOCK) / (1 + _COST_OF_WRONG_BLOCK)
        weights = fit_weights(
            occurrences, positive, importance, choice.preferred, np.clip(abs(choice.log_odds), 0.3, 3)
        )
        values, bias = weights.values.round(3) + 0.0, round(weights.bias, 3)
    uses = np.bincount(np.concatenate([page.words for page in pages]), minlength=len(corpus.numbers))
    attributes = tuple(
        Attribute(terms=tuple(terms), preferred=1 if preferred else 0, phrase=phrase, passage=passage, page=page)
        for terms, preferred, (phrase, passage, page) in zip(
            choice.terms(list(corpus.numbers), uses), choice.preferred, values.T.tolist(), strict=True
        )
    )
    scale: list[int] = []
    if not is_weighted:
        rows = np.split(occurrences.attributes, occurrences.starts[1:-1])
        scale = sorted(pattern_of(attributes, set(row.tolist())) for row in rows)[:: 1 + len(rows) // _SCALE_POINTS]
    return CategoryModel(
        category=config.category,
        ranker=config.ranker,
        thresholds=dict.fromkeys(WRONG_BLOCK_RATES, 1.0),
        languages=languages,
        bias=bias,
        attributes=attributes,
        scale=tuple(f"{pattern:x}" for pattern in scale),
    )


def judge(model: CategoryModel, split: DataSplit, pages: Sequence[Document]) -> list[Outcome]:
    found = scores(model, split.corpus, split.framed(pages)).tolist()
    return [
        Outcome.of(model, score, page.labels[model.category], page.source, page.name)
        for page, score in zip(pages, found, strict=True)
    ]


def scores(model: CategoryModel, corpus: TokenizedCorpus, examples: Sequence[Example]) -> FloatArray:
    """Each example's score, from the same code that the proxy uses."""
    scorer, words = Scorer([model]), np.array(list(corpus.numbers), dtype=object)
    tallies = (scorer.tally(" ".join(words[example.words])) for example in examples)
    return np.array([scorer.blocking_score(tally) for tally in tallies])


def _cross_validate(split: DataSplit) -> list[Outcome]:
    """The outcome of each positive page under a model that never saw its site."""
    category = split.config.category
    positives = [page for page in split.train if page.labels[category]]
    folds = site_folds(positives, category, _FOLDS, split.config.seed)
    numbers = sorted(set(folds)) if len(set(folds)) > 1 else []
    parts = ([page for page, other in zip(positives, folds, strict=True) if other == fold] for fold in numbers)
    # Threads share the corpus. On a cluster, joblib ignores the preference.
    results = Parallel(-1, prefer="threads")(delayed(_judge_held_out)(split, part) for part in parts)
    return [outcome for outcomes in results for outcome in outcomes]


def _judge_held_out(split: DataSplit, held_out: list[Document]) -> list[Outcome]:
    sites = {page.site for page in held_out}
    try:
        model = make_model(split.without(lambda page: page.site in sites))
    except UserError:  # Without these sites there is nothing to learn from, so their pages count as missed.
        return [Outcome(0.0, (), True, page.source, page.name) for page in held_out]
    return judge(model, split, held_out)
