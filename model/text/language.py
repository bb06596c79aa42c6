"""Which language a text is in."""

from turbohtml.detect import detect_language

_SAMPLE = 1500
# The detector gives ISO 639-3. Corpora and stemmers use the two-letter codes, where there is one.
_SHORT_CODES = dict(
    pair.split(":")
    for pair in """ara:ar cat:ca ces:cs cmn:zh dan:da deu:de ell:el eng:en est:et fin:fi fra:fr heb:he hin:hi hun:hu
    ind:id ita:it jpn:ja kor:ko lit:lt nld:nl nob:no pol:pl por:pt ron:ro rus:ru spa:es srp:sr swe:sv tha:th tur:tr
    ukr:uk vie:vi""".split()
)


def language_of(text: str) -> str:
    """The code of the language in the longest lines of `text`, where the prose is, or "und" if there is none."""
    lines = sorted((line.strip() for line in text.splitlines()), key=len, reverse=True)
    code = detect_language(" ".join(lines[:100])[:_SAMPLE]).language or "und"
    return _SHORT_CODES.get(code, code)


def normal_language(tag: str) -> str:
    """`pt` for `pt-BR`, `PT_br` or `por`."""
    code = tag.strip().lower().replace("_", "-").partition("-")[0]
    return _SHORT_CODES.get(code, code)
