"""Which words a model may count, and which of them are forms of one word."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import Stemmer

from model.support.arrays import Int32Array
from model.text.json_keys import JSON_KEYS
from training.dataset.documents import Document, TokenizedCorpus

_STEMMERS = dict(
    pair.split(":")
    for pair in """da:danish de:german en:english es:spanish fi:finnish fr:french it:italian nl:dutch no:norwegian
    pt:portuguese ro:romanian ru:russian sv:swedish tr:turkish""".split()
)
# These write ordinary nouns with a capital.
_CAPITALISING = frozenset({"de", JSON_KEYS})
_SEX = frozenset({"sex", "sexo", "sesso"})
_MIN_PAGES = 2
_MIN_NEW_WORD_LENGTH, _MAX_WORD_LENGTH = 4, 30


def is_sensitive(word: str) -> bool:
    """Whether the word is for a religion, an ethnicity, a sex or an orientation."""
    whole, beginnings = _sensitive()
    return word in whole or word.startswith(beginnings)


def is_allowed_seed(term: str) -> bool:
    """A pair may have the word "sex", as in "sex cams", where it names a subject and not a kind of person."""
    words = term.split(" ")
    return not any(is_sensitive(word) and not (len(words) > 1 and word in _SEX) for word in words)


def is_ordinary_word(corpus: TokenizedCorpus, word: str) -> bool:
    """For fine-tuning on a few pages: whether a word is neither sensitive nor shown there to be a name.

    A list of titles, or a text all in one case, shows no word to be one, and must still be able to teach its words.
    """
    is_name = 1.5 * corpus.capitalised[word] >= max(corpus.lower_case[word], 1)
    return not is_name and _MIN_NEW_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH and not is_sensitive(word)


def stem_groups(corpus: TokenizedCorpus, pages: Sequence[Document], taught: Collection[str]) -> Int32Array:
    """For each word's number, that of its stem, or -1 for a word that must not be counted.

    Each word is stemmed in the language where it is commonest. Where capitals cannot tell names from other words, only
    the `taught` languages, of which there are enough examples, are let in.
    """
    sizes = Counter(page.language for page in pages)
    languages = [language for language, _ in sizes.most_common(8)]
    uses = np.zeros((len(languages), len(corpus.numbers)))
    for page in pages:
        if page.language in languages:
            uses[languages.index(page.language), page.words] += 1
    # Smoothed, so that a language with few pages does not claim words by chance.
    home = np.argmax(uses / (np.array([[sizes[language]] for language in languages]) + 300), axis=0)
    # Headlines, or texts all in one case, say nothing of which words are names.
    knows_case = corpus.lower_case.total() > 5 * len(corpus.pages)

    groups, stems = np.full(len(corpus.numbers), -1, np.int32), dict[tuple[int, str], int]()
    words = list(corpus.numbers)
    is_caseless = np.array([word.upper() == word for word in words])
    hides_names = (uses @ is_caseless > uses.sum(axis=1) / 4) | [code in _CAPITALISING for code in languages]
    for number in np.flatnonzero(uses.sum(axis=0) >= _MIN_PAGES).tolist():
        word, language = words[number], int(home[number])
        lower, capital = corpus.lower_case[word], corpus.capitalised[word]
        if hides_names[language]:
            is_common = languages[language] in taught
        else:  # In a language with capitals, a caseless word is mostly a language's name in a menu.
            is_common = not is_caseless[number] and (lower > 1.5 * capital if knows_case else capital <= lower)
        if is_common and len(word) <= _MAX_WORD_LENGTH and not is_sensitive(word):
            groups[number] = stems.setdefault((language, _stem(word, languages[language])), len(stems))
    return groups


@lru_cache(maxsize=1 << 18)
def _stem(word: str, language: str) -> str:
    language = "en" if language == JSON_KEYS else language
    # A stemmer keeps state, so threads cannot share one.
    return str(Stemmer.Stemmer(_STEMMERS[language], 0).stemWord(word)) if language in _STEMMERS else word


@cache
def _sensitive() -> tuple[frozenset[str], tuple[str, ...]]:
    lines = Path(__file__).with_name("sensitive.txt").read_text(encoding="utf-8").splitlines()
    words = [word for line in lines if not line.startswith("#") for word in line.split()]
    return frozenset(words), tuple(word[:-1] for word in words if word.endswith("*"))
