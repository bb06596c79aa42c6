import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.searches.lexicon import Lexicon
from model.searches.parser import parse


def matches(rules, search):
    lexicon = Lexicon([parse(f"@pet = dog, guinea pig\n@filler = um\n== drugs\n{rules}", "test.txt")], [])
    return any(lexicon.rules.matching(lexicon.read(search.split())))


@pytest.mark.parametrize(
    ("rules", "match", "non_match"),
    [
        ("a b", "x a um b", "a x b"),
        ("a|b c, d", "b c", "b x"),
        ("my @pet|cat ran", "my guinea pig ran", "my guinea ran"),
        ("a [b, c d] e", "a e", "a c e"),
        ("hit/s", "hit", "hitter"),
        ("mat-/ar/o", "mato", "mat"),
        ("abus*", "abusive", "abu"),
        ("im #", "im 13", "im ten"),
        ("a _ b", "a xx b", "a xx xx b"),
        ("a .. b", "a xx xx xx b", "a xx xx xx xx b"),
        ("a ... b", "a xx xx xx xx b", "b a"),
        ("^ a $", "a", "a b"),
        ("a !(b c)", "a b", "a b c"),
        ("<not a", "not a a", "not a"),
        ("a & b, c", "b x a", "a"),
        ("a, b unless @pet", "a", "dog a"),
        ("a\n  |b\n  c", "b c", "b"),
        ("== gore unless b\na", "a", "a b"),
        ("bomb\n== idiom\nbath bomb", "bath bomb bomb", "bath bomb"),
    ],
)
def test_syntax(rules, match, non_match):
    assert matches(rules, match)
    assert not matches(rules, non_match)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a", "test.txt:1: this rule has no topic"),
        ("== drug", '"drug" is not a topic'),
        ("== drugs\n\n# note\nnão", 'test.txt:4: "não" is not a word'),
        ("== drugs\n@pet", "@pet is not defined"),
        ("@a = b\n@a = c", "@a is defined twice"),
        ("== drugs\n(a b", '"(" is not closed'),
        ("== drugs\na) b", '")" is out of place'),
        ("== drugs\na,", "a phrase is missing"),
        ("== drugs\na !", "need a word"),
        ("== drugs\n[a] ..", "could match with no words"),
    ],
)
def test_an_error_names_the_line_and_the_fault(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse(text, "test.txt")


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"ab()[],&!<^$|_=#\n ", "..", "@a", "==", "unless", "a/", "É"]), max_size=10))
def test_any_line_parses_or_is_refused_with_its_place(tokens):
    try:
        parse("== drugs\n" + " ".join(tokens), "test.txt")
    except ValueError as error:
        assert re.match(r"test\.txt:\d+: ", str(error))


# Each part of a rule, beside a regular expression that means the same over words of two letters.
PARTS = {
    "aa": "aa ",
    "aa|bb": "(aa |bb )",
    "(bb cc, aa)": "(bb cc |aa )",
    "[cc]": "(cc )?",
    "_": "(.. )?",
    "...": "(.. )*",
    "!bb": "(?!bb )",
    "<cc": "(?<!cc )",
    "$": "$",
}


@settings(max_examples=80)
@given(st.lists(st.sampled_from(list(PARTS)), max_size=4), st.lists(st.sampled_from(["aa", "bb", "cc"]), max_size=6))
def test_rules_agree_with_regular_expressions(parts, words):
    parts = ["aa|bb", *parts]
    expected = re.search("".join(map(PARTS.get, parts)), "".join(f"{word} " for word in words))
    assert matches(" ".join(parts), " ".join(words)) == bool(expected)
