"""Rules, indexed so that a search tries only the few whose words it holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from model.searches.parser import Rule
from model.searches.patterns import Search, occurs, rarity

_INDEXED_NEEDS = 3


class RuleSet:
    """Each rule has up to three needs in the index. Bit `k * len(rules) + n` stands for need k of rule n."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._always_met = 0
        by_need: defaultdict[frozenset[str], int] = defaultdict(int)
        for number, rule in enumerate(rules):
            needs = [need for pattern in rule.required for need in pattern.needs]
            if len(needs) > _INDEXED_NEEDS:
                needs.sort(key=rarity, reverse=True)
            for k in range(_INDEXED_NEEDS):
                bit = 1 << (k * len(rules) + number)
                if k < len(needs):
                    by_need[needs[k]] |= bit
                else:
                    self._always_met |= bit
        by_term: defaultdict[str, int] = defaultdict(int)
        for need, bits in by_need.items():
            for term in need:
                by_term[term] |= bits
        # The words of one class have equal bits, and can share one integer.
        distinct: dict[int, int] = {}
        self._met_by = {term: distinct.setdefault(bits, bits) for term, bits in by_term.items()}

    def matching(self, search: Search) -> Iterator[Rule]:
        """The rules that match, and that no exception stops."""
        candidates = self._candidates(search)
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

    def _candidates(self, search: Search) -> int:
        met = self._always_met
        for bits in filter(None, map(self._met_by.get, search.terms)):
            met |= bits
        candidates = met
        for _ in range(1, _INDEXED_NEEDS):
            met >>= len(self._rules)
            candidates &= met
        return candidates
