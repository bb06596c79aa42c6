import gzip
import json
import zlib

import brotlicffi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.text.codings import PIECE, Decompressor, zstd
from model.text.fast import split_runs
from model.text.media import Kind, MediaType, parse_content_type
from model.text.reader import BodyReader, read_words
from model.text.words import split_words

ENCODERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotlicffi.compress, "zstd": zstd.compress}
STACKS = st.lists(st.sampled_from(list(ENCODERS)), max_size=3)
KINDS = st.sampled_from(Kind)


def encode(body, codings):
    for coding in codings:
        body = ENCODERS[coding](body)
    return body


def in_pieces(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


@given(st.binary(max_size=60), st.sampled_from([1, 3, PIECE // 16, PIECE // 8]), STACKS, st.sampled_from([1, 7, 10**6]))
def test_codings_round_trip_in_bounded_pieces(unit, repeats, codings, size):
    body, decompressor = unit * repeats, Decompressor(codings)
    size = size if codings else 10**6
    pieces = [piece for data in in_pieces(encode(body, codings), size) for piece in decompressor.feed(data)]
    assert b"".join(pieces) == body
    assert all(len(piece) <= PIECE for piece in pieces)


@given(st.binary(), KINDS, STACKS, st.sampled_from([None, "utf-16", "shift_jis", "iso-2022-jp", "x", "é"]), st.data())
def test_no_damage_raises(body, kind, codings, charset, data):
    body = bytearray(encode(body, codings))
    if body:
        body[data.draw(st.integers(0, len(body) - 1))] ^= data.draw(st.integers(0, 255))
    reader = BodyReader(MediaType(kind, charset), codings, split_runs)
    words = [w for piece in in_pieces(bytes(body), 5) for step in [*reader.feed(piece), reader.flush()] for w in step]
    assert all(word.split() == [word] for word in words + reader.close())


SENTENCES = st.lists(st.sampled_from(["ação", "word", "Other", 'say "this"', "new\nline"]), min_size=1).map(
    lambda words: "it is so that " + " ".join(words)
)


@given(st.lists(SENTENCES, unique=True), st.booleans(), st.integers(1, 40))
def test_json_gives_its_sentences_however_it_is_cut(sentences, escaped, size):
    body = json.dumps([{"id": "a1_b2\\", "text": text} for text in sentences], ensure_ascii=escaped).encode()
    reader = BodyReader(MediaType(Kind.JSON, "utf-8"), [], split_runs)
    words = [word for piece in [b" " * 2000, *in_pieces(body, size)] for step in reader.feed(piece) for word in step]
    assert words + reader.close() == split_words(" ".join(sentences))


@pytest.mark.parametrize(
    ("header", "media"),
    [
        ("text/html", MediaType(Kind.HTML)),
        (' Text/HTML ; Charset="UTF-8"', MediaType(Kind.HTML, "utf-8")),
        ("text/html;charset=gbk, text/html", MediaType(Kind.HTML, "gbk")),
        ("text/plain;charset=gbk, text/html, */*, junk", MediaType(Kind.HTML)),
        ('text/html; note="a, image/png"', MediaType(Kind.HTML)),
        ("application/ld+json", MediaType(Kind.JSON)),
        ("text/event-stream; charset=gbk", MediaType(Kind.EVENTS, "utf-8", is_stream=True)),
        ("application/x-javascript", MediaType(Kind.SCRIPT)),
        ("image/svg+xml", MediaType(Kind.OTHER)),
        ("application/octet-stream", MediaType(Kind.OTHER)),
        ("", MediaType(Kind.UNLABELLED)),
    ],
)
def test_content_types(header, media):
    assert parse_content_type(header) == media


@given(st.text(), st.sampled_from(["text/html", "TEXT/HTML; x=y"]))
def test_the_last_type_wins_whatever_came_before(junk, last):
    assert parse_content_type(f"{junk.replace(chr(34), '')}, {last}").kind is Kind.HTML


RUSSIAN = "Съешь же ещё этих мягких французских булок да выпей чаю"


@pytest.mark.parametrize(
    ("start", "text", "codec", "header"),
    [
        ("<meta charset=koi8-r>", RUSSIAN, "koi8-r", None),
        ("<meta http-equiv=Content-Type content='text/html; charset=cp1251'>", RUSSIAN, "cp1251", "nonsense"),
        ("<meta charset=utf-8>", RUSSIAN, "koi8-r", "koi8-r"),
        ("<!-- <meta charset=koi8-r> -->", RUSSIAN, "utf-8", None),
        (" " * 5000 + "<meta charset=koi8-r>", RUSSIAN, "koi8-r", None),
        ("<?xml version='1.0' encoding='koi8-r'?>", RUSSIAN, "koi8-r", None),
        ("", RUSSIAN, "cp1251", None),
        ("", "cœur", "cp1252", "iso-8859-1"),
        (" " * 100_000, "ação", "cp1252", None),
        (" " * 100_000, "ação", "utf-8", None),
        ("\ufeff", "ação", "utf-8", "windows-1252"),
    ],
    ids=range(11),
)
def test_charsets(start, text, codec, header):
    assert read_words((start + text).encode(codec), MediaType(Kind.HTML, header)) == split_words(text)


def test_a_layer_that_gives_nothing_still_counts_towards_the_ceiling():
    skipped = b"\x50\x2a\x4d\x18" + (1 << 30).to_bytes(4, "little") + bytes(40 << 20)
    reader = BodyReader(MediaType(Kind.HTML), ["zstd", "gzip"], split_runs)
    assert not any(list(reader.feed(gzip.compress(skipped, 1))))
    assert reader.at_ceiling


def test_an_unfinished_escape_loses_no_text():
    assert read_words(b"kept \x1b$" + b"(" * 12, MediaType(Kind.PLAIN, "iso-2022-jp"))[0] == "kept"
