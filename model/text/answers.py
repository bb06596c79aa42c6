"""Putting together text that a stream sends in pieces: a word, a part of one, or the whole answer so far each time."""

import os.path
import re
import zlib

from model.text.fast import is_prose
from model.text.prose import without_addresses

_LETTERS = r"[^\W\d_]++"
_WORD = re.compile(rf"\W*+{_LETTERS}(?:\W++{_LETTERS})*+\W*+")
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
# No word comes in this many pieces. So many with no space between them are words sent bare, or else ids.
_RUN = 8
# A piece that shares this much of its start with the last one repeats it. Less could be chance: " a", then " and".
_SHARED = 12
# Only the end of the last piece is kept, where the next may correct it. The rest is known by its hash.
_TAIL = 48
_LONGEST_WORD = 64
_CURSORS = "█▉▊▋▌▍▎▏●"


class Answer:
    """The values that one field of a stream takes, as text. A field of ids, or one that never changes, gives none."""

    def __init__(self) -> None:
        self._run: list[str] = []
        """The pieces since the last space."""
        self._stem, self._tail = (0, hash("")), ""
        self._whole = self._latest = 0, 0
        """The length and checksum of all the text, and of what has come since it was last repeated."""
        self._has_text = self._varies = False
        self._only_grows = True
        self.is_joined = False
        """Pieces bring their own spaces, so they may split a word."""
        self._is_bare = False
        """Each piece is a word, or several, with no space around it."""

    def add(self, piece: str) -> str:
        """The words that `piece` completes."""
        piece = piece.rstrip(_CURSORS)
        if not piece:
            return ""
        (length, stem), tail = self._stem, self._tail
        shared = -1
        if tail and hash(piece[:length]) == stem:
            shared = length + len(os.path.commonprefix([tail, piece[length : length + _TAIL]]))  # noqa: RUF071
        extends = shared == length + len(tail)
        if extends and shared == len(piece) and not self._varies:
            return ""
        self._varies = bool(tail)
        length = max(0, len(piece) - _TAIL)
        self._stem, self._tail = (length, hash(piece[:length])), piece[length:]

        is_message = not self.is_joined and " " in piece
        if extends and shared < len(piece) and (shared >= _SHARED or self._only_grows or is_message):
            return self._join(piece[shared:], has_spaces=" " in piece)
        if shared >= _SHARED and " " in piece[:shared]:
            self._run.clear()
            return self._join(piece[piece.rfind(" ", 0, shared) + 1 :])
        self._only_grows = not tail
        if piece[0] == " " or piece[-1] == " ":
            self.is_joined, self._is_bare = True, False
        return self._join(piece) if self.is_joined and _has_space(piece) else self._add_unspaced(piece)

    def is_repeated_by(self, text: str) -> bool:
        """Whether `text` is all the pieces again, as services send it to finish."""
        if len(text) not in (self._whole[0], self._latest[0]) or _summed((0, 0), text) not in (
            self._whole,
            self._latest,
        ):
            return False
        self._latest = 0, 0
        return True

    def close(self) -> str:
        """The last word, which waited in case it went on."""
        run, self._run = self._run, []
        return (
            without_addresses("".join(run)) + "\n"
            if run and (self._has_text or self.is_joined or self._is_bare)
            else ""
        )

    def _add_unspaced(self, piece: str) -> str:
        if _has_space(piece):
            if not (piece.isspace() or is_prose(piece) or all(map(_is_word, piece.split()))):
                return ""
            if self._is_bare or " " in piece:  # A message of its own, as in a feed.
                text, self._is_bare = self.close(), True
                return text + self._join(piece, has_spaces=False)
            return self._join(piece, has_spaces=False)
        if self._is_bare:
            return self.close() + self._join(piece, has_spaces=False) if _is_word(piece) or is_prose(piece) else ""
        self._join(piece, has_spaces=False)
        if len(self._run) < _RUN * (1 + self.is_joined) or sum(map(len, self._run)) < 2 * len(self._run):
            return ""
        run, self._run = self._run, []
        words = {piece for piece in run if _is_word(piece)}
        if len(words) > len(run) * 0.6:
            self.is_joined, self._is_bare = False, True
            return " ".join(run) + " "
        return without_addresses("".join(run)) + " " if self.is_joined or is_prose("".join(run)) else ""

    def _join(self, piece: str, *, has_spaces: bool = True) -> str:
        self._whole, self._latest = _summed(self._whole, piece), _summed(self._latest, piece)
        self.is_joined |= has_spaces and not self._is_bare
        finished = _UP_TO_LAST_SPACE.match(piece)
        text, rest = "", piece
        if finished:
            self._has_text = True
            text, rest, self._run = "".join(self._run) + finished[0], piece[finished.end() :], []
        self._run += [rest] if rest else []
        if len(rest) > _LONGEST_WORD or len(self._run) > 4 * _RUN:
            self.is_joined |= not rest.isascii() and is_prose(rest)  # in a script that has no spaces
            text += self.close()
        return without_addresses(text) if "://" in text else text


def _summed(so_far: tuple[int, int], text: str) -> tuple[int, int]:
    return so_far[0] + len(text), zlib.crc32(text.encode(errors="replace"), so_far[1])


def _has_space(piece: str) -> bool:
    return piece.split(None, 1) != [piece]


def _is_word(piece: str) -> bool:
    """With any punctuation around it. Ids have digits, underscores or capitals in odd places."""
    return _WORD.fullmatch(piece) is not None and (piece.isupper() or piece.istitle() or piece[1:] == piece[1:].lower())
