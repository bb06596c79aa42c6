"""Reads phrase files, whose format is described at the top of data/common.txt."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from model.searches.patterns import Chain, Choice, Edge, Gap, Maybe, NotAfter, NotBefore, Pattern
from model.searches.topics import TOPICS

IDIOM = "idiom"
"""In place of a topic: the words that such a rule matches are harmless, and no other rule sees them."""

_TOKEN = re.compile(r"[()\[\],&!<^$]|[^\s()\[\],&!<^$]+")
_WORD = re.compile(r"[a-z0-9]+(?:-?(?:/[a-z0-9]+)+)?|[a-z0-9]{3,}\*|#")
_CLOSERS = frozenset((",", ")", "]", "&", "unless", ""))
_FIXED: dict[str, Pattern] = {
    "_": Gap(1),
    "..": Gap(3),
    "...": Gap(None),
    "^": Edge(is_start=True),
    "$": Edge(is_start=False),
}


class Rule(NamedTuple):
    topic: str
    required: tuple[Pattern, ...]
    exceptions: tuple[Pattern, ...]
    is_certain: bool
    """Whether its section has no exceptions."""
    place: str


@dataclass
class PhraseFile:
    rules: list[Rule] = field(default_factory=list)
    classes: dict[str, Pattern] = field(default_factory=dict)
    terms: set[str] = field(default_factory=set)
    """Every word, and every stem with its `*`."""


def parse(text: str, name: str, shared: PhraseFile | None = None) -> PhraseFile:
    """The rules of one file, which may use the classes of `shared`. A `ValueError` names the line and the fault."""
    parser = _Parser(shared.classes if shared else {})
    for number, line in _logical_lines(text):
        try:
            parser.read_line(line, f"{name}:{number}")
        except ValueError as error:
            raise ValueError(f"{name}:{number}: {error}") from None
    return parser.file


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    first, parts = 0, list[str]()
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("# ") or line == "#":
            continue
        if not (line[0] == " " and parts):
            if parts:
                yield first, "".join(parts)
            first, parts = number, []
        # A long list of words may break before a "|".
        parts.append(line.lstrip() if line.lstrip().startswith("|") else line)
    if parts:
        yield first, "".join(parts)


class _Parser:
    def __init__(self, shared: dict[str, Pattern]) -> None:
        self.file = PhraseFile()
        self._classes = dict(shared)
        self._topic = ""
        self._exceptions: tuple[Pattern, ...] = ()
        self._known = dict(_FIXED)
        self._tokens: list[str] = []
        """What is left of the line, last first, over an empty token that marks its end."""

    def read_line(self, line: str, place: str) -> None:
        tokens = self._tokens = ["", *reversed(_TOKEN.findall(line))]
        if self._accept("=="):
            self._topic = tokens.pop()
            if self._topic not in (*TOPICS, IDIOM):
                raise ValueError(f'"{self._topic}" is not a topic. Use one of {", ".join(TOPICS)} or {IDIOM}.')
            self._exceptions = self._unless()
        elif tokens[-2] == "=" and tokens[-1].startswith("@"):
            name, _ = tokens.pop(), tokens.pop()
            if name in self._classes:
                raise ValueError(f"{name} is defined twice. Add to the first, or choose another name.")
            self.file.classes[name] = self._classes[name] = _either(self._options())
        else:
            self.file.rules += self._rules(place)
        if tokens[-1]:
            raise ValueError(f'"{tokens[-1]}" is out of place. Check the brackets.')

    def _rules(self, place: str) -> list[Rule]:
        if not self._topic:
            raise ValueError('this rule has no topic. Put it below a heading such as "== drugs".')
        options = [self._required()]
        while self._accept(","):
            options.append(self._required())
        exceptions = self._unless() + self._exceptions
        return [Rule(self._topic, required, exceptions, not self._exceptions, place) for required in options]

    def _required(self) -> tuple[Pattern, ...]:
        required = [self._chain()]
        while self._accept("&"):
            required.append(self._chain())
        if not any(pattern.needs for pattern in required):
            raise ValueError("this rule could match with no words. Give it a word that is not optional.")
        return tuple(required)

    def _unless(self) -> tuple[Pattern, ...]:
        return tuple(self._options()) if self._accept("unless") else ()

    def _options(self) -> list[Pattern]:
        options = [self._chain()]
        while self._accept(","):
            options.append(self._chain())
        return options

    def _chain(self) -> Pattern:
        parts = []
        while self._tokens[-1] not in _CLOSERS:
            parts.append(self._part())
        if not parts:
            raise ValueError("a phrase is missing. Look for a spare comma or empty brackets.")
        return parts[0] if len(parts) == 1 else Chain(parts)

    def _part(self) -> Pattern:
        if self._tokens[-1] in _CLOSERS:
            raise ValueError('"!" and "<" need a word or a bracket after them.')
        token = self._tokens.pop()
        if known := self._known.get(token):
            return known
        if token in ("(", "["):
            inner, closer = _either(self._options()), ")" if token == "(" else "]"
            if not self._accept(closer):
                raise ValueError(f'"{token}" is not closed. Add "{closer}".')
            return inner if token == "(" else Maybe(inner)
        if token in ("!", "<"):
            return NotBefore(self._part()) if token == "!" else NotAfter(self._part())
        pattern = self._known[token] = self._words(token)
        return pattern

    def _words(self, token: str) -> Pattern:
        terms: list[str] = []
        options: list[Pattern] = []
        for word in token.split("|"):
            if word.startswith("@"):
                if word not in self._classes:
                    raise ValueError(f"{word} is not defined. Define it above this line.")
                options.append(self._classes[word])
            elif not _WORD.fullmatch(word):
                raise ValueError(f'"{word}" is not a word. Write it in lower case, with no accents or apostrophes.')
            elif "/" in word:
                base, *endings = word.split("/")
                terms += [base.rstrip("-") + ending for ending in endings] + ([] if base[-1] == "-" else [base])
            else:
                terms.append(word)
        if terms := list(map(sys.intern, terms)):
            self.file.terms.update(terms)
            options.append(Choice(frozenset(terms)))
        return _either(options)

    def _accept(self, token: str) -> bool:
        if found := self._tokens[-1] == token:
            self._tokens.pop()
        return found


def _either(options: list[Pattern]) -> Pattern:
    if len(options) == 1:
        return options[0]
    terms: set[str] = set()
    longer: list[Pattern] = []
    for option in options:
        if type(option) is Choice:
            terms |= option.terms
            if option.longer:
                # Sharing a class's phrases, instead of copying them, keeps loading quick.
                longer.append(option)
        else:
            longer.append(option)
    return Choice(frozenset(terms), longer)
