"""The CLAS paper's experiment, one fold of one set at a time, and the cost against n."""

import time
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from model.estimators import AmChipClas, ChipClas
from training.experiments.datasets import clas_set

INNER_FOLDS = 5
COST_DIMENSIONS = 10


def run_fold(data: Path, name: str, fold: int) -> dict[str, float]:
    X, y, folds = clas_set(data, name)
    train_pages, test = folds != fold, folds == fold
    widths = [factor / (X.shape[1] * X.var()) for factor in (0.1, 1)]
    search = {"scoring": "balanced_accuracy", "cv": INNER_FOLDS}
    models = {
        "am_chip_clas": AmChipClas(scale=False),  # The files are scaled already.
        "chip_clas": ChipClas(scale=False),
        "rbf_svm": GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": widths}, **search),
        "poly_svm": GridSearchCV(SVC(kernel="poly", coef0=1), {"C": [0.1, 1, 10], "degree": [2, 3]}, **search),
    }
    results = {}
    for method, model in models.items():
        results[method] = float(
            balanced_accuracy_score(y[test], model.fit(X[train_pages], y[train_pages]).predict(X[test]))
        )
        if isinstance(model, ChipClas):
            results[f"{method}_discarded_percent"] = 100 * model.discarded_fraction_
    return results


def time_to_train(rows: int) -> dict[str, float]:
    """CPU seconds on two overlapping Gaussians."""
    y = np.arange(rows) % 2
    X = np.random.default_rng(0).normal(size=(rows, COST_DIMENSIONS)) + y[:, None] / 2
    seconds = {}
    for name, model in {"CHIP-CLAS": ChipClas(), "AM-CHIP-CLAS": AmChipClas(), "RBF SVM": SVC()}.items():
        start = time.process_time()
        model.fit(X, y)
        seconds[name] = time.process_time() - start
    return seconds
