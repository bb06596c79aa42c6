"""Which language a text is in."""

import re
from itertools import accumulate

from langcodes import Language
from langcodes.tag_parser import LanguageTagError
from turbohtml.detect import detect_language

_SAMPLE = 1500
UNKNOWN = "und"
# They are about 10% of English prose, and next to nothing of any other language.
_ENGLISH_WORDS, _ENGLISH_SHARE = (b" the ", b" and ", b" with ", b" you", b" that ", b" from "), 0.025


def language_of(text: str) -> str:
    """The code of the language in the longest lines of `text`, where the prose is, or "und" if there is none."""
    lines = sorted((line.strip() for line in text.splitlines()), key=len, reverse=True)
    return normal_language(detect_language(" ".join(lines[:100])[:_SAMPLE]).language or UNKNOWN)


def is_plainly_english(text: bytes, words: int) -> bool:
    """A shortcut for most pages, since detection costs a third as much as all the rest of a verdict."""
    return any(found >= _ENGLISH_SHARE * words for found in accumulate(map(text.count, _ENGLISH_WORDS)))


def normal_language(tag: str) -> str:
    """The one code for a language: `pt` for `pt-BR`, `PT_br` or `por`, and "und" for what is no language tag."""
    try:
        code = Language.get(re.split("[-_]", tag.strip())[0]).prefer_macrolanguage().language or UNKNOWN
    except LanguageTagError:
        return UNKNOWN
    return "no" if code == "nb" else code  # Corpora and the stemmer call Bokmål Norwegian.
