"""Text to words: runs of letters, Unicode-normalised (NFKC) and case-folded."""

import re
import unicodedata
from functools import lru_cache

# ASCII letters become lower case, other ASCII becomes a space, and the bytes of other characters stay.
_ASCII_FOLD = bytes(b if b > 127 else b | 32 if chr(b).isalpha() else 32 for b in range(256))
_ONLY_ASCII_FOLD = _ASCII_FOLD[:128] + b" " * 128
_ASCII = bytes(range(128))
_ASCII_BREAKS = bytes(b for b in range(1, 128) if not chr(b).isalpha())
_IN_WORD = bytes(b for b in range(256) if b not in _ASCII_BREAKS)

# Drawn with no width, so a reader sees one word: soft hyphen, joiners, direction marks, variation selectors.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]+"
)
# `\w` leaves out combining marks, without which Hindi or Thai words fall apart.
_MARKS = "".join(chr(c) for c in range(0x300, 0x2000) if unicodedata.category(chr(c))[0] == "M")
# Chinese and Japanese are written without spaces, so each of their characters is a word.
_UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_WORD_OR_GAP = re.compile(rf"{_LETTER}++(?:[{_MARKS}]++{_LETTER}*+)*+|[{_UNSPACED}]|\n")

# No language needs a longer unbroken run, and normalising one takes time quadratic in its length.
_LONGEST_RUN = 512
_LONG_RUN = re.compile(rf"([^\n]{{{_LONGEST_RUN}}})")


def split_words(text: str) -> list[str]:
    """The words of a whole text."""
    return _split(text.encode(errors="replace"))


class WordSplitter:
    """Splits text that arrives in pieces, keeping back a word that the next piece may continue."""

    def __init__(self) -> None:
        self._unfinished = b""
        self.characters = 0
        """How much text has been seen, not counting ASCII spaces, digits and punctuation."""

    def feed(self, text: str) -> list[str]:
        fresh = text.encode(errors="replace")
        self.characters += len(fresh.translate(None, _ASCII_BREAKS))
        data = self._unfinished + fresh
        end = len(data.rstrip(_IN_WORD))
        if len(data) - end > 4 * _LONGEST_RUN:
            end = len(data)
        self._unfinished = data[end:]
        return _split(data[:end])

    def close(self) -> list[str]:
        data, self._unfinished = self._unfinished, b""
        return _split(data)


def _split(data: bytes) -> list[str]:
    # Most English text has only curly quotes and dashes beyond ASCII. NUL goes because browsers drop it.
    if all(map(_only_separates, set(data.translate(None, _ASCII).decode()))):
        return data.translate(_ONLY_ASCII_FOLD, b"\0").decode().split()
    runs = data.translate(_ASCII_FOLD, b"\0").decode().split()
    places = [place for place, run in enumerate(runs) if not run.isascii()]
    for place, folded in zip(places, _fold([runs[place] for place in places]), strict=False):
        runs[place] = folded
    return " ".join(runs).split()


@lru_cache(maxsize=4096)
def _only_separates(character: str) -> bool:
    return _fold([f"a{character}a"]) == ["a a"]


def _fold(runs: list[str]) -> list[str]:
    """For each run, its words joined by spaces. One call for all of them keeps the work in C."""
    text = _INVISIBLE.sub("", "\n".join(runs))
    if runs and max(map(len, runs)) > _LONGEST_RUN:
        text = _LONG_RUN.sub(r"\1 ", text)
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    # Folding the Turkish dotted capital leaves a second dot on the "i".
    return " ".join(_WORD_OR_GAP.findall(text.replace("i\u0307", "i"))).split("\n")
