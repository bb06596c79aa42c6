"""The compiled loops give what the Python ones do."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.text import fast, loops, markup, script
from model.text.prose import Workload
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


SCRIPT_PARTS = [*"\"'`\\/*[]{}(),:;=>\n a1é語😀", "return", "\\x7b", " b c d", '"a b c"', "/*", "*/", "//"]


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(SCRIPT_PARTS)).map("".join), st.integers(0, 6), st.integers(0, 2**64 - 1), st.booleans()
)
def test_scan_script(text, place, brackets, until_code):
    arguments = text, (place, brackets, 0), 2, until_code
    assert fast.scan_script(*arguments) == loops.scan_script(*arguments)


def text_and_data(page):
    data = []
    reader = markup.VisibleText(Workload(), script_data=data)
    return reader.feed(page) + reader.close(), "".join(data)


def both_ways(page):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markup, "read_tokens", loops.read_tokens)
        patch.setattr(script, "scan_script", loops.scan_script)
        in_python = text_and_data(page)
    return text_and_data(page), in_python


TAGS = st.builds(
    "<{}{} {}>text".format,
    st.sampled_from(["", "/"]),
    st.sampled_from(["p", "b", "img", "input", "script", "template", "svg", "title", "noscript", "!--", "?x", "é"]),
    st.sampled_from(["", "alt=a", "aria-label=b alt", "/", "type=json", "--"]),
)


@given(st.lists(TAGS | st.text(max_size=3) | st.just('["one two three"]')).map("".join))
def test_read_tokens(page):
    compiled, in_python = both_ways(page)
    assert compiled == in_python


def test_read_tokens_on_real_pages():
    for record in shared_records("raw/web_pages"):
        compiled, in_python = both_ways(record["html"])
        assert compiled == in_python
