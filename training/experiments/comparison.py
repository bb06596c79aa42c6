"""FlexRank beside AM-CHIP-CLAS and the usual baselines, on one corpus and the same site-grouped folds."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, Normalizer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from model.category import Ranker
from model.corpus import Record
from model.estimators import AmChipClas, ChipClas, LexRank
from model.support.arrays import BoolArray, FloatArray
from model.support.errors import UserError
from model.support.progress import Progress
from training.dataset.augmentation import Example, frames_of
from training.dataset.config import TrainingConfig
from training.dataset.documents import TokenizedCorpus, tokenize_corpus
from training.dataset.site_splits import site_folds
from training.dataset.split import DataSplit, labelled
from training.features.bag_of_words import flexrank_columns, word_counts
from training.pipeline import train
from training.pipeline.dask_cluster import on_cluster
from training.reports.html import Section

_MIN_PAGES_PER_WORD = 3
# CLAS is near chance on raw words: their graph is nearly complete. It gets few, dense dimensions instead.
_CLAS_ATTRIBUTES, _CLAS_DIMENSIONS, _CLAS_PAGES = 256, 30, 800


@dataclass(frozen=True)
class Fitted:
    score: Callable[[list[Example]], FloatArray]
    attributes: int
    discarded: float = 0.0


@dataclass(frozen=True)
class Run:
    """One method on one fold."""

    positive: BoolArray
    scores: FloatArray
    attributes: int
    discarded: float
    training_seconds: float
    seconds_a_page: float


def _flexrank(split: DataSplit, ranker: Ranker) -> Fitted:
    model = train.fit(replace(split, config=replace(split.config, ranker=ranker)))
    return Fitted(partial(train.scores, model, split.corpus), len(model.attributes))


def _bags(split: DataSplit) -> tuple[Any, BoolArray, Callable[[list[Example]], Any]]:
    """The training pages' counts and classes, and a function that counts the same words in other pages."""
    examples, width = split.framed(split.train), len(split.corpus.numbers)
    counts = word_counts(examples, width)
    columns = np.flatnonzero(counts.getnnz(axis=0) >= _MIN_PAGES_PER_WORD)
    positive = np.array([example.positive for example in examples])
    return counts[:, columns], positive, lambda others: word_counts(others, width)[:, columns]


def _on_all_words(split: DataSplit, make: Callable[[], list[Any]]) -> Fitted:
    counts, positive, count = _bags(split)
    pipeline = make_pipeline(*make()).fit(counts, positive)

    def score(examples: list[Example]) -> FloatArray:
        if isinstance(pipeline[-1], MultinomialNB):  # Its probabilities round to 0 and 1, which would tie.
            return np.ravel(np.diff(pipeline[-1].predict_joint_log_proba(pipeline[:-1].transform(count(examples)))))
        if hasattr(pipeline, "decision_function"):
            return np.asarray(pipeline.decision_function(count(examples)))
        return np.asarray(pipeline.predict_proba(count(examples))[:, 1])

    used = getattr(pipeline[-1], "feature_importances_", np.ones(counts.shape[1]))
    return Fitted(score, int(np.count_nonzero(used)))


