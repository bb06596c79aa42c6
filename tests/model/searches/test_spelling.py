import pytest

from model.searches.spelling import Speller

SPELLER = Speller(
    ["quiero", "suicide", "porn", "kill", "myself", "rape", "seed", "tortura", "abus*", "kg"],
    ["abused abusive", "kiln"],
    frozenset(["myself"]),
)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("sucide suiicide suiicde suivide", "suicide suicide suicide suicide"),
        ("kiero killll", "quiero kill"),
        ("p0rn", "porn"),
        ("p o r n", "porn"),
        ("killmyself", "kill myself"),
        ("abusve", "abusive"),
        ("35kg", "35 kg"),
        # An ordinary word, a short word, an unlikely slip and a compound stay as they are.
        ("kiln pork tortuga rapeseed", "kiln pork tortuga rapeseed"),
    ],
)
def test_likeliest_spelling(typed, read):
    assert [terms[0] for terms in SPELLER.read(typed.split())] == read.split()


def test_a_word_is_also_read_as_its_stem_and_digits_as_a_number():
    assert SPELLER.read(["abusive", "13"]) == [("abusive", "abus*"), ("13", "#")]
