"""The hot loops of the text path: compiled if the install could build them, and otherwise in Python."""

from typing import TYPE_CHECKING

from model.support.compiled import prefer_compiled
from model.text import loops

if TYPE_CHECKING:
    _chosen = loops
else:
    _chosen = prefer_compiled(loops)

IS_COMPILED = _chosen is not loops
read_tokens, split_runs = _chosen.read_tokens, _chosen.split_runs
split_strings, scan_script, is_prose = _chosen.split_strings, _chosen.scan_script, _chosen.is_prose
