"""The hot loops of the text path: compiled if the install could build them, and otherwise in Python."""

from model.compiled import fastest
from model.text import loops

_chosen = fastest(loops)
IS_COMPILED = _chosen is not loops
read_tokens, split_runs, split_strings = loops.read_tokens, loops.split_runs, loops.split_strings
read_tokens, split_runs, split_strings = _chosen.read_tokens, _chosen.split_runs, _chosen.split_strings
