"""The topics of one search, by the built-in rules and a school's own phrases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from model.searches.normalise import MAX_CHARACTERS, normalise
from model.searches.rules import RuleSet, builtin_rules
from model.searches.topics import TOPICS

# A child who tells of abuse names what was done: a threat, a picture, a drug. That is not seeking it.
_NAMED_IN_DISCLOSURES = frozenset(("violence", "gore", "pornography", "drugs"))


class _Phrases:
    """Plain phrases, found as consecutive whole words."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {tuple(normalise(phrase)) for phrase in phrases if has_words(phrase)}
        self._lengths: dict[str, set[int]] = {}
        for phrase in self._phrases:
            self._lengths.setdefault(phrase[0], set()).add(len(phrase))

    def find(self, words: Sequence[str]) -> Iterator[range]:
        for start, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                if start + length <= len(words) and tuple(words[start : start + length]) in self._phrases:
                    yield range(start, start + length)


class SearchJudge:
    """Made by `load_judge`. Threads may share one."""

    def __init__(self, rules: RuleSet, phrases: Mapping[str, Sequence[str]], harmless: Sequence[str]) -> None:
        self._rules = rules
        self._own = {topic: _Phrases(listed) for topic, listed in phrases.items()}
        self._harmless = _Phrases(harmless)
        self._order = tuple(dict.fromkeys((*TOPICS, *phrases)))

    def topics(self, search: str) -> tuple[str, ...]:
        """The worrying topics of a search, if any: in the order of `TOPICS`, and then the school's own."""
        words = normalise(search)
        for span in list(self._harmless.find(words)):
            # Blanks keep the words on either side from joining into a phrase that nobody typed.
            words[span.start : span.stop] = [""] * len(span)
        found = {topic for topic, phrases in self._own.items() if any(phrases.find(words))}
        rules = self._rules.matches(words)
        if "abuse" in found or any(rule.topic == "abuse" for rule in rules):
            rules = [rule for rule in rules if rule.is_certain or rule.topic not in _NAMED_IN_DISCLOSURES]
        found.update(rule.topic for rule in rules)
        return tuple(topic for topic in self._order if topic in found) if found else ()


def load_judge(
    phrases: Mapping[str, Sequence[str]] = MappingProxyType({}), harmless: Sequence[str] = ()
) -> SearchJudge:
    """A judge with a school's own `phrases` by topic, built in or new, and its own exceptions.

    Both are plain words. No built-in exception applies to `phrases`. The words of a `harmless` phrase are taken out of
    a search, and the rest is judged.
    """
    return SearchJudge(builtin_rules(), phrases, harmless)


def has_words(phrase: str) -> bool:
    """Whether a phrase could ever match: it has a word, and is no longer than the part of a search that is judged."""
    return len(phrase) <= MAX_CHARACTERS and bool(normalise(phrase))
