"""The phrase files, put together: reads a search's words, and finds its rules and classes."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from model.searches.parser import IDIOM, PhraseFile, parse
from model.searches.patterns import Choice, Pattern, Search, occurs, rarest
from model.searches.rules import RuleSet
from model.searches.spelling import UNREAD, Speller

LANGUAGES = ("en", "pt", "es")


class Lexicon:
    """`ordinary` is as `Speller` takes it. Classes of one name in several files count as one."""

    def __init__(self, phrase_files: Sequence[PhraseFile], ordinary: Sequence[str]) -> None:
        rules = [rule for file in phrase_files for rule in file.rules]
        self.rules = RuleSet([rule for rule in rules if rule.topic != IDIOM])
        self._idioms = RuleSet([rule for rule in rules if rule.topic == IDIOM])
        self._terms = frozenset(term for file in phrase_files for term in file.terms)
        self._classes_of: dict[str, tuple[str, ...]] = {}
        self._phrases_with: dict[str, list[tuple[str, Pattern]]] = {}
        for file in phrase_files:
            for name, pattern in file.classes.items():
                self._index_class(name, pattern)
        self._fillers = self._terms_of("@filler")
        self._speller = Speller(self._terms, ordinary, self._terms_of("@joiner"))

    def read(self, words: Sequence[str]) -> Search:
        """Normalised words, with their spelling corrected, fillers dropped and idioms blanked."""
        search = Search([terms for terms in self._speller.read(words) if terms[0] not in self._fillers])
        hidden = 0
        for idiom in self._idioms.matching(search):
            hidden |= _covered(idiom.required[0], search)
        if hidden:
            return Search([UNREAD if hidden >> at & 1 else terms for at, terms in enumerate(search.readings)])
        return search

    def classes(self, search: Search) -> set[str]:
        """The names of the classes that have a word or a phrase in the search."""
        found: set[str] = set()
        for term in search.terms:
            found.update(self._classes_of.get(term, ()))
            for name, phrase in self._phrases_with.get(term, ()):
                if name not in found and occurs(phrase, search):
                    found.add(name)
        return found

    def count_unknown(self, search: Search) -> int:
        """How many words of four letters or more are in no phrase file."""
        return sum([len(terms[0]) > 3 and self._terms.isdisjoint(terms) for terms in search.readings])

    def _terms_of(self, name: str) -> frozenset[str]:
        return frozenset(term for term, names in self._classes_of.items() if name in names)

    def _index_class(self, name: str, pattern: Pattern) -> None:
        if isinstance(pattern, Choice):
            for term in pattern.terms:
                self._classes_of[term] = (*self._classes_of.get(term, ()), name)
            for phrase in pattern.longer:
                self._index_class(name, phrase)
        else:
            entry = name, pattern
            for term in rarest(pattern.needs):
                self._phrases_with.setdefault(term, []).append(entry)


@cache
def builtin_lexicon() -> Lexicon:
    common = parse(read_data("common.txt"), "common.txt")
    others = [parse(read_data(f"{name}.txt"), f"{name}.txt", common) for name in (*LANGUAGES, "concepts")]
    ordinary = [line for line in read_data("ordinary_words.txt").splitlines() if not line.startswith("#")]
    return Lexicon([common, *others], ordinary)


def read_data(name: str) -> str:
    return (files("model.searches") / "data" / name).read_text(encoding="utf-8")


def _covered(pattern: Pattern, search: Search) -> int:
    """The words within any match of the pattern, as bits."""
    covered = 0
    for at in range(len(search.readings)):
        if ends := pattern.ends(search, 1 << at):
            covered |= (1 << (ends.bit_length() - 1)) - (1 << at)
    return covered
