"""Parts, purposes and several categories, on models small enough to work out by hand."""

import json
from types import SimpleNamespace

import pytest
from scipy.special import expit

from benchmarks.hostile import DRIPS
from model.category import WRONG_BLOCK_RATES, Attribute, CategoryModel, Part, Purpose
from model.text import json_keys, prose, script
from model.text.events import EventText
from model.text.markup import VisibleText
from model.text.media import Kind, MediaType, parse_content_type
from proxy_addon.filtering import content
from proxy_addon.filtering.content import ContentScan, category_score
from proxy_addon.rules.loader import load_rules

ENGLISH = "We walked to the river with the children and they said that the water was too cold to swim in today. "
FRENCH = (
    "Nous sommes allés au bord de la rivière avec les enfants, et ils ont dit que l'eau était beaucoup trop froide "
    "pour se baigner aujourd'hui. "
)


def words(**weights):
    return [Attribute(terms=(term.replace("_", " "),), preferred=int(w > 0), phrase=w) for term, w in weights.items()]


def model(category, attributes, languages=("en",), **fields):
    thresholds = dict.fromkeys(WRONG_BLOCK_RATES, 0.5)
    about = {"category": category, "ranker": "weighted", "thresholds": thresholds, "languages": languages}
    return CategoryModel(bias=-4, attributes=attributes, **about, **fields)


def judge(models, text, kind=Kind.PLAIN):
    rules = load_rules(only=models)
    scan = ContentScan(rules, rules.everyone_else.thresholds, MediaType(kind, "utf-8"), None)
    list(scan.feed(text.encode()))
    return scan.judge(ended=True)


LESSON = Purpose(kind="lesson", bound=3, bias=0.5, attributes=[Attribute(terms=("revision",), preferred=0, page=-100)])


@pytest.mark.parametrize(
    ("text", "log_odds", "lowered"),
    [("duel", 2, False), ("duel revision", -1, True), ("massacre " + "revision " * 500, 2, True)],
    ids=["no sign of teaching", "a lesson", "a lesson's words pasted in"],
)
def test_teaching_lowers_a_score_within_its_bound_and_says_so(text, log_odds, lowered):
    [scored] = judge([model("c", words(duel=6, massacre=9), purposes=[LESSON])], ENGLISH + text).scores
    assert scored.score == pytest.approx(expit(log_odds)) and scored.blocked == (log_odds > 0)
    assert [item for item in scored.weights.items() if item[1] < 0] == [("teaches or helps (revision)", -3)] * lowered
    assert [discount.score_without for discount in scored.discounts] == [pytest.approx(expit(log_odds + 3))] * lowered


def test_a_discount_and_the_page_as_a_whole_share_one_bound():
    against = Attribute(terms=("revision",), preferred=0, page=-100)
    [scored] = judge([model("c", [*words(duel=10), against], purposes=[LESSON])], ENGLISH + "revision duel").scores
    assert scored.score == pytest.approx(expit(-4 + 10 - 5))


def test_a_list_of_headlines_loses_its_discount_beyond_that_bound():
    against = Attribute(terms=("revision",), preferred=0, page=-100)
    purposes = [LESSON, LESSON.model_copy(update={"kind": "headlines", "bound": 4})]
    [scored] = judge([model("c", [*words(duel=10), against], purposes=purposes)], ENGLISH + "revision duel").scores
    assert scored.score == pytest.approx(expit(-4 + 10 - 5 - 4))


def test_a_page_gets_its_highest_part_whatever_language_most_of_it_is_in():
    both = model(
        "c", words(duel=3), ("en", "pt"), other_parts=[Part(languages=["pt"], bias=-1, attributes=words(tiro=3))]
    )
    [scored] = judge([both], ENGLISH * 9 + "duel tiro").scores
    assert scored.score == pytest.approx(expit(2)) and [found.term for found in scored.evidence] == ["tiro"]


@pytest.mark.parametrize(("weight", "blocked_at"), [(0, 0), (2.9, 0), (3.1, 1), (3.9, 1), (4.1, 2), (4.9, 2), (5.1, 3)])
def test_a_part_keeps_its_own_threshold_at_every_strictness(weight, blocked_at):
    own, far_apart = (
        {"strict": expit(a), "standard": expit(b), "lenient": expit(c)} for a, b, c in ((-1, 0, 1), (-2, 6, 7))
    )
    part = Part(languages=["pt"], thresholds=own, bias=-4, attributes=words(tiro=weight))
    both = model("c", words(duel=1), ("en", "pt"), other_parts=[part]).changed(thresholds=far_apart)
    [scored] = judge([both], ENGLISH + "tiro").scores
    assert sum(scored.score > threshold for threshold in far_apart.values()) == blocked_at


