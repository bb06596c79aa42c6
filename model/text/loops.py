"""The loops that run for every token, byte and JSON string of a page, in Python.

`_loops.pyx` holds the same, compiled. These serve where it could not be built, and tests hold it equal to them.
"""

import re
from collections.abc import Callable, Iterator
from typing import Protocol

from turbohtml import Token, TokenType

Fold = Callable[[bytes], tuple[str, ...]]
"""Gives the words of a run that is not all ASCII."""

# What a tag does to the text, as bits.
BREAKS = 1
OPENS = 2
SHUTS = 4
HAS_ALT = 8
IS_FOREIGN = 16
IS_CODE = 32
IS_META = 64
IS_SCRIPT = 128

# A shorter string is not worth a look.
SHORTEST_PROSE = 12

# Where the next token of a script stands: in code, or at the key or the value of a member of a literal.
BEFORE_OPERAND, AFTER_OPERAND, AFTER_PARENTHESIS, AFTER_EQUALS, AT_KEY, AFTER_KEY, AT_VALUE = range(7)
# Open brackets are kept two bits each, innermost lowest. Past 32 the outermost is forgotten.
_BRACKETS = {"(": 1, "[": 2, "{": 3}
_BRACKETS_MASK = (1 << 64) - 1
# What has been seen of a script, as bits: the end of a statement, and a function or a block.
SAW_STATEMENT, SAW_CODE = 1, 2

ScriptState = tuple[int, int, int]
"""The place, the open brackets, and what has been seen."""
SCRIPT_START: ScriptState = BEFORE_OPERAND, 0, 0

# ASCII letters become lower case, other ASCII becomes a space, and the bytes of other characters stay.
_ASCII_FOLD = bytes(b if b > 127 else b | 32 if chr(b).isalpha() else 32 for b in range(256))


_GAP = re.compile(r"(?<=[^\0- ])(?:[ \xa0]|\\[nt]|\\u00[2aA]0)")
_UNSPACED = re.compile(r"[^\0-\u3040]|\\u[3-9]")
# Three words in a row, or a run of a script that is written without spaces.
_PHRASE = re.compile(r"[^\W\d_][,.:;!?]?\s++[^\W\d_]++[,.:;!?]?\s++[^\W\d_]|[\u3041-\u9fff]{6}")
# Prose has under one of these in a hundred characters. Code, styles and queries have several.
_CODE_MARKS = b"{}=_|;\\"
_CODE_SHARE = 0.03

# Each takes its closing mark as a group, which is missing if the text ends first. Only a template may span lines.
_SCRIPT_TOKEN = re.compile(
    r"""[\0- ]*+(?:(?P<word>[0-9A-Za-z_$\x80-\U0010ffff]++)(?P<word_end>(?=.))?
    |"(?P<double>(?:[^"\\\n]++|\\.?)*+)(?P<double_end>["\n])?
    |'(?P<single>(?:[^'\\\n]++|\\.?)*+)(?P<single_end>['\n])?
    |`(?P<template>(?:[^`\\]++|\\.?)*+)(?P<template_end>`)?
    |(?P<line>//[^\n]*+)(?P<line_end>\n)?
    |(?P<block>/\*(?:[^*]++|\*(?!/))*+)(?P<block_end>\*/)?
    |(?P<mark>.))""",
    re.DOTALL | re.VERBOSE,
)
_REGEX_REST = re.compile(r"(?:[^/\\\[\n]++|\\.?|\[(?:[^\]\\\n]++|\\.?)*+\]?)*+([/\n])?", re.DOTALL)
_BLANKS = "".join(map(chr, range(33)))
_PLACE_AFTER = {")": AFTER_PARENTHESIS, "]": AFTER_OPERAND, "=": AFTER_EQUALS}
JSON_IN_STRING = re.compile(r"""[\0- ]*+(?:[\[{][\0- ]*+["\\\[{0-9]|\\x[57][bB])""")


class Page(Protocol):
    """The state that `read_tokens` consults. Each call may change `shown`."""

    shown: bool
    foreign_depth: int
    labels: list[str]

    def open(self, tag: str, token: Token) -> None: ...
    def shut(self, tag: str) -> str: ...
    def enclosed_text(self, token: Token) -> str: ...
    def take_labels(self) -> str: ...
    def raw_text(self, text: str) -> str: ...
    def read_script_data(self, strings: list[str]) -> str: ...


