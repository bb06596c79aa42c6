"""The sentences inside JSON, which is how single-page sites deliver their text."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from model.text.fast import is_prose, split_strings

_ADDRESS = re.compile(r"https?://\S++")
_TAG = re.compile(r"<[a-zA-Z/]|&[#a-zA-Z]\w{1,30};")

_MIN_LENGTH = 12
_LONG_STRING = 1 << 16
_REMEMBERED = 4096
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))", re.DOTALL)
_decode = json.JSONDecoder(strict=False).decode


@dataclass(slots=True)
class Workload:
    """The work done on one body, in units of what an ordinary tag costs."""

    items: int = 0


class JsonProse:
    """Gives the strings that read as prose, and leaves out ids, addresses and code.

    It cuts the input at quotation marks instead of parsing it, so JSON that is cut short, concatenated, wrapped in a
    prefix or nested a million deep reads like any other.
    """

    def __init__(self, workload: Workload, read_markup: Callable[[str], str], *, depth: int = 0) -> None:
        self._workload = workload
        self._read_markup = read_markup
        self._depth = depth
        self._unfinished = ""
        self._seen: set[int] = set()

    @property
    def pending(self) -> int:
        """Characters of a string that has not ended yet."""
        return len(self._unfinished)

    def feed(self, text: str) -> str:
        text = self._unfinished + text
        strings, count, last = split_strings(text, _MIN_LENGTH)
        self._unfinished = text[last:]
        self._workload.items += count // 8
        prose = self._read(strings)
        if self.pending > _LONG_STRING:
            prose += self.flush()
        if self.pending > _LONG_STRING:
            prose += self.close()
        return prose

    def flush(self) -> str:
        """Read an unfinished string up to its last space."""
        start, space, self._unfinished = self._unfinished.rpartition(" ")
        return self._read([start]) if space else ""

    def close(self) -> str:
        rest, self._unfinished = self._unfinished, ""
        return self._read([rest])

    def _read(self, strings: list[str]) -> str:
        self._workload.items += 16 * len(strings)
        return "".join(map(self._prose, strings))

    def _prose(self, string: str) -> str:
        # Sites repeat a headline in many fields. A reader sees it once.
        if hash(string) in self._seen:
            return ""
        if len(self._seen) < _REMEMBERED:
            self._seen.add(hash(string))
        if "\\" in string:
            string = _unescape(string)
        if self._depth < 2 and string.startswith(('{"', '["', "[{", "[[")):
            inner = JsonProse(self._workload, self._read_markup, depth=self._depth + 1)
            return inner.feed(string) + inner.close()
        if ("<" in string or "&" in string) and _TAG.search(string):
            self._workload.items += 32
            string = self._read_markup(string)
        if "://" in string:
            string = _ADDRESS.sub(" ", string)
        return f"\n{string}\n" if is_prose(string) else ""


def _unescape(string: str) -> str:
    try:
        return str(_decode(f'"{string}"'))
    except ValueError:
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", string)
