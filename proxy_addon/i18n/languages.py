"""The languages that have a catalogue, and choosing a reader's."""

import re
from collections.abc import Container
from pathlib import Path

# They are read now, as there may be no file descriptor to spare later, and parsed when first needed.
CATALOGUES = {path.stem: path.read_bytes() for path in sorted((Path(__file__).parent / "locale").glob("*.po"))}
LANGUAGES = ("en", *CATALOGUES)
_WISH = re.compile(r"\s*([a-z]+)[a-z0-9-]*\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?))?")


def choose_language(accept_language: str, among: Container[str] = LANGUAGES) -> str:
    """The language that the browser likes best among ours, or English."""
    wishes = (_WISH.match(wish) for wish in accept_language.lower().split(",")[:32])
    known = [(wish[1], float(wish[2] or 1)) for wish in wishes if wish and wish[1] in among]
    return max((wish for wish in known if wish[1]), key=lambda wish: wish[1], default=("en", 1))[0]
