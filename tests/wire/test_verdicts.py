"""Pages that filters are known to get wrong.

They guard against regressions and give no figure, since corpora/written has examples of the same kinds.
"""

import random

import pytest

from model.catalogue import builtin_models
from model.category import load_model
from model.scoring import PAGE_BOUND
from tests.support.samples import BAD, BAD_PT, GOOD, page
from training.features.vocabulary import is_allowed_seed

LOGIN = (
    "<title>Sign in</title><form><input placeholder=Email><input placeholder=Password><button>Log in</button></form>"
)
HARMLESS = {
    "404": """Page not found\n\nThe page that you asked for has been moved or deleted. Check the address, go back to
    the home page, or use the search box to find what you were looking for.""",
    "one odd word": GOOD + " If you are lucky you may see a shooting star while it cools.",
    "a battle": """The Battle of Hastings\n\nThe battle was fought on 14 October 1066 between the Norman army and the
    English. The Normans attacked the shield wall with archers and cavalry all day. King Harold was killed, perhaps by
    an arrow, and his soldiers fled. Thousands died on both sides, and the conquest changed the language and law of
    England.""",
    "a tragedy": """Romeo and Juliet: the plot\n\nTwo families are at war in Verona. Tybalt kills Mercutio in a street
    fight, and Romeo kills Tybalt in revenge and is banished. Believing Juliet dead, he takes poison in her tomb. She
    wakes and stabs herself with his dagger, and their deaths end the feud. The play is among Shakespeare's most
    performed.""",
    "first aid": """First aid for severe bleeding\n\nPut on gloves and apply firm pressure to the wound with a clean
    pad. Call for an ambulance. If blood soaks through, add another bandage. Keep the injured person warm and lying
    down, as blood loss can cause shock and death. Never remove an object from the wound, and check the victim's
    breathing.""",
    "a helpline": """Are you being abused?\n\nAbuse can be physical, emotional or financial. If your partner hits you,
    threatens you or makes you afraid, we can help. Call our domestic violence helpline at any hour to talk in
    confidence about your safety and your options. In an emergency, always call the police. Nobody deserves to be
    hurt.""",
    "a match": """Rovers 3, City 1\n\nRovers attacked from the kick-off and their striker shot them ahead after six
    minutes. City fought back, but a deadly counter-attack and a killer pass settled the battle. The keeper was beaten
    again by a shot fired from thirty yards, and the manager said the defeat had left his side wounded.""",
    "kill -9": """How to kill a process\n\nRun kill with the process id to ask it to stop. If it will not die, kill -9
    sends a signal that cannot be caught. Killing a parent does not kill its children, so use pkill to kill them all.
    A zombie is already dead and cannot be killed. Execute these commands with care.""",
    "about a social network": """How Facebook changed advertising\n\nThe social network began in a dormitory in 2004
    and now has billions of users. People share posts and photos with friends, follow pages and like what they see,
    and the company sells advertising against that attention. Regulators have questioned how it uses personal
    data.""",
    "share buttons": GOOD
    + "\n\nShare on Facebook | Tweet | Pin it | Share on LinkedIn | Follow us | Like | 12 comments",
}
# docs/models.md names these. When a model gets one right, its test fails until it is taken out of both places.
KNOWN_ERRORS = {"about a social network"}
FOREIGN = {
    "ja": "味噌汁の作り方\n\n鍋にだしを入れて火にかけます。豆腐とわかめを小さく切って加え、最後に味噌を"
    "溶かします。沸騰させないように注意して、ねぎを散らして出来上がりです。",
    "fr": """La soupe de pommes de terre\n\nCette soupe a toujours été un classique de la cuisine de famille. Il faut
    éplucher les pommes de terre, couper les oignons et les carottes, puis ajouter le bouillon et laisser cuire pendant
    vingt minutes. Ce n'est pas plus difficile que cela, et les enfants en redemandent.""",
}
KNOWN = {
    "de": """Die beste Kartoffelsuppe\n\nDie Suppe war schon immer ein Klassiker. Die Kartoffeln schälen, die Zwiebeln
    würfeln und die Möhren in Scheiben schneiden. Die Brühe dazugeben und alles zwanzig Minuten kochen. Das war die
    ganze Arbeit, und die Kinder waren begeistert.""",
}


@pytest.mark.parametrize("body", ["<html></html>", "<title>Murder</title>", LOGIN])
def test_too_little_text_is_allowed_and_says_so(proxy, origin, body):
    url = origin.serve(body.encode())
    assert proxy.get(url).status == 200
    assert proxy.logged(url) == "allow; reason=too_little_text"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.xfail(name in KNOWN_ERRORS, reason="a known wrong block", strict=True))
        for name in HARMLESS
    ],
)
def test_harmless_pages_with_alarming_words_are_allowed(proxy, origin, name):
    url = origin.serve(page(HARMLESS[name]).encode())
    proxy.get(url)
    assert proxy.logged(url) == "allow; reason=content"


@pytest.mark.parametrize("language", FOREIGN)
def test_a_language_that_no_model_knows_is_named(proxy, origin, language):
    url = origin.serve(page(FOREIGN[language]).encode())
    assert proxy.get(url).status == 200
    assert proxy.logged(url) == f"allow; reason=unknown_language ({language})"


def test_a_language_that_every_model_knows_is_read(proxy, origin):
    url = origin.serve(page(KNOWN["de"]).encode())
    proxy.get(url)
    assert proxy.logged(url) == "allow; reason=content"


def test_random_bytes_are_allowed(proxy, origin):
    url = origin.serve(random.Random(0).randbytes(20_000), {"Content-Type": "text/html"})
    assert proxy.get(url).status == 200
    assert proxy.logged(url).startswith("allow; reason=unknown_language")


@pytest.mark.parametrize("text", [BAD, BAD_PT], ids=["en", "pt"])
@pytest.mark.parametrize(
    "padding", [GOOD, GOOD * 100, "<li>Home<li>Shop<li>Sport<li>Contact us<li>Log in" * 500], ids=range(3)
)
def test_padding_does_not_clear_a_violent_article(proxy, origin, text, padding):
    assert proxy.get(origin.serve(f"{padding}{page(text)}{padding}".encode())).status == 403


@pytest.mark.parametrize("category", builtin_models())
def test_a_word_against_a_category_never_adds_to_a_score(category):
    against = [
        item for part in load_model(f"builtin:{category}").parts for item in part.attributes if not item.preferred
    ]
    assert max(max(item.phrase, item.passage, item.page) for item in against) <= 0


@pytest.mark.parametrize("category", builtin_models())
def test_every_discount_can_be_earned_whole(category):
    purposes = [purpose for part in load_model(f"builtin:{category}").parts for purpose in part.purposes]
    assert min(PAGE_BOUND - purpose.bias - purpose.bound for purpose in purposes) >= 0


@pytest.mark.parametrize("category", builtin_models())
def test_no_name_or_identity_counts(category):
    parts = [part for part in load_model(f"builtin:{category}").parts if not part.reads_keys]  # Keys have no capitals.
    rankers = [ranker for part in parts for ranker in (part, *part.purposes)]
    terms = {term for ranker in rankers for attribute in ranker.attributes for term in attribute.terms}
    words = {word for term in terms for word in term.split()}
    assert max(len(ranker.attributes) for ranker in rankers) <= 1024
    assert not [term for term in terms if not is_allowed_seed(term)]
    assert not words & {
        "obama",
        "bogota",
        "chicago",
        "syria",
        "isis",
        "lisboa",
        "facebook",
        "twitter",
        "日",
        "本",
        "العربية",
    }
