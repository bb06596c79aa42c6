"""A search or a phrase to words, without case, accents, apostrophes or punctuation.

Unlike the words of a page, these keep their digits: "r34" and "im 13" say something in a search.
"""

import re
import unicodedata

MAX_CHARACTERS = 300
"""What is longer was pasted, not typed. The limit bounds the time and memory that one search can take."""

_APOSTROPHES = re.compile("['`\u00b4\u02bc\u2018\u2019\u2032]")
_ASCII_WORD = re.compile("[a-z0-9]+")
# A symbol that stands for a letter, to get a word past a filter: "k!ll", "su*cide", "$ex".
_DISGUISE = re.compile(r"(?<=[a-z])[!*@$](?=[a-z])|\$(?=[a-z]{2})")
_LETTER_FOR = {"!": "i", "*": "", "@": "a", "$": "s"}
# Accents, Hebrew and Arabic vowel points, and variation selectors. Other marks, as in Hindi, are part of the spelling.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\ufe00-\ufe0f]")
# Thai, Japanese and Chinese are written without spaces, so each of their characters is a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3041-\u30ff\u3400-\u9fff]")


def normalise(text: str) -> list[str]:
    """The words of the text's first `MAX_CHARACTERS`.

    >>> normalise("Não, I DON'T k!ll")
    ['nao', 'i', 'dont', 'kill']
    """
    text = _APOSTROPHES.sub("", text[:MAX_CHARACTERS])
    if text.isascii():
        return _ASCII_WORD.findall(_undisguise(text.lower()))
    # One character can decompose into eighteen.
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())[: 3 * MAX_CHARACTERS]
    text = _undisguise(_OPTIONAL_MARK.sub("", _APOSTROPHES.sub("", text)))
    if text.isascii():
        return _ASCII_WORD.findall(text)
    return _UNSPACED.sub(r" \g<0> ", "".join(map(_in_word, text))).split()


def _undisguise(text: str) -> str:
    return _DISGUISE.sub(lambda symbol: _LETTER_FOR[symbol[0]], text)


def _in_word(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LMN":
        return character
    # Format characters have no width, so a reader sees one word.
    return "" if category == "Cf" else " "
