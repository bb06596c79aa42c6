"""Lists the ordinary words that the search judge must not take for misspellings.

python -m training.features.ordinary_words CORPUS.jsonl.gz... > model/searches/data/ordinary_words.txt
"""

import gzip
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from model.searches.normalise import normalise
from model.text.reader import read_markup
from model.text.words import split_words

# A word on fewer pages may itself be a misspelling.
_MIN_PAGES = 2
_MOST_WORDS = {"en": 32_000, "pt": 16_000, "es": 20_000, "de": 3000, "fr": 3000, "it": 3000}
# Everyday words that news and lessons lack, and that lie one slip from a word of the phrase files.
_EVERYDAY = """
abraza amarre armadura balao balde beaker bodas caspa cazar cegar cenoura cera cerdo chinas chutar cigarra clavos comio
conos corro costela costra crente despierto escova falda fone fritura fungos galleta gatera goth grano growling inflar
inhaler jaula lince lloro lloras maca mamao mangas mentos misa monas mula nadar nudos osos pata patos pelee penne perua
platano pololo prego quedada raspe raspar regano ripper sacude secar snacking snores tapo tiras torco tortuga tronos
vello
""".split()
_HEADING = """\
# Words that spelling correction leaves alone, one line for each first three letters. These are the words on most pages
# of the lessons, news and pages in each language, listed by `python -m training.features.ordinary_words`."""


def ordinary_words(pages: Iterable[tuple[str, str]]) -> list[str]:
    """The normalised words on most pages of each language, sorted. A page is its language and its text."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for language, text in pages:
        if language in _MOST_WORDS:
            counts[language].update(sorted(set(split_words(text))))
    words = {
        normalised
        for language, count in counts.items()
        for word, page_count in count.most_common(_MOST_WORDS[language])
        if page_count >= _MIN_PAGES
        for normalised in normalise(word)
    }
    return sorted(word for word in words.union(_EVERYDAY) if len(word) >= 3 and word.isascii())


def _pages(paths: Iterable[Path]) -> Iterator[tuple[str, str]]:
    for path in paths:
        with gzip.open(path) as lines:
            for page in map(json.loads, lines):
                yield page.get("lang"), page.get("text") or read_markup(page.get("html") or "")


def main() -> None:
    print(_HEADING)
    for _, words in groupby(ordinary_words(_pages(map(Path, sys.argv[1:]))), lambda word: word[:3]):
        print(*words)


if __name__ == "__main__":
    main()
