import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.searches.normalise import MAX_CHARACTERS, normalise


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't don’t don´t", "dont dont dont"),
        ("NÃO, ¿por qué? nin\u0303o", "nao por que nino"),
        ("self-harm_r34 (18+)", "self harm r34 18"),
        ("k!ll $ex su*cide help! $5", "kill sex sucide help 5"),
        ("ｋｉｌｌ 𝐤𝐢𝐥𝐥 ki\u200bll", "kill kill kill"),
        ("Банда 帮派 हिन्दी", "банда 帮 派 हिन्दी"),
        ("lone\ud800half😀ok", "lone half ok"),
    ],
)
def test_words(text, words):
    assert normalise(text) == words.split()


@settings(max_examples=60)
@given(st.text(max_size=12))
def test_normalising_twice_changes_nothing(text):
    assert normalise(" ".join(normalise(text))) == normalise(text)


@settings(max_examples=40)
@given(st.text("abcçãéñ 1'-", max_size=30))
def test_case_and_accents_do_not_count(text):
    assert normalise(text.upper()) == normalise(text.translate(str.maketrans("çãéñ", "caen")))


def test_characters_that_expand_stay_bounded():
    assert len(" ".join(normalise("\ufdfa" * 10_000))) <= 3 * MAX_CHARACTERS
