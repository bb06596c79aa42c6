"""What the model sees of a search."""

from collections.abc import Sequence
from itertools import combinations, pairwise

from model.searches.lexicon import Lexicon
from model.searches.patterns import Search

# Cutting a word short joins its inflections, and needs no knowledge of its language.
_STEM_LENGTH = 5
# These are wholly made of other classes, or say nothing.
_UNWEIGHED = frozenset(("@context", "@filler", "@for", "@joiner", "@the"))
_OTHER_WORDS = [f"other>{count}" for count in range(5)]


def features(search: Search, lexicon: Lexicon) -> Sequence[str]:
    """Stems, pairs of neighbouring stems, classes, pairs of classes wherever they stand, and how many other words.

    Words that no phrase file knows are mostly what makes a search harmless: "my mum beats me at scrabble".
    """
    stems = [terms[0][:_STEM_LENGTH] or "_" for terms in search.readings]
    # A bare subject ("anorexia") is homework. As a class, brevity pairs with the subject's own.
    classes = sorted((lexicon.classes(search) - _UNWEIGHED) | ({"@brief"} if len(stems) < 3 else set()))
    return [
        *{*stems, *map(" ".join, pairwise(stems))},
        *classes,
        *map(" ".join, combinations(classes, 2)),
        *_OTHER_WORDS[: lexicon.count_unknown(search)],
    ]
