"""The topics of one search, by the built-in rules and model, and by a school's own phrases."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from model.searches.classifier import Classifier, builtin_classifier
from model.searches.features import features
from model.searches.lexicon import Lexicon, builtin_lexicon
from model.searches.normalise import MAX_CHARACTERS, normalise
from model.searches.topics import TOPICS

# A child who tells of abuse names what was done: a threat, a picture, a drug. That is not seeking it.
_NAMED_IN_DISCLOSURES = frozenset(("violence", "gore", "pornography", "drugs"))
# The model knows only short texts, and a pasted paragraph holds enough pairs of classes to pass its threshold.
_MAX_MODEL_WORDS = 24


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

    def __init__(
        self, lexicon: Lexicon, classifier: Classifier, phrases: Mapping[str, Sequence[str]], harmless: Sequence[str]
    ) -> None:
        self._lexicon, self._classifier = lexicon, classifier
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
        found |= self._builtin_topics(words, is_abuse="abuse" in found)
        return tuple(topic for topic in self._order if topic in found) if found else ()

    def _builtin_topics(self, words: Sequence[str], *, is_abuse: bool) -> set[str]:
        search = self._lexicon.read(words)
        rules = list(self._lexicon.rules.matching(search))
        topics = {rule.topic for rule in rules} | ({"abuse"} if is_abuse else set())
        if "abuse" not in topics and len(words) <= _MAX_MODEL_WORDS:
            guess = self._classifier.topic(features(search, self._lexicon))
            # Where a rule has named a topic, the model may add only one that brings the child help.
            if guess and (not topics or guess not in _NAMED_IN_DISCLOSURES):
                topics.add(guess)
        if "abuse" in topics:
            return (topics - _NAMED_IN_DISCLOSURES) | {rule.topic for rule in rules if rule.is_certain}
        return topics


def load_judge(
    phrases: Mapping[str, Sequence[str]] = MappingProxyType({}), harmless: Sequence[str] = ()
) -> SearchJudge:
    """A judge with a school's own `phrases` by topic, built in or new, and its own exceptions.

    Both are plain words. No built-in exception applies to `phrases`. The words of a `harmless` phrase are taken out of
    a search, and the rest is judged.
    """
    return SearchJudge(builtin_lexicon(), builtin_classifier(), phrases, harmless)


def has_words(phrase: str) -> bool:
    """Whether a phrase could ever match: it has a word, and is no longer than the part of a search that is judged."""
    return len(phrase) <= MAX_CHARACTERS and bool(normalise(phrase))
