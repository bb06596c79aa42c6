"""Text to words: runs of letters, Unicode-normalised (NFKC) and case-folded."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from model.text.fast import split_runs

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
_WORD = re.compile(rf"{_LETTER}++(?:[{_MARKS}]++{_LETTER}*+)*+|[{_UNSPACED}]")

# No language needs a longer unbroken run, and normalising one takes time quadratic in its length.
_MAX_RUN_LENGTH = 128
_MAX_UNFINISHED_BYTES = 2048
_MAX_CACHED_LENGTH = 48


def split_words(text: str) -> list[str]:
    """The words of a whole text."""
    return split_runs(text.encode(errors="replace"), WordSplitter().fold)


def locate_words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word with its start and end, for showing. Unlike in `split_words`, an invisible character ends a word."""
    for match in _WORD.finditer(text):
        run = match[0]
        for word in (run.lower(),) if run.isascii() else _fold(run.encode()):
            yield word, match.start(), match.end()


class WordSplitter:
    """Splits text that arrives in pieces, keeping back a word that the next piece may continue."""

    def __init__(self) -> None:
        self._unfinished = b""
        self.effort = 0
        """The work spent on non-ASCII runs, for the ceiling: one for each byte, and six for each word."""

    def finished_part(self, text: str) -> bytes:
        """The UTF-8 of the text so far, up to where a word last ended."""
        data = self._unfinished + text.encode(errors="replace")
        end = len(data.rstrip(_IN_WORD))
        if len(data) - end > _MAX_UNFINISHED_BYTES:
            end = len(data)
        self._unfinished = data[end:]
        return data[:end]

    def fold(self, run: bytes) -> tuple[str, ...]:
        """The words of a run that is not all ASCII."""
        words = _fold_common(run) if len(run) <= _MAX_CACHED_LENGTH else _fold(run)
        self.effort += len(run) + 6 * len(words)
        return words


def _fold(run: bytes) -> tuple[str, ...]:
    text = _INVISIBLE.sub("", run.decode())
    if len(text) > _MAX_RUN_LENGTH:
        text = " ".join(text[at : at + _MAX_RUN_LENGTH] for at in range(0, len(text), _MAX_RUN_LENGTH))
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    # Folding the Turkish dotted capital leaves a second dot on the "i".
    return tuple(_WORD.findall(text.replace("i\u0307", "i")))


_fold_common = lru_cache(maxsize=1 << 14)(_fold)
