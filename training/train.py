"""Corpora to a model: split by site, set articles in frames, select with FlexRank, fit, calibrate."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from model.category import WRONG_BLOCK_RATES, Attribute, CategoryModel, Ranker, Strictness
from model.corpus import Record
from model.errors import UserError
from model.estimators.selection import Bools, Ints, presence, rank_by_odds, select_by_gain
from model.scoring import Scorer, pattern_of
from model.text.reader import read_markup
from model.text.words import split_words

BUDGET = 512
MIN_GAIN = 0.002


@dataclass
class Page:
    words: list[str]
    positive: bool
    site: str
    is_html: bool


def train(records: Iterable[Record], category: str, ranker: Ranker) -> CategoryModel:
    pages, frames, lower_case = _read(records, category)
    chooser = random.Random(0)
    for page in pages:
        if frames and not page.is_html:
            page.words += chooser.choice(frames)
    held_out = [zlib.crc32(page.site.encode()) % 4 == 0 for page in pages]
    fitting = [page for page, held in zip(pages, held_out, strict=True) if not held]
    ordinary = [page for page, held in zip(pages, held_out, strict=True) if held and not page.positive]
    positive = np.array([page.positive for page in fitting])
    if min(positive.sum(), (~positive).sum(), len(ordinary)) < 10:
        raise UserError(f"too few pages labelled {category!r}. Give at least 20 that are and 200 that are not.")

    sites = defaultdict(set)
    for page in fitting:
        for word in lower_case.intersection(page.words):
            sites[word].add(page.site)
    vectoriser = DictVectorizer()
    counts = sparse.csr_array(
        vectoriser.fit_transform(Counter(w for w in page.words if len(sites[w]) >= 5) for page in fitting)
    )
    chosen, preferred = _select(counts, positive, BUDGET if ranker == "weighted" else 1)
    words = [vectoriser.feature_names_[column] for column in chosen]
    bias, scale = 0.0, []
    if ranker == "weighted":
        features = counts[:, chosen].log1p() / np.sqrt([[max(len(page.words), 1)] for page in fitting])
        fit = LogisticRegression(C=100, class_weight="balanced", max_iter=1000).fit(features, positive)
        weights, bias = fit.coef_[0], fit.intercept_[0]
    else:
        weights = 2.0 * preferred - 1
        patterns = sorted(pattern_of(dict(zip(words, weights, strict=True)), set(page.words)) for page in fitting)
        scale = [f"{pattern:x}" for pattern in patterns[:: max(1, len(patterns) // 1000)]]
    model = CategoryModel(
        category=category,
        ranker=ranker,
        thresholds=dict.fromkeys(WRONG_BLOCK_RATES, 1.0),
        bias=bias,
        attributes=tuple(Attribute(word=w, weight=round(x, 4)) for w, x in zip(words, weights, strict=True)),
        scale=tuple(scale),
    )
    return model.model_copy(update={"thresholds": _calibrate(model, ordinary)})


def _read(records: Iterable[Record], category: str) -> tuple[list[Page], list[list[str]], set[str]]:
    pages, frames = [], []
    written: Counter[str] = Counter()
    for number, record in enumerate(records):
        if category in record.labels:
            text = read_markup(record.html) if record.html else record.text or ""
            written.update(set(text.split()))
            pages.append(
                Page(split_words(text), record.labels[category], record.site or str(number), bool(record.html))
            )
            if record.html and not record.labels[category]:
                frames.append(split_words("\n".join(line for line in text.split("\n") if line.count(" ") < 6))[:400])
    return pages, frames, {word for word, n in written.items() if word.islower() and n > written[word.title()] / 2}


def _select(counts: sparse.csr_array, positive: Bools, budget: int) -> tuple[Ints, Ints]:
    present = presence(counts)
    odds, columns = rank_by_odds(present, positive), present.tocsc()
    chosen = np.array([], dtype=np.intp)
    while len(chosen) < budget:
        kept, _ = select_by_gain(columns, positive, odds.order[~np.isin(odds.order, chosen)], odds.preferred, MIN_GAIN)
        if not len(kept):
            break
        chosen = np.concatenate([chosen, kept])
    return chosen, odds.preferred[chosen]


def _calibrate(model: CategoryModel, ordinary: list[Page]) -> dict[Strictness, float]:
    scorer = Scorer([model])
    scores = sorted((scorer.score(page.words)[0].value for page in ordinary), reverse=True)
    return {name: scores[int(rate * len(scores))] for name, rate in WRONG_BLOCK_RATES.items()}