def _clas(split: DataSplit, kind: type[ChipClas]) -> Fitted:
    counts, positive, count = _bags(split)
    columns = flexrank_columns(counts, positive, _CLAS_ATTRIBUTES)
    if len(columns) < 2:
        raise UserError(f"no word sets the {split.config.category} pages apart. Check the labels, and add more pages.")
    reduce = TruncatedSVD(min(_CLAS_DIMENSIONS, len(columns) - 1), random_state=split.config.seed)
    embed = make_pipeline(TfidfTransformer(sublinear_tf=True), reduce, Normalizer()).fit(counts[:, columns])
    shuffled = np.random.default_rng(split.config.seed).permutation(len(positive))
    each = min(_CLAS_PAGES // 2, positive.sum(), (~positive).sum())
    rows = np.concatenate([shuffled[positive[shuffled] == side][:each] for side in (False, True)])
    model = kind().fit(embed.transform(counts[rows][:, columns]), positive[rows])
    return Fitted(
        lambda examples: model.decision_function(embed.transform(count(examples)[:, columns])),
        len(columns),
        model.discarded_fraction_,
    )


def _tf_idf() -> TfidfTransformer:
    return TfidfTransformer(sublinear_tf=True)


METHODS: dict[str, Callable[[DataSplit], Fitted]] = {
    "FlexRank, weighted": partial(_flexrank, ranker="weighted"),
    "FlexRank, lexicographic": partial(_flexrank, ranker="lexicographic"),
    "LexRank": partial(_on_all_words, make=lambda: [LexRank()]),
    "CHIP-CLAS": partial(_clas, kind=ChipClas),
    "AM-CHIP-CLAS": partial(_clas, kind=AmChipClas),
    "Linear SVM": partial(_on_all_words, make=lambda: [_tf_idf(), LinearSVC(class_weight="balanced", random_state=0)]),
    "Naive Bayes": partial(_on_all_words, make=lambda: [Binarizer(), MultinomialNB()]),
    "Decision tree": partial(
        _on_all_words, make=lambda: [Binarizer(), DecisionTreeClassifier(min_samples_leaf=10, random_state=0)]
    ),
    "k-NN": partial(
        _on_all_words, make=lambda: [_tf_idf(), KNeighborsClassifier(9, weights="distance", metric="cosine")]
    ),
}


def compare_on_records(
    records: Iterable[Record], category: str, folds: int, seed: int, *, scheduler: str | None, progress: Progress
) -> list[Section]:
    with on_cluster(scheduler):
        corpus = tokenize_corpus(records)
        with progress("Folds done") as step:
            return compare(corpus, category, folds, seed, step)


def compare(
    corpus: TokenizedCorpus, category: str, folds: int, seed: int, progress: Callable[[], None]
) -> list[Section]:
    pages = labelled(corpus, category)
    fold_of, splits = site_folds(pages, category, folds, seed), []
    for fold in range(folds):
        train_pages, test = (
            [p for p, f in zip(pages, fold_of, strict=True) if (f == fold) == side] for side in (False, True)
        )
        if len({page.labels[category] for page in test}) < 2 or len(train_pages) < 10:
            raise UserError(
                f"too few sites for {folds} folds that each have both classes. Add sites, or lower --folds."
            )
        splits.append(
            DataSplit(
                corpus,
                TrainingConfig(category, seed=seed),
                train_pages,
                [],
                test,
                frames_of(train_pages, category, frozenset()),
            )
        )
    runs = []
    for run in Parallel(-1, return_as="generator")(delayed(_run_fold)(split) for split in splits):
        runs.append(run)
        progress()
    by_method = {name: [run[name] for run in runs] for name in METHODS}
    yes = sum(page.labels[category] for page in pages)
    text = (
        f"{yes:,} pages of the category and {len(pages) - yes:,} others, in {folds} folds that keep each site whole; "
        "means over the folds. Times are CPU time from a page's words onwards. CLAS sees up to "
        f"{_CLAS_PAGES} pages, as {_CLAS_DIMENSIONS} dimensions made from {_CLAS_ATTRIBUTES} FlexRank attributes."
    )
    return [
        Section(f"Methods compared on {category}", text, _table(by_method)),
        Section("ROC curves", figure=_plot(by_method)),
    ]


def _run_fold(split: DataSplit) -> dict[str, Run]:
    examples, runs = split.framed(split.test), {}
    positive = np.array([example.positive for example in examples])
    for name, method in METHODS.items():
        start = time.process_time()
        fitted = method(split)
        middle = time.process_time()
        scores = fitted.score(examples)
        each = (time.process_time() - middle) / len(examples)
        runs[name] = Run(positive, scores, fitted.attributes, fitted.discarded, middle - start, each)
    return runs


def _recall_at(run: Run, wrong_blocks: FloatArray) -> FloatArray:
    """The best recall of any threshold that blocks no more than each share of the negatives."""
    wrong, caught, _ = roc_curve(run.positive, run.scores, drop_intermediate=False)
    return np.asarray(caught[np.searchsorted(wrong, wrong_blocks, side="right") - 1])


def _table(by_method: dict[str, list[Run]]) -> list[list[str]]:
    rows = [["Method", "AUC", "Recall at 1% wrong", "Attributes", "Discarded", "Training s", "ms a page"]]
    for name, runs in by_method.items():
        aucs = [roc_auc_score(run.positive, run.scores) for run in runs]
        recall = np.mean([_recall_at(run, np.array([0.01])) for run in runs])
        attributes, discarded, training, each = np.mean(
            [[run.attributes, run.discarded, run.training_seconds, run.seconds_a_page] for run in runs], axis=0
        )
        figures = [
            f"{np.mean(aucs):.3f} ± {np.std(aucs):.3f}",
            f"{recall:.1%}",
            f"{attributes:,.0f}",
            f"{discarded:.0%}",
        ]
        rows.append([name, *figures, f"{training:.1f}", f"{1000 * each:.2f}"])
    return rows


def _plot(by_method: dict[str, list[Run]]) -> Figure:
    figure, grid = Figure(figsize=(8, 4.5), layout="constrained"), np.geomspace(0.001, 1, 200)
    axes = figure.subplots()
    for name, runs in by_method.items():
        axes.plot(100 * grid, 100 * np.mean([_recall_at(run, grid) for run in runs], axis=0), label=name)
    axes.set(xscale="log", xlim=(0.1, 100), ylim=(0, 101), xlabel="Harmless pages blocked, %", ylabel="Caught, %")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    return figure
