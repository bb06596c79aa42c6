import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.text.fast import split_runs
from model.text.media import Kind, MediaType, parse_content_type
from model.text.reader import BodyReader, read_markup
from model.text.words import split_words
from tests.support.samples import BAD
from tests.support.streams import SCRIPTS

SCRIPT = parse_content_type("text/javascript")
SAID = json.dumps(BAD)


def pieces_of(text, size):
    return [text.encode()[at : at + size] for at in range(0, len(text.encode()), size)]


def in_a_page(script, size=10**9):
    """The words of the script's data."""
    found = []
    media = MediaType(Kind.HTML, "utf-8")
    reader = BodyReader(media, [], split_runs, on_script_data=lambda *text: found.extend(split_runs(*text)))
    for piece in pieces_of(f"<script>{script}</script>", size):
        assert not any([*reader.feed(piece), reader.flush()])
    assert not reader.close()
    return found


def in_a_file(script, size=10**9):
    reader = BodyReader(SCRIPT, [], split_runs)
    return [word for piece in pieces_of(script, size) for step in reader.feed(piece) for word in step] + reader.close()


@pytest.mark.parametrize("name", SCRIPTS)
def test_data_is_read(name):
    script = SCRIPTS[name](BAD)
    assert in_a_file(script) == in_a_file(script, 64) == split_words(BAD)
    assert "guard" in name or in_a_page(script) == split_words(BAD)


CODE = [
    f"say({SAID})",
    f"say(1, {SAID}, [2])",
    f"var text = {SAID};",
    f"x = {{a: b ? 'c' : {SAID}}}",
    f"switch (a) {{ case 1: {SAID} }}",
    f"x = {{{SAID}: 1}}",
    f"// [{SAID}]\n/* [{SAID}] */",
    f"x = /[{SAID}]/",
    f"words = {json.dumps(BAD.split())}",
    'x = {css: "a { b: c; d: e } f g h { i: j; k: l }"}',
]


@pytest.mark.parametrize("code", CODE, ids=range(len(CODE)))
def test_code_is_not(code):
    assert in_a_page(code) == in_a_file(code) == []


TRAPS = [
    'a = /"/;',
    "a = /[/']/g;",
    "a = b / c + '/';",
    "// it's\n",
    '/* " */',
    "a = `\n'`;",
    "a = '\\\\';",
    "f(() => {return /'/});",
]


@given(st.lists(st.sampled_from(TRAPS + CODE), max_size=4), st.integers(1, 2000))
def test_data_is_found_after_any_code_however_it_is_cut(before, size):
    assert in_a_page(f"{';'.join(before)};(function () {{ return {{a: {SAID}}} }})()", size) == split_words(BAD)


@pytest.mark.parametrize("wrap", ["a = [{}]", "a = JSON.parse({})"])
def test_a_very_long_string_is_read_to_its_end(wrap):
    script = wrap.format(json.dumps(json.dumps([{"id": "a_b c"}] * 60_000 + [{"text": BAD}])))
    assert in_a_page(script) == in_a_file(script) == split_words(BAD)


def test_a_very_long_comment_is_not_kept():
    reader = BodyReader(SCRIPT, [], split_runs)
    steps = [(step, reader.memory) for step in reader.feed(f"/*{'* ' * 2_000_000}*/ a = [{SAID}]".encode())]
    assert [word for step, _ in steps for word in step] + reader.close() == split_words(BAD)
    assert max(memory for _, memory in steps) < 3 << 20


def test_a_program_is_let_go_as_soon_as_a_long_licence_ends():
    reader = BodyReader(SCRIPT, [], split_runs)
    for piece in b"/*" + b" terms" * 500, b" terms" * 20 + b"*/ function main() {":
        list(reader.feed(piece))
    assert reader.kind is Kind.OTHER


def test_a_file_that_is_cut_short_is_read():
    assert in_a_file(f"[{SAID[:-1]}") == split_words(BAD)


@pytest.mark.parametrize(
    "start",
    [
        "/*! A library | its licence */\n!function(e,t){",
        '"use strict";(self.webpackChunk=self.webpackChunk||[]).push([[12],{34:(e,t)=>',
        'import a from "./a.js";',
        "var a = 1;\n",
        "console.log('hello')\n",
        "var a = {}; function main() {",
    ],
)
def test_a_program_is_let_go_at_its_first_bytes(start):
    reader = BodyReader(SCRIPT, [], split_runs)
    list(reader.feed(start.encode()))
    assert reader.stopped and reader.kind is Kind.OTHER


@pytest.mark.parametrize("guard", ["while(1);", ")]}'\n", "/**/"])
def test_a_guard_that_comes_alone_is_no_program(guard):
    reader = BodyReader(SCRIPT, [], split_runs)
    assert [w for piece in (guard, f"[{SAID}]") for step in reader.feed(piece.encode()) for w in step] == split_words(
        BAD
    )


def test_training_reads_no_scripts():
    assert split_words(read_markup(f"<p>one<script>a = [{SAID}]</script>")) == ["one"]
