"""The papers' algorithms as scikit-learn estimators. The names in `__all__` are public."""

from model.estimators.binarizer import ColumnBinarizer
from model.estimators.chipclas import AmChipClas, ChipClas
from model.estimators.gabriel import gabriel_graph
from model.estimators.lexrank import FlexRank, LexRank
from model.estimators.lmnn import LMNN

__all__ = ["LMNN", "AmChipClas", "ChipClas", "ColumnBinarizer", "FlexRank", "LexRank", "gabriel_graph"]
