import math

import pytest

from model.searches.classifier import BIAS, Classifier
from model.searches.features import features
from model.searches.lexicon import builtin_lexicon
from training.dataset.searches import HARMLESS, Labelled
from training.fit.searches import fit

WEIGHTS = {
    BIAS: (-500,) * 6,
    "knife": (0, 550, 600, -900, 0, 0),
    "buy": (0, -100, 0, 0, 0, 0),
    "kitchen": (0, -300, -300, 0, 0, 0),
}


@pytest.mark.parametrize(
    ("present", "topic"),
    [("", None), ("knife buy unknown", "violence"), ("knife", "abuse"), ("knife kitchen", None)],
)
def test_the_likeliest_topic_wins_with_a_head_start_for_abuse(present, topic):
    assert Classifier(WEIGHTS.items()).topic(present.split()) == topic


def test_the_score_pools_the_odds_of_every_topic():
    expected = math.log(sum(map(math.exp, (-5, 0.5, 1, -14, -5, -5))))
    assert Classifier(WEIGHTS.items()).score(["knife"]) == pytest.approx(expected)


def test_what_is_learned_in_one_language_carries_to_another():
    words = {"self_harm": "razor", "abuse": "bruises", "violence": "rifle", "gore": "guts", "pornography": "lingerie"}
    words |= {"drugs": "vodka", HARMLESS: "cake"}
    written = [Labelled(label, word) for label, word in words.items() for _ in range(5)]
    model, lexicon = Classifier(fit(written, []).items()), builtin_lexicon()
    assert model.topic(features(lexicon.read(["tripas"]), lexicon)) == "gore"
