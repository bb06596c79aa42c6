"""The sentences inside JSON, which is how single-page sites deliver their text."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from model.text.fast import is_prose, split_strings
from model.text.loops import SHORTEST_PROSE

_ADDRESS = re.compile(r"https?://\S++")
_TAG = re.compile(r"<[a-zA-Z/]|&[#a-zA-Z]\w{1,30};")

_LONG_STRING = 1 << 16
_REMEMBERED = 4096
_UP_TO_QUOTE = re.compile(r'(?:[^"\\]++|\\.)*+"', re.DOTALL)
_UP_TO_QUOTE_AFTER_BACKSLASH = re.compile(f".{_UP_TO_QUOTE.pattern}", re.DOTALL)
_BETWEEN_MEMBERS = re.compile(r'"[:,]["\[{]')
# In order. With the first done, every backslash that is left starts an escape.
_AS_JSON = ("\\\\", "\\u005c"), ("\\x", "\\u00"), ("\\'", "'"), ('\\"', '"'), ('"', '\\"')
_NEEDLESS_ESCAPE = re.compile(r'\\(?!u[0-9a-fA-F]{4}|["/bfnrt])')
_decode = json.JSONDecoder(strict=False).raw_decode


@dataclass(slots=True)
class Workload:
    """The work done on one body, in units of what an ordinary tag costs."""

    items: int = 0


class JsonProse:
    """Gives the strings that read as prose, and leaves out ids, addresses and code.

    It cuts the input at quotation marks instead of parsing it, so JSON that is cut short, concatenated, wrapped in a
    prefix or nested a million deep reads like any other.
    """

    def __init__(
        self,
        workload: Workload,
        read_markup: Callable[[str], str],
        *,
        remembers: int = _REMEMBERED,
        in_parts: bool = False,
    ) -> None:
        """With `in_parts`, a string may hold any part of some JSON, as frameworks cut it up between scripts."""
        self._remembers = remembers
        self._in_parts = in_parts
        self._workload = workload
        self._read_markup = read_markup
        self._unfinished = ""
        self._ends_in_escape = False
        self._is_in_prose = False
        self._tried = 0
        """How long the unfinished string was when `flush` last found no prose in it."""
        self._seen: set[int] = set()

    @property
    def kept(self) -> int:
        """Characters of a string that has not ended yet."""
        return len(self._unfinished)

    def feed(self, text: str) -> str:
        if not (_UP_TO_QUOTE_AFTER_BACKSLASH if self._ends_in_escape else _UP_TO_QUOTE).match(text):
            prose = ""
            self._unfinished += text  # Scanning it again for each tiny piece would cost its length squared.
            self._ends_in_escape = _ends_in_escape(text, self._ends_in_escape)
        else:
            text, prose = self._unfinished + text, ""
            if self._is_in_prose and (rest := _UP_TO_QUOTE.match(text)):
                prose, text = self._more_prose(rest[0][:-1]), text[rest.end() :]
            strings, count, last = split_strings(text, SHORTEST_PROSE)
            self._unfinished, self._is_in_prose, self._tried = text[last:], False, 0
            self._ends_in_escape = _ends_in_escape(self._unfinished, False)
            self._workload.items += count // 8
            prose += self.read(strings)
        if self.kept > _LONG_STRING:
            start, _, self._unfinished = self._unfinished.rpartition(" ")
            prose += self.read([start])
        if self.kept > _LONG_STRING:
            prose += self.close()
        return prose

    def flush(self) -> str:
        """Read an unfinished string up to its last space, once enough of it has come to show that it is prose."""
        if self.kept <= self._tried + self._tried // 8:
            return ""
        start, _, rest = self._unfinished.rpartition(" ")
        prose = self._more_prose(start) if self._is_in_prose else self.read([start])
        if prose:
            self._unfinished, self._is_in_prose = rest, not _TAG.search(start) and '"' not in start
        self._tried = 0 if prose else self.kept
        return prose

    def close(self) -> str:
        rest, self._unfinished, self._tried = self._unfinished, "", 0
        return self._more_prose(rest) if self._is_in_prose else self.read([rest])

    def read(self, strings: list[str]) -> str:
        """The prose of whole strings that are still escaped."""
        return self._read(strings, self._seen, 0)

    def _read(self, strings: list[str], seen: set[int], depth: int) -> str:
        self._workload.items += 16 * len(strings)
        prose = []
        for string in strings:
            # Sites repeat a headline in many fields. A reader sees it once.
            if hash(string) in seen:
                continue
            if len(seen) < self._remembers:
                seen.add(hash(string))
            if "\\" in string:
                string = unescape(string)
            if depth < 2 and (string.startswith(('{"', '["', "[{", "[[")) or (self._in_parts and _is_part(string))):
                inner, count, last = split_strings(string, SHORTEST_PROSE)
                self._workload.items += count // 8
                prose.append(self._read([*inner, string[last:]], seen if self._in_parts else set(), depth + 1))
                continue
            if "<" in string or "&" in string:
                string = self.without_markup(string)
            if "://" in string:
                string = without_addresses(string)
            if is_prose(string):
                prose.append(f"\n{string}\n")
        return "".join(prose)

    def without_markup(self, string: str) -> str:
        if not _TAG.search(string):
            return string
        self._workload.items += 32
        return self._read_markup(string)

    def _more_prose(self, string: str) -> str:
        """The next words of a string whose start was prose, however few they are."""
        return f"{without_addresses(self.without_markup(unescape(string)))} " if string else ""


def _is_part(string: str) -> bool:
    return '"' in string and _BETWEEN_MEMBERS.search(string) is not None


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(" ", text)


def unescape(string: str) -> str:
    """A string of JSON or JavaScript, without its quotation marks. Any other backslash is dropped."""
    with suppress(ValueError):
        text, end = _decode(f'"{string}"')
        if end == len(string) + 2:
            return str(text)
    for written, as_json in _AS_JSON:
        string = string.replace(written, as_json)
    return str(_decode('"' + _NEEDLESS_ESCAPE.sub("", string) + '"')[0])


def _ends_in_escape(text: str, starts_in_one: bool) -> bool:
    """Whether the character after `text` is escaped."""
    backslashes = len(text) - len(text.rstrip("\\"))
    return (backslashes + (starts_in_one and backslashes == len(text))) % 2 == 1
