"""The compiled loops give what the Python ones do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.text import fast, loops, markup
from tests.support.samples import need, shared_records


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    need(fast.IS_COMPILED, "the compiled loops, which the install builds where there is a C compiler")


@given(st.binary() | st.text().map(str.encode))
def test_split_runs(data):
    assert fast.split_runs(data, lambda run: (run.hex(), "")) == loops.split_runs(data, lambda run: (run.hex(), ""))


@given(
    st.lists(st.sampled_from([*'""\\\\un3 a\t\n\xa0é😀語', "\\u0020", "\\u00a0", "\\u30"])).map("".join),
    st.integers(0, 4),
)
def test_split_strings(text, shortest):
    assert fast.split_strings(text, shortest) == loops.split_strings(text, shortest)


@given(st.lists(st.sampled_from([*"aé_1²٣,;! \n\x1f\xa0{語😀\ud800", "word ", "語語語"])).map("".join) | st.text())
def test_is_prose(string):
    assert fast.is_prose(string) == loops.is_prose(string)


def both_ways(page):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markup, "read_tokens", loops.read_tokens)
        in_python = markup.visible_text(page)
    return markup.visible_text(page), in_python


TAGS = st.builds(
    "<{}{} {}>text".format,
    st.sampled_from(["", "/"]),
    st.sampled_from(["p", "b", "img", "input", "script", "template", "svg", "title", "noscript", "!--", "?x", "é"]),
    st.sampled_from(["", "alt=a", "aria-label=b alt", "/", "type=json", "--"]),
)


@given(st.lists(TAGS | st.text(max_size=3)).map("".join))
def test_read_tokens(page):
    compiled, in_python = both_ways(page)
    assert compiled == in_python


def test_read_tokens_on_real_pages():
    for record in shared_records("raw/web_pages"):
        compiled, in_python = both_ways(record["html"])
        assert compiled == in_python