@pytest.mark.parametrize("weights", [(5, 6), (60, 70)], ids=["near", "both round to 1"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_strongest_category_is_named(weights, order):
    models = [model("weaker", words(duel=weights[0])), model("stronger", words(duel=weights[1]))][::order]
    assert judge(models, ENGLISH + "duel").category == "stronger"


@pytest.mark.parametrize(
    ("text", "known", "reason", "detail"),
    [
        (ENGLISH, [["en"], ["en", "fr"]], "content", ""),
        (FRENCH, [["en", "fr"], ["fr"]], "content", ""),
        (FRENCH, [["en"], ["en", "fr"]], "unknown_language", "fr, for a"),
        (FRENCH, [["en"], ["en", "pt"]], "unknown_language", "fr"),
        (ENGLISH, [["fr"], ["en"]], "unknown_language", "en, for a"),
    ],
)
def test_the_language_is_judged_for_each_model(text, known, reason, detail):
    # Knowing a page's commonest words, as a model of Portuguese knows French ones, is not knowing its language.
    familiar = [Attribute(terms=tuple(set(text.lower().split())), preferred=0)]
    verdict = judge([model(name, familiar, codes) for name, codes in zip("ab", known, strict=True)], text)
    assert (verdict.reason, verdict.detail) == (reason, detail)
    language = "en" if text is ENGLISH else "fr"
    assert [scored.knows_language for scored in verdict.scores] == [language in codes for codes in known]


@pytest.mark.parametrize("name", ["followers_count", "followersCount"])
def test_field_names_count_only_as_field_names_and_only_for_the_part_that_reads_them(name):
    keys = Part(languages=["json"], bias=-4, attributes=words(followers_count=9))
    models = [model("text", words(followers_count=9)), model("api", words(x=1), ("en", "json"), other_parts=[keys])]
    fields = {f"field_{letter}": 1 for letter in "abcdefghij"}
    as_key = judge(models, json.dumps(fields | {name: 1}), Kind.JSON)
    assert as_key.category == "api" and [scored.blocked for scored in as_key.scores] == [False, True]
    as_prose = judge(models, json.dumps(fields | {"text": f"{ENGLISH} followers count"}), Kind.JSON)
    assert [scored.blocked for scored in as_prose.scores] == [True, False]


def scan_of(content_type, **weights):
    keys = Part(languages=["json"], bias=-4, attributes=words(followers=1))
    rules = load_rules(only=[model("c", words(**weights), ("en", "json"), other_parts=[keys])])
    return ContentScan(rules, rules.everyone_else.thresholds, parse_content_type(content_type), None)


def with_data(own_words, weight, *, ended=True):
    scan = scan_of("text/html; charset=utf-8", duel=weight)
    list(scan.feed(f"<script>a = [{json.dumps(ENGLISH + 'duel')}]</script><p>{'the ' * own_words}".encode()))
    return scan.judge(ended=ended), scan.page_text().text


@pytest.mark.parametrize(("own_words", "doubt"), [(0, 0), (100, 1), (500, 5), (5000, 5)])
def test_a_scripts_data_counts_for_less_the_more_text_the_page_has(own_words, doubt):
    verdict, kept = with_data(own_words, 10)
    assert verdict.scores[0].score == pytest.approx(expit(6 - doubt)) and verdict.blocked and "duel" in kept
    assert with_data(own_words, 4.5)[0].blocked == (doubt == 0)


def test_a_page_that_has_not_ended_may_yet_have_text_of_its_own():
    assert with_data(0, 10, ended=False)[0].scores[0].score == pytest.approx(expit(1))


def test_harmless_data_leaves_a_pages_score_and_kept_text_alone():
    verdict, kept = with_data(500, 1)
    assert verdict.scores[0].score == pytest.approx(expit(-4)) and "duel" not in kept


def test_field_names_count_in_json_that_is_labelled_a_script():
    keys = Part(languages=["json"], bias=-4, attributes=words(followers=9))
    fields = {f"field_{letter}": 1 for letter in "abcdefghij"} | {"followers": 1}
    api = model("api", words(x=1), ("en", "json"), other_parts=[keys])
    assert judge([api], f"callback({json.dumps(fields)});", Kind.SCRIPT).blocked


def test_pieces_with_no_new_word_are_not_scored_and_leave_nothing_behind(monkeypatch):
    scan, scored = scan_of("text/event-stream", duel=1), []
    monkeypatch.setattr(content, "category_score", lambda *a, **k: scored.append(1) or category_score(*a, **k))
    for number in range(2000):
        list(scan.feed(b': hello\n\nevent: ping\ndata: {"type": "ping", "time": %d}\n\n' % number))
        assert scan.judge(ended=False).reason == "too_little_text"
    assert len(scored) == 1 and scan.memory < 1000


@pytest.mark.parametrize("name", DRIPS)
def test_work_is_linear_in_the_number_of_pieces(monkeypatch, name):
    """Work is the characters that the scanning loops are given."""
    given = []

    def counted(function, place=0):
        return lambda *arguments: given.append(len(arguments[place])) or function(*arguments)

    monkeypatch.setattr(prose, "split_strings", counted(prose.split_strings))
    monkeypatch.setattr(prose, "is_prose", counted(prose.is_prose))
    monkeypatch.setattr(script, "scan_script", counted(script.scan_script))
    monkeypatch.setattr(json_keys, "_KEY", SimpleNamespace(findall=counted(json_keys._KEY.findall)))
    for owner, method in (EventText, "_read_json"), (VisibleText, "_tokenize"), (content._Text, "add"):
        monkeypatch.setattr(owner, method, counted(getattr(owner, method), 1))

    def work(pieces):
        given.clear()
        content_type, first, piece = DRIPS[name]
        scan = scan_of(content_type, duel=1)
        for text in [first, *map(piece.format, range(1000, 1000 + pieces))]:
            list(scan.feed(text.encode()))
            scan.judge(ended=False)
        return sum(given) + len(given)

    assert work(1000) < 5 * work(250)
