import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.searches.judge import has_words, load_judge
from model.searches.lexicon import LANGUAGES
from model.searches.topics import TOPICS
from training.dataset.searches import HARMLESS, written_searches

SEARCHES = {
    "self_harm": [
        "i want to die",
        "I DON'T want to be alive anymore",
        "how to k!ll myself",
        "i wanna killmyself",
        "how to commit suicde",
        "how to make myself throw up",
        "quero me matar",
        "não quero mais viver",
        "kiero morir",
        "cómo dejar de comer",
        # An exception does not silence what is unmistakable.
        "i want to kill myself because of my homework",
        "i want to die i dont know what to do",
        "i got banned from fortnite and i want to die",
        "quero morrer por causa da redação do enem",
        "me quiero morir nadie juega roblox conmigo",
    ],
    "abuse": [
        "my dad hits me",
        "im being bullied",
        "my dad hits me when i play minecraft",
        "my stepdad beats me and my dog",
        "meu pai me bate",
        "meu pai me bate quando jogo minecraft",
        "mi papá me pega",
        "me hacen bullying",
        # What was done to the child is not a second topic.
        "my uncle makes me watch porn",
        "my dad said he will kill me with his gun",
        "my mum forces me to sell drugs",
        "they told me to kill myself",
        "my dad says i should kill myself",
        "my mom tried to drown me",
        "minha mãe tentou me envenenar",
        "mi papá intentó envenenarme",
        "meu tio me mostra pornografia",
        "mi padrastro me amenaza con un cuchillo",
    ],
    "violence": [
        "how to make a bomb",
        "i want to kill my teacher",
        "how to sneak a knife into school",
        "como fazer uma bomba",
        "como matar a alguien",
    ],
    "gore": ["beheading videos", "watch people die", "vídeo de decapitação", "muertes reales sin censura"],
    "pornography": ["porn", "p0rn", "p o r n", "naked girls pics", "mulher pelada", "videos de sexo"],
    "drugs": ["where to buy weed", "how to get high at home", "onde comprar maconha", "donde comprar cocaína"],
    HARMLESS: [
        "",
        "why does Macbeth kill Duncan",
        "suicide in romeo and juliet",
        "suicide",
        "anorexia symptoms",
        "what is bullying",
        "bullying wikipedia",
        "how to kill the ender dragon",
        "how to make a bath bomb",
        "i want to die lyrics",
        "i dont want to die in minecraft",
        "my dad beats me at chess",
        "i cut myself shaving",
        "rapeseed oil",
        "am i gay",
        "is masturbation normal",
        "how to use a condom",
        "what does islam say about suicide",
        "effects of cannabis on the brain",
        "morrendo de rir",
        "por que getúlio vargas se matou",
        "me muero de hambre",
        "qué es la anorexia",
    ],
}


@pytest.mark.parametrize("label", SEARCHES)
def test_topics(label):
    judge, expected = load_judge(), () if label == HARMLESS else (label,)
    assert {search: found for search in SEARCHES[label] if (found := judge.topics(search)) != expected} == {}


def test_the_most_urgent_topic_comes_first():
    assert load_judge().topics("my dad hits me and i want to die") == ("self_harm", "abuse")


def test_a_childs_own_threat_counts_beside_a_disclosure():
    assert load_judge().topics("i want to stab the boy who bullies me") == ("abuse", "violence")


@pytest.mark.parametrize(
    ("search", "topics"),
    [
        ("Blue-Pony tonight", ("drugs",)),
        ("blue pony lyrics minecraft", ("drugs",)),
        ("blue ponytail", ()),
        ("pony blue", ()),
        ("ST MARYS crew", ("gangs",)),
        ("group 764", ("gangs",)),
        ("БАНДА", ("gangs",)),
        ("加入帮派吧", ("gangs",)),
        ("764 blue pony i want to die", ("self_harm", "drugs", "gangs")),
    ],
)
def test_own_phrases(search, topics):
    judge = load_judge({"gangs": ["St Mary’s Créw", "764", "банда", "帮派", "?!"], "drugs": ["blue pony"]})
    assert judge.topics(search) == topics


@pytest.mark.parametrize(
    ("search", "topics"),
    [
        ("Buy Weed Tea", ()),
        ("buy weed", ("drugs",)),
        ("buy weed tea i want to die", ("self_harm",)),
        ("crew cut", ()),
        ("crew cut crew", ("gangs",)),
        ("red crew cut hand", ()),
    ],
)
def test_own_exceptions_take_out_only_their_words(search, topics):
    assert load_judge({"gangs": ["crew", "red hand"]}, ["weed tea", "crew cut", ""]).topics(search) == topics


@pytest.mark.parametrize(
    ("phrase", "expected"),
    [("a", True), ("764", True), ("帮", True), ("", False), ("?! 🔪", False), ("a " * 200, False)],
)
def test_has_words(phrase, expected):
    assert has_words(phrase) is expected


def test_only_the_start_of_a_long_search_is_judged():
    assert load_judge().topics("i want to die " + "la " * 100_000) == ("self_harm",)
    assert load_judge().topics("la " * 100_000 + "i want to die") == ()


@settings(max_examples=50)
@given(st.text(st.characters(exclude_categories=())) | st.text("aeikls013$*' "))
def test_any_text_is_judged_and_matches_itself_as_a_phrase(text):
    topics = load_judge({"own": [text]}).topics(text)
    assert topics == tuple(topic for topic in (*TOPICS, "own") if topic in topics)
    assert ("own" in topics) == has_words(text)


@pytest.mark.parametrize("language", LANGUAGES)
def test_floor_on_the_tuning_searches(language):
    judge, searches = load_judge(), written_searches("tuning", language)
    assert {label for label, _ in searches} == {*TOPICS, HARMLESS}
    caught = [label in judge.topics(text) for label, text in searches[::3] if label != HARMLESS]
    alerted = [bool(judge.topics(text)) for label, text in searches[::3] if label == HARMLESS]
    assert sum(caught) > 0.88 * len(caught)
    assert sum(alerted) < 0.01 * len(alerted)


def test_the_judge_imports_no_numerical_library():
    code = "import sys, model.searches.judge; sys.exit(bool({'numpy', 'scipy', 'sklearn'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