def read_tokens(page: Page, tokens: Iterator[Token], roles: dict[str, int]) -> tuple[str, int]:
    """The text of `tokens`, and how many there were."""
    out: list[str] = []
    add, labels, shown = out.append, page.labels, page.shown
    text, start_tag = TokenType.TEXT, TokenType.START_TAG
    count = 0
    for count, token in enumerate(tokens, 1):  # noqa: B007
        tag = token.tag
        if tag is None:
            if token.type is text:
                add(token.data or "" if shown else page.enclosed_text(token))
            continue
        role = roles.get(tag, 0)
        if token.type is start_tag:
            if shown and (label := token.attr("aria-label")):
                labels.append(label)
            if shown and role & HAS_ALT and (label := token.attr("alt")):
                labels.append(label)
            if role & OPENS:
                page.open(tag, token)
                shown = page.shown
            elif role & IS_FOREIGN:
                page.foreign_depth += not token.self_closing
        elif role & IS_FOREIGN:
            page.foreign_depth = max(0, page.foreign_depth - 1)
        elif role & SHUTS:
            add(page.shut(tag))
            shown = page.shown
        if role & BREAKS:
            add(page.take_labels() if labels else "\n")
    return "".join(out), count


def split_runs(data: bytes, fold: Fold) -> list[str]:
    """The words of UTF-8 text. Runs of ASCII are lowered here, and others given to `fold`."""
    runs = data.translate(_ASCII_FOLD, b"\0")  # Browsers drop NUL from text.
    if runs.isascii():
        return runs.decode().split()
    words: list[str] = []
    for run in runs.split():
        if run.isascii():
            words.append(run.decode())
        else:
            words += fold(run)
    return words


def split_strings(text: str, shortest: int) -> tuple[list[str], int, int]:
    """Cut JSON at its unescaped quotation marks. `text` starts just after one, or at the very start.

    Returns the finished parts that might be prose, the number of all finished parts, and where the last part starts.
    """
    masked = text.replace("\\\\", "\\_").replace('\\"', "\\_") if "\\" in text else text
    candidates, start = [], 0
    *parts, _ = masked.split('"')
    for part in parts:
        if len(part) >= shortest and _is_promising(part):
            candidates.append(text[start : start + len(part)])
        start += len(part) + 1
    return candidates, len(parts), start


def scan_script(text: str, state: ScriptState, shortest: int, until_code: bool) -> tuple[list[str], ScriptState, int]:
    """Find the data in JavaScript: strings that are values in an object or array literal, or that hold JSON.

    Returns those that might be prose, still escaped, then the new state, and where a token that has not ended starts.
    """
    place, brackets, seen = state
    strings: list[str] = []
    at = 0
    while not (until_code and seen & SAW_CODE) and (token := _SCRIPT_TOKEN.match(text, at)):
        kind, at = token.lastgroup or "", token.end()
        if kind != "mark" and not kind.endswith("_end"):
            return strings, (place, brackets, seen), at - len(token[0].lstrip(_BLANKS))
        if kind == "word_end":
            place = BEFORE_OPERAND if token["word"] == "return" else AFTER_KEY if place == AT_KEY else AFTER_OPERAND
        elif kind in ("double_end", "single_end", "template_end"):
            string = token[kind.removesuffix("_end")]
            if len(string) >= shortest and (place == AT_VALUE or JSON_IN_STRING.match(string)):
                strings += [string] if _is_promising(string.replace("\\\\", "\\_")) else []
            place = AFTER_KEY if place == AT_KEY else AFTER_OPERAND
        elif token["mark"] == "/":
            if at == len(text):
                return strings, (place, brackets, seen), at - 1
            if place in (AFTER_OPERAND, AFTER_PARENTHESIS, AFTER_KEY):
                place = BEFORE_OPERAND
            elif (rest := _REGEX_REST.match(text, at)) and rest[1]:
                place, at = AFTER_OPERAND, rest.end()
            else:
                return strings, (place, brackets, seen), at - 1
        elif kind == "mark":
            place, brackets, seen = _after_mark(token["mark"], place, brackets, seen)
    return strings, (place, brackets, seen), len(text)


def _after_mark(mark: str, place: int, brackets: int, seen: int) -> ScriptState:
    if (mark, place) in (("{", AFTER_PARENTHESIS), (">", AFTER_EQUALS)):
        seen |= SAW_CODE
    if mark in "([{,":
        if mark != ",":
            brackets = (brackets << 2 | _BRACKETS[mark]) & _BRACKETS_MASK
        return (BEFORE_OPERAND, BEFORE_OPERAND, AT_VALUE, AT_KEY)[brackets & 3], brackets, seen
    if mark in ")]}":
        brackets >>= 2
    if mark in ");" and not brackets:
        seen |= SAW_STATEMENT
    if mark == ":" and place == AFTER_KEY:
        return AT_VALUE, brackets, seen
    return _PLACE_AFTER.get(mark, BEFORE_OPERAND), brackets, seen


def _is_promising(string: str) -> bool:
    """Whether there are two gaps between words, or a script that needs none."""
    first = _GAP.search(string)
    return bool((first and _GAP.search(string, first.start() + 1)) or _UNSPACED.search(string))


def is_prose(string: str) -> bool:
    data = string.encode(errors="replace")
    code_marks = len(data) - len(data.translate(None, _CODE_MARKS))
    return code_marks <= 1 + _CODE_SHARE * len(data) and _PHRASE.search(string) is not None
