"""The hot loops: compiled if the install could build them, and otherwise in Python."""

from importlib import import_module

from model.text import loops

try:
    _chosen = import_module("model.text._loops")
except ImportError:
    _chosen = loops

IS_COMPILED = _chosen is not loops
read_tokens, split_runs, split_strings = loops.read_tokens, loops.split_runs, loops.split_strings
if IS_COMPILED:
    read_tokens, split_runs, split_strings = _chosen.read_tokens, _chosen.split_runs, _chosen.split_strings
