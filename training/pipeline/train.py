"""Training one category: from a tokenized corpus to a finished model, its test results and its warnings."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from joblib import Parallel, delayed

from model.category import CategoryModel
from model.scoring import MIN_WORDS
from model.support.errors import UserError
from model.text.json_keys import JSON_KEYS
from training.corpora.seed_terms import MAIN_LANGUAGE
from training.dataset.config import TrainingConfig
from training.dataset.documents import Document, TokenizedCorpus, is_from
from training.dataset.fingerprints import with_fingerprints
from training.dataset.languages import by_language
from training.dataset.site_splits import site_folds
from training.dataset.split import DataSplit, split_corpus
from training.evaluation.metrics import Outcome, TrainingResult
from training.features.vocabulary import is_allowed_seed
from training.fit import purposes
from training.fit.replay_set import build_replay_set
from training.fit.thresholds import ordinary, pages_needed
from training.pipeline.calibrated import make_model, page_scores

_FOLDS = 3
_LOW_RECALL = 0.6


def train(corpus: TokenizedCorpus, config: TrainingConfig, jobs: int = -1) -> TrainingResult:
    """`jobs`: how many folds of a cross-validation may run at once."""
    split, category = split_corpus(corpus, config), config.category
    model = make_model(split)
    outcomes = judge(model, split, split.test)
    cross_validated = not any(outcome.positive for outcome in outcomes)
    if cross_validated:
        outcomes += _cross_validate(split, jobs)
    warnings = [*split.warnings, *_unused_options(model, config), *_idle_sources(split)]
    warnings += _weaknesses(model, split, outcomes)

    counts = Counter((page.source, page.labels[category]) for page in split.train)
    training = {
        "seed": config.seed,
        "pages": {"fitting": len(split.train), "calibration": len(split.calibration), "test": len(split.test)},
        "cross_validated": cross_validated,
        "sources": {source: [counts[source, True], counts[source, False]] for source, _ in sorted(counts)},
        "seed_terms": sum(map(len, config.seed_terms.values())),
        "limits": [[sorted(limit.sources), limit.rate] for limit in config.limits],
        "weights": dict(config.weights),
    }
    model = with_memory(model, split) if model.ranker == "weighted" else model
    model = model.changed(training=with_fingerprints(training, split.train + split.calibration))
    return TrainingResult(model, outcomes, warnings)


def judge(model: CategoryModel, split: DataSplit, pages: Sequence[Document]) -> list[Outcome]:
    found = page_scores(model, split.corpus, split.framed(pages))
    return [Outcome.of(model, score, one.positive, one.page.source, one.page.name) for one, score in found]


def with_memory(model: CategoryModel, split: DataSplit) -> CategoryModel:
    """With the replay set of each part."""
    splits, parts = {data.languages: data.split for data in by_language(split)}, []
    for number, part in enumerate(model.parts):
        threshold = model.thresholds_of(part)["standard"]
        replay_set = build_replay_set(part, threshold, splits[part.languages], is_main=not number)
        parts.append(part.model_copy(update={"memory": replay_set.packed()}))
    return model.with_parts(parts)


def _unused_options(model: CategoryModel, config: TrainingConfig) -> Iterator[str]:
    fitted = {purpose.kind for part in model.parts for purpose in part.purposes}
    for kind, option, sources in (
        ("lesson", "--lessons", config.lessons),
        ("headlines", "--headlines", config.headlines),
    ):
        if sources and kind not in fitted:
            yield (
                f"{option}: these pages count as harmless, but lower no score. That takes the weighted ranker, and "
                f"{purposes.MIN_PAGES} of them in one language, with words of their own."
            )
    if lost := sorted(set(config.seed_terms) - {MAIN_LANGUAGE, JSON_KEYS, *model.languages}):
        yield f"--seeds: the model does not read {', '.join(lost)}, as no term of theirs could be used. Add others."
    terms = (term for seeds in config.seed_terms.values() for forms in seeds for term in forms)
    if refused := sorted({term for term in terms if not is_allowed_seed(term)}):
        listed = ", ".join(refused[:10])
        yield f"--seeds: no model may count a religion, an ethnicity, a sex or an orientation. Left out: {listed}."


def _idle_sources(split: DataSplit) -> Iterator[str]:
    config = split.config
    harmless = [page for page in split.train + split.calibration if not page.labels[config.category]]
    for limit in config.limits:
        if not any(is_from(page, limit.sources) for page in harmless):
            yield f"--limit: {', '.join(sorted(limit.sources))} has no harmless page to train on, so it limits nothing."
    if config.fit_only and not any(is_from(page, config.fit_only) for page in split.train):
        yield "--fit-only: these pages have no labels, and are not used. Label them, or name them in --lessons too."
    sides = {(page.labels[config.category], config.weight_of(page)) for page in split.train}
    if config.weights and len(sides) == len(dict(sides)):
        yield "--weight: it has no effect, since a source is weighed only against the others of its class."


def _weaknesses(model: CategoryModel, split: DataSplit, outcomes: list[Outcome]) -> Iterator[str]:
    config, category = split.config, model.category
    usual = sum(ordinary([page for page in split.calibration if not page.labels[category]], config.limits))
    if usual < (needed := pages_needed(config.strictness)):
        yield (
            f"too few negatives to measure {config.strictness} strictness: {usual} were held out, and it takes "
            f"{needed}. Its threshold is a guess until about {5 * needed:,} pages are labelled as not {category}."
        )
    caught = [config.strictness in outcome.blocked_at for outcome in outcomes if outcome.positive]
    if not caught:
        yield f"recall is not measured. That takes real pages of {category} from two sites or more."
    elif np.mean(caught) < _LOW_RECALL:
        yield (
            f"recall is low: it catches {sum(caught)} of {len(caught)} pages from other sites. Look for pages of "
            f"{category} that are labelled otherwise, add examples from more sites, or give --seeds."
        )
    positives = [page for page in split.train if page.labels[category]]
    spoken = Counter(page.language for page in positives if page.language not in (*model.languages, "und", JSON_KEYS))
    if unlearnt := [f"{count} in {code}" for code, count in spoken.most_common(5) if count >= 10]:
        yield f"some examples were left out, as too few to learn their language from: {', '.join(unlearnt)}."
    if positives and not split.frames and np.median([len(page.words) for page in positives]) < MIN_WORDS:
        yield f"most examples have under {MIN_WORDS} words, and so short a page is never blocked. Give whole pages."


def _cross_validate(split: DataSplit, jobs: int) -> list[Outcome]:
    """The outcome of each real positive page under a model that never saw its site."""
    config = split.config
    positives = [page for page in split.train if page.labels[config.category] and not is_from(page, config.fit_only)]
    folds = site_folds(positives, config.category, _FOLDS, config.seed)
    numbers = sorted(set(folds)) if len(set(folds)) > 1 or config.seed_terms else []
    parts = ([page for page, other in zip(positives, folds, strict=True) if other == fold] for fold in numbers)
    # Threads share the corpus. On a cluster, joblib ignores the preference.
    results = Parallel(jobs, prefer="threads")(delayed(_judge_held_out)(split, part) for part in parts)
    return [outcome for outcomes in results for outcome in outcomes]


def _judge_held_out(split: DataSplit, held_out: list[Document]) -> list[Outcome]:
    sites = {page.site for page in held_out}
    try:
        model = make_model(split.without(lambda page: page.site in sites), {page.language for page in held_out})
    except UserError:  # Without these sites there is nothing to learn from, so their pages count as missed.
        return [Outcome(0.0, (), True, page.source, page.name) for page in held_out]
    return judge(model, split, held_out)
