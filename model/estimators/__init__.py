"""The papers' algorithms as scikit-learn estimators. The names in `__all__` are public."""

from model.estimators.lexrank import FlexRank, LexRank

__all__ = ["FlexRank", "LexRank"]
