"""How much each training example counts in the fit."""

import numpy as np

from model.support.arrays import FloatArray
from training.dataset.augmentation import Example
from training.dataset.config import TrainingConfig
from training.dataset.documents import is_from

_EXCERPT_WEIGHT = 0.5
_HARD_WEIGHT = 3.0
# A source or a site of n pages has a total weight of n ** (1 - damping).
_SOURCE_DAMPING, _SITE_DAMPING = 0.35, 0.25


def sample_weights(examples: list[Example], config: TrainingConfig) -> FloatArray:
    """Weights that sum to one in each class, with no source, site or language able to dominate.

    The harmless pages of sources with a limit, which will set the thresholds, weigh more.
    """
    positive = np.array([example.positive for example in examples])
    weight = np.where([example.kind in ("excerpt", "padded") for example in examples], _EXCERPT_WEIGHT, 1.0)
    sources = _groups([f"{example.page.source} {example.positive}" for example in examples])
    sites = _groups([f"{example.page.site} {example.positive}" for example in examples])
    of_source = np.bincount(sources, weight) ** (1 - _SOURCE_DAMPING)
    weight = weight * np.bincount(sites, weight)[sites] ** -_SITE_DAMPING
    weight *= (of_source / np.bincount(sources, weight))[sources]
    limited = config.limited
    weight *= np.where([is_from(example.page, limited) for example in examples] & ~positive, _HARD_WEIGHT, 1)
    weight *= [config.weight_of(example.page) for example in examples]
    weight /= np.bincount(positive, weight)[positive.astype(int)]

    # If one language were mostly positive, its function words would speak for the category.
    languages = _groups([example.page.language for example in examples])
    of_positives, of_negatives = np.bincount(languages, weight * positive), np.bincount(languages, weight * ~positive)
    correction = np.sqrt(np.clip(of_positives / np.maximum(of_negatives, 1e-9), 1, 25))[languages]
    weight *= np.where(positive, 1 / correction, correction)
    return np.asarray(weight / np.bincount(positive, weight)[positive.astype(int)])


def _groups(keys: list[str]) -> "np.typing.NDArray[np.intp]":
    return np.unique(keys, return_inverse=True)[1]
