import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.text.words import WordSplitter, split_words


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t kill -9 it_now", "don t kill it now"),
        ("AÇÃO ac\u0327a\u0303o", "ação ação"),
        ("Straße STRASSE İstanbul", "strasse strasse istanbul"),
        ("ｋｉｌｌ 𝐤𝐢𝐥𝐥 ﬁght", "kill kill fight"),
        ("ki\u00adl\u200bl\0ed", "killed"),
        ("war—peace\u00a0now😀ok", "war peace now ok"),
        ("寿司とrice", "寿 司 と rice"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("lone\ud800half", "lone half"),
    ],
)
def test_words(text, words):
    assert split_words(text) == words.split()


@given(st.lists(st.text(max_size=30)))
def test_pieces_read_as_the_whole(pieces):
    splitter = WordSplitter()
    parts = [splitter.finished_part(piece).decode() for piece in [*pieces, " "]]
    assert [word for part in parts for word in split_words(part)] == split_words("".join(pieces))


@given(st.text(st.characters(max_codepoint=0x24F, categories=["L", "Zs", "P"])))
def test_composition_makes_no_difference(text):
    assert split_words(unicodedata.normalize("NFD", text)) == split_words(text)


@given(st.text())
def test_a_distant_accent_changes_no_other_word(text):
    assert split_words(f"{text} é") == [*split_words(text), "é"]
