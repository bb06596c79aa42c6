from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.support.errors import UserError
from model.text.words import split_words
from training.corpora.seed_terms import MAX_SEEDS, parse_seed_terms, read_seed_terms

TEXT = "# mine\ncasino, casinos\n\n[PT-br]\napostas grátis\nbônus, bonus # with and without\n[json]\nbet id\n"
SEEDS = {"": [("casino", "casinos")], "pt": [("apostas grátis",), ("bônus", "bonus")], "json": [("bet id",)]}


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.upper().replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace(",", ";").encode("utf-8-sig"),
        TEXT.replace(",", "\t").replace("]", "],,").encode(),
        (TEXT + "Bet-ID\n").encode(),
    ],
    ids=["clean", "capitals in UTF-16", "semicolons", "from a spreadsheet", "a term twice"],
)
def test_a_list_as_people_save_it(tmp_path, data):
    (tmp_path / "seeds.txt").write_bytes(data)
    assert read_seed_terms(tmp_path / "seeds.txt") == SEEDS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nno deposit bonus", "line 2: 'no deposit bonus' is 3 words"),
        ("gambl*", "line 1: 'gambl\\*' has a wildcard"),
        ("[Portuguese]\na", "line 1: '\\[Portuguese\\]' names no language"),
        ("# nothing\n[en]\n", "no seed terms"),
        ("\n".join(f"{'a' * (n // 30 + 1)} {'b' * (n % 30 + 1)}" for n in range(600)), f"line {MAX_SEEDS + 1}: "),
    ],
    ids=range(5),
)
def test_a_bad_list_is_refused_with_its_line(text, message):
    with pytest.raises(UserError, match=f"s.txt: {message}"):
        parse_seed_terms(text, "s.txt")


@given(st.text("aBé語1[]#,; \n\t-en"))
def test_whatever_is_accepted_can_be_counted_and_is_there_once(text):
    with suppress(UserError):
        for seeds in parse_seed_terms(text, "s.txt").values():
            terms = [term for forms in seeds for term in forms]
            assert len(set(terms)) == len(terms)
            assert all(term.count(" ") < 2 and split_words(term) == term.split(" ") for term in terms)
