import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model import tally
from model.category import WRONG_BLOCK_RATES, Attribute, CategoryModel, load_model
from model.scoring import Scorer
from model.support.compiled import prefer_compiled
from model.text.markup import visible_text
from model.text.words import WordSplitter
from tests.support.samples import need, shared_records


def model_of(*attributes, **fields):
    fields = {"category": "c", "ranker": "weighted", "thresholds": dict.fromkeys(WRONG_BLOCK_RATES, 0.5)} | fields
    return CategoryModel(attributes=attributes, **fields)


def test_a_worked_example():
    gun = Attribute(terms=("gun", "guns"), preferred=1, phrase=1, passage=2, page=0.5)
    toy = Attribute(terms=("toy shop",), preferred=0, phrase=-9, passage=-9, page=-1)
    scorer = Scorer([model_of(gun, toy, bias=-3)])
    page = scorer.tally("Toy shop. Guns and a gun; toy shop")
    second = 1 / (1 + math.exp(-3 / 400))
    phrase, passage, whole = math.exp(-3 / 40) + second, 2 * (math.exp(-3 / 400) + second), 0.5 * (1 + second)
    whole -= 1 + 1 / (1 + math.exp(-6 / 400))
    assert page.sums(0) == pytest.approx((phrase, passage, whole))
    log_odds = -3 + phrase + passage + 5 * math.tanh(whole * 8 / math.sqrt(308) / 5)
    assert scorer.score(page) == pytest.approx(1 / (1 + math.exp(-log_odds)))
    assert [evidence.term for evidence in scorer.evidence(page)] == ["guns"]


def test_the_lexicographic_ranker_is_decided_by_the_first_difference():
    attributes = [Attribute(terms=(word,), preferred=int(word != "b")) for word in "abc"]
    scorer = Scorer([model_of(*attributes, ranker="lexicographic", scale=tuple("01234567"))])
    ranked = [scorer.score(scorer.tally(text)) for text in ("b", "b c", "z", "c", "a b", "a b c", "a", "a c")]
    assert ranked == sorted(set(ranked))


def counted(module, index, pieces):
    page = module.Tally(index)
    for piece in pieces:
        page.add(piece.encode(errors="replace"), WordSplitter().fold)
    return page.words, page.found(0, 10_000), page.sums(0), page.sums(1)


WORDS = st.sampled_from(["a", "ab", "é", "語"])
ATTRIBUTES = st.builds(
    Attribute,
    terms=st.lists(WORDS | st.builds("{} {}".format, WORDS, WORDS), min_size=1, max_size=3),
    preferred=st.just(1),
    **dict.fromkeys(("phrase", "passage", "page"), st.floats(-3, 3)),
)
MODELS = st.lists(st.lists(ATTRIBUTES, min_size=1, max_size=4).map(tuple), min_size=2, max_size=2)


@given(MODELS, st.lists(st.text("aAbÉé語x \0.\u00ad") | st.just("x " * 5000)))
def test_the_compiled_tally_equals_the_python_one(models, pieces):
    compiled = prefer_compiled(tally)
    need(compiled is not tally, "the compiled tally")
    expected = counted(tally, tally.Index(models), pieces)
    assert counted(compiled, compiled.Index(models), pieces) == expected
    assert counted(compiled, compiled.Index(models), [" ".join(pieces)]) == expected


def test_the_two_tallies_agree_on_real_pages():
    models = [load_model(f"builtin:{name}").attributes for name in ("violence", "social_networks")]
    indexes = {module: module.Index(models) for module in (tally, prefer_compiled(tally))}
    need(len(indexes) == 2, "the compiled tally")
    for record in shared_records("raw/web_pages"):
        in_python, compiled = (
            counted(module, index, [visible_text(record["html"])]) for module, index in indexes.items()
        )
        assert compiled == in_python
