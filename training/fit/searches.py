"""Fits the search judge's model on the tuning searches.

python -m training.fit.searches DATA_FOLDER > model/searches/data/weights.tsv
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from model.estimators.selection import rank_by_odds, select_in_rounds
from model.searches.classifier import BIAS, SCALE, Classifier
from model.searches.features import features
from model.searches.lexicon import LANGUAGES, builtin_lexicon
from model.searches.normalise import normalise
from model.searches.topics import TOPICS
from training.dataset.homework_searches import homework_searches
from training.dataset.searches import HARMLESS, REAL_SOURCES, Labelled, public_records, written_searches

Weights = dict[str, tuple[int, ...]]

_BUDGET = 10_000
_MIN_GAIN = 0.002
_FOLDS = 5
# The share of harmless written searches, among those that it was not fitted on, on which the model may alert.
_ALERT_RATE = 0.013
# A larger value lets a kind of feature take larger weights under one penalty. Keys: is of classes, is a pair.
_FEATURE_VALUES = {(False, False): 1.7, (False, True): 0.9, (True, False): 2.6, (True, True): 0.9}
_HEADING = f"""\
# Made by `python -m training.fit.searches`. Each line is a feature, and what it adds to the log-odds of each topic,
# in hundredths: {", ".join(TOPICS)}."""


class _Example(NamedTuple):
    label: str
    features: Sequence[str]


def fit(written: Sequence[Labelled], ordinary: Sequence[str]) -> Weights:
    """The model's weights, with a threshold set by cross-validation. `ordinary` searches are assumed harmless."""
    lexicon = builtin_lexicon()
    examples = [_Example(label, features(lexicon.read(normalise(text)), lexicon)) for label, text in written]
    # Some real searches do seek pornography or drugs. Those that the rules find would teach the opposite.
    background = [
        _Example(HARMLESS, features(search, lexicon))
        for search in (lexicon.read(normalise(text)) for text in ordinary)
        if not any(lexicon.rules.matching(search))
    ]
    scores = []
    for fold in range(_FOLDS):
        model = Classifier(_weigh([e for at, e in enumerate(examples) if at % _FOLDS != fold] + background).items())
        scores += [model.score(e.features) for e in examples[fold::_FOLDS] if e.label == HARMLESS]
    threshold = round(SCALE * float(np.quantile(scores, 1 - _ALERT_RATE)))
    weights = _weigh(examples + background)
    return weights | {BIAS: tuple(bias - threshold for bias in weights[BIAS])}


def _weigh(examples: Sequence[_Example]) -> Weights:
    vectoriser = CountVectorizer(analyzer=list, min_df=2, binary=True, dtype=np.float64)
    matrix = sparse.csr_array(vectoriser.fit_transform([example.features for example in examples]))
    labels = np.array([(HARMLESS, *TOPICS).index(example.label) for example in examples])
    worrying = labels > 0
    odds = rank_by_odds(matrix, worrying)
    kept = select_in_rounds(matrix.tocsc(), worrying, odds.order, odds.preferred, _MIN_GAIN, _BUDGET)
    names = vectoriser.get_feature_names_out()[kept]
    values = np.array([_FEATURE_VALUES[name.startswith("@"), " " in name] for name in names])
    regression = LogisticRegression(max_iter=1000).fit(matrix[:, kept] * values, labels)
    by_label = np.vstack([regression.intercept_, (regression.coef_ * values).T])
    log_odds = np.rint(SCALE * (by_label[:, 1:] - by_label[:, :1])).astype(int)
    return {name: tuple(row) for name, row in zip([BIAS, *names], log_odds.tolist(), strict=True)}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("Name the folder of labelled data, which holds searches/.")
    written = [search for language in LANGUAGES for search in written_searches("tuning", language)]
    real = [record["text"] for name in REAL_SOURCES for record in public_records(Path(sys.argv[1]), name, "tuning")]
    weights = fit(written, real + homework_searches())
    print(_HEADING)
    for name, row in sorted(weights.items()):
        print(name, *row, sep="\t")


if __name__ == "__main__":
    main()
