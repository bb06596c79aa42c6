"""The built-in rules, indexed so that a search tries only the few whose words it holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

from model.searches.parser import IDIOM, PhraseFile, Rule, parse
from model.searches.patterns import Search, occurs, rarity
from model.searches.spelling import Speller

LANGUAGES = ("en", "pt", "es")

_INDEXED_NEEDS = 3


class RuleSet:
    """The rules of some phrase files. Words of the class `@filler` are skipped wherever they stand."""

    def __init__(self, phrase_files: Sequence[PhraseFile], ordinary: Sequence[str]) -> None:
        self._rules = [rule for file in phrase_files for rule in file.rules]
        self._speller = Speller({term for file in phrase_files for term in file.terms}, ordinary)
        fillers = [file.classes["@filler"] for file in phrase_files if "@filler" in file.classes]
        self._fillers = frozenset((term,) for filler in fillers for need in filler.needs for term in need)
        self._idioms = sum(1 << number for number, rule in enumerate(self._rules) if rule.topic == IDIOM)
        self._always_met, self._met_by = _index(self._rules)

    def matches(self, words: Sequence[str]) -> list[Rule]:
        """The rules that normalised words match, exceptions considered."""
        readings = [terms for terms in self._speller.read(words) if terms not in self._fillers]
        if not (candidates := self._candidates(readings)):
            return []
        search = Search(readings)
        hidden = 0
        for idiom in self._matching(candidates & self._idioms, search):
            hidden |= _covered(idiom, search)
        if hidden:
            search = Search([() if hidden >> at & 1 else terms for at, terms in enumerate(readings)])
        return list(self._matching(candidates & ~self._idioms, search))

    def _candidates(self, readings: Sequence[Sequence[str]]) -> int:
        met = self._always_met
        for terms in readings:
            for term in terms:
                met |= self._met_by.get(term, 0)
        candidates = met
        for _ in range(1, _INDEXED_NEEDS):
            met >>= len(self._rules)
            candidates &= met
        return candidates

    def _matching(self, candidates: int, search: Search) -> Iterator[Rule]:
        while candidates:
            number = candidates.bit_length() - 1
            candidates ^= 1 << number
            rule = self._rules[number]
            for pattern in rule.required:
                if not pattern.ends(search, search.everywhere):
                    break
            else:
                if not any(occurs(exception, search) for exception in rule.exceptions):
                    yield rule


@cache
def builtin_rules() -> RuleSet:
    common = parse(_data("common.txt"), "common.txt")
    languages = [parse(_data(f"{language}.txt"), f"{language}.txt", common) for language in LANGUAGES]
    ordinary = [line for line in _data("ordinary_words.txt").splitlines() if not line.startswith("#")]
    return RuleSet([common, *languages], ordinary)


def _data(name: str) -> str:
    return (files(__package__) / "data" / name).read_text(encoding="utf-8")


def _index(rules: Sequence[Rule]) -> tuple[int, dict[str, int]]:
    """The needs that are always met, and those that each term meets. Bit `k * len(rules) + n` is need k of rule n."""
    always = 0
    by_need: defaultdict[frozenset[str], int] = defaultdict(int)
    for number, rule in enumerate(rules):
        needs = [need for pattern in rule.required for need in pattern.needs]
        if len(needs) > _INDEXED_NEEDS:
            needs.sort(key=rarity, reverse=True)
        for k in range(_INDEXED_NEEDS):
            if k < len(needs):
                by_need[needs[k]] |= 1 << k * len(rules) + number
            else:
                always |= 1 << k * len(rules) + number
    by_term: defaultdict[str, int] = defaultdict(int)
    for need, bits in by_need.items():
        for term in need:
            by_term[term] |= bits
    # The words of one class have equal bits, and can share one integer.
    distinct: dict[int, int] = {}
    return always, {term: distinct.setdefault(bits, bits) for term, bits in by_term.items()}


def _covered(idiom: Rule, search: Search) -> int:
    """The words within any match of the idiom's first pattern."""
    covered = 0
    for at in range(search.end.bit_length()):
        if ends := idiom.required[0].ends(search, 1 << at):
            covered |= (1 << ends.bit_length() - 1) - (1 << at)
    return covered
