"""One category's training, from a divided library of pages to a calibrated model and its test results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from model.category import WRONG_BLOCK_RATES, Attribute, CategoryModel
from model.scoring import FEWEST_WORDS, Scorer, pattern_of
from model.support.arrays import Floats
from model.support.errors import UserError
from training.dataset.augmentation import Example, with_excerpts
from training.dataset.config import Recipe
from training.dataset.documents import Library, Page
from training.dataset.sample_weights import balance
from training.dataset.site_splits import site_folds
from training.dataset.split import Study, make_study
from training.evaluation.metrics import Outcome
from training.features.selection import choose
from training.features.vocabulary import stem_groups
from training.fit.replay_set import remember
from training.fit.thresholds import calibrate, ordinary, pages_needed
from training.fit.weights import fit_weights

_FOLDS = 4
# A wrong block costs this many misses, which puts the fit's effort where the thresholds will be.
_COST_OF_WRONG_BLOCK = 8
_SCALE_POINTS = 1000
# A model knows a language if this share of its examples are in it.
_LANGUAGE_SHARE = 0.06


@dataclass(frozen=True)
class Result:
    model: CategoryModel
    outcomes: list[Outcome]
    """Of pages that neither the weights nor the thresholds saw."""
    warnings: list[str]


def train(library: Library, recipe: Recipe) -> Result:
    study, category = make_study(library, recipe), recipe.category
    model = make_model(study)
    outcomes, warnings = judge(model, study, study.test), list(study.warnings)
    cross_validated = not any(outcome.positive for outcome in outcomes)
    if cross_validated:
        outcomes += _cross_validate(study)

    usual = sum(ordinary([page for page in study.calibration if not page.labels[category]], recipe.limits))
    if usual < (needed := pages_needed(recipe.strictness)):
        warnings.append(
            f"too few negatives to measure {recipe.strictness} strictness: {usual} were held out, and it takes "
            f"{needed}. Its threshold is a guess until about {5 * needed:,} pages are labelled as not {category}."
        )
    lengths = [len(page.words) for page in study.fitting if page.labels[category]]
    if not study.frames and np.median(lengths) < FEWEST_WORDS:
        warnings.append(
            f"most examples have under {FEWEST_WORDS} words, and so short a page is never blocked. Give whole pages."
        )
    counts = Counter((page.source, page.labels[category]) for page in study.fitting)
    training = {
        "seed": recipe.seed,
        "pages": {"fitting": len(study.fitting), "calibration": len(study.calibration), "test": len(study.test)},
        "cross_validated": cross_validated,
        "sources": {source: [counts[source, True], counts[source, False]] for source, _ in sorted(counts)},
    }
    memory = remember(model, study).packed() if model.ranker == "weighted" else None
    return Result(model.changed(training=training, memory=memory), outcomes, warnings)


def make_model(study: Study) -> CategoryModel:
    model = fit(study)
    harmless = [page for page in study.calibration if not page.labels[model.category]]
    found = scores(model, study.library, study.framed(harmless))
    thresholds = calibrate(harmless, found, study.recipe.limits, are_odds=model.ranker == "weighted")
    return model.changed(thresholds=thresholds)


def fit(study: Study) -> CategoryModel:
    """A model whose thresholds are yet to be set."""
    library, recipe, pages = study.library, study.recipe, study.fitting
    examples = with_excerpts(study.framed(pages), recipe.seed)
    positive, weight = np.array([example.positive for example in examples]), balance(examples, recipe.limited)
    spoken = Counter(page.language for page in pages if page.labels[recipe.category])
    languages = tuple(code for code, count in spoken.most_common() if count >= _LANGUAGE_SHARE * spoken.total())
    is_weighted = recipe.ranker == "weighted"
    choice = choose(examples, weight, stem_groups(library, pages, languages), in_rounds=is_weighted, seed=recipe.seed)
    if not choice.preferred.any():
        raise UserError(f"no word sets the {recipe.category} pages apart. Check the labels, and add more pages.")
    hits = choice.hits([example.words for example in examples])

    values, bias = np.zeros((3, hits.width)), 0.0
    if is_weighted:
        importance = weight * np.where(positive, 1, _COST_OF_WRONG_BLOCK) / (1 + _COST_OF_WRONG_BLOCK)
        weights = fit_weights(hits, positive, importance, choice.preferred, np.clip(abs(choice.log_odds), 0.3, 3))
        values, bias = weights.values.round(3) + 0.0, round(weights.bias, 3)
    uses = np.bincount(np.concatenate([page.words for page in pages]), minlength=len(library.numbers))
    attributes = tuple(
        Attribute(terms=tuple(terms), preferred=1 if preferred else 0, phrase=phrase, passage=passage, page=page)
        for terms, preferred, (phrase, passage, page) in zip(
            choice.terms(list(library.numbers), uses), choice.preferred, values.T.tolist(), strict=True
        )
    )
    scale: list[int] = []
    if not is_weighted:
        rows = np.split(hits.attributes, hits.starts[1:-1])
        scale = sorted(pattern_of(attributes, set(row.tolist())) for row in rows)[:: 1 + len(rows) // _SCALE_POINTS]
    return CategoryModel(
        category=recipe.category,
        ranker=recipe.ranker,
        thresholds=dict.fromkeys(WRONG_BLOCK_RATES, 1.0),
        languages=languages,
        bias=bias,
        attributes=attributes,
        scale=tuple(f"{pattern:x}" for pattern in scale),
    )


def judge(model: CategoryModel, study: Study, pages: Sequence[Page]) -> list[Outcome]:
    found = scores(model, study.library, study.framed(pages)).tolist()
    return [
        Outcome.of(model, score, page.labels[model.category], page.source, page.name)
        for page, score in zip(pages, found, strict=True)
    ]


def scores(model: CategoryModel, library: Library, examples: Sequence[Example]) -> Floats:
    """By the proxy's own scorer."""
    scorer, words = Scorer([model]), np.array(list(library.numbers), dtype=object)
    tallies = (scorer.tally(" ".join(words[example.words])) for example in examples)
    return np.array([scorer.blocking_score(tally) for tally in tallies])


def _cross_validate(study: Study) -> list[Outcome]:
    """The outcome of each positive page under a model that never saw its site."""
    category = study.recipe.category
    positives = [page for page in study.fitting if page.labels[category]]
    folds = site_folds(positives, category, _FOLDS, study.recipe.seed)
    numbers = sorted(set(folds)) if len(set(folds)) > 1 else []
    parts = ([page for page, other in zip(positives, folds, strict=True) if other == fold] for fold in numbers)
    # Threads share the library. On a cluster, joblib ignores the preference.
    results = Parallel(-1, prefer="threads")(delayed(_judge_held_out)(study, part) for part in parts)
    return [outcome for outcomes in results for outcome in outcomes]


def _judge_held_out(study: Study, held_out: list[Page]) -> list[Outcome]:
    sites = {page.site for page in held_out}
    try:
        model = make_model(study.without(lambda page: page.site in sites))
    except UserError:  # Without these sites there is nothing to learn from, so their pages count as missed.
        return [Outcome(0.0, (), True, page.source, page.name) for page in held_out]
    return judge(model, study, held_out)
