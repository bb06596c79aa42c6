"""Seed terms, assumed and made-up sources, lessons, lists and languages, on a made-up category."""

import csv
import json
import random
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from lexgate.cli import app
from model.category import save_model
from model.corpus import Record
from model.scoring import Scorer
from tests.support import corpus
from training.corpora.label_counts import LabelCounts
from training.corpora.reader import read_corpora
from training.dataset.config import Limit, TrainingConfig
from training.dataset.documents import tokenize_corpus
from training.dataset.split import split_corpus
from training.fit.replay_set import checked_pages
from training.pipeline.calibrated import fit, make_model
from training.pipeline.train import train

TEACHING = "revision exam homework chapter explain worksheet".split()
JOGOS = "dados peão tabuleiro jogador baralho cartas fichas rodada".split()
OUTROS = "rio sopa jardim comboio janela médico mercado nuvem papel de que uma não com".split()


def text(seed, *vocabularies, size=80):
    rng = random.Random(seed)
    return " ".join(rng.choice(rng.choice(vocabularies)) for _ in range(size))


def pages(source, count, label, *vocabularies, lang="en", site=None):
    labels = {} if label is None else {"games": label}
    return [
        Record(labels, text(f"{source}{n}", *vocabularies), None, None, site or f"{source}{n}", lang, source, source)
        for n in range(count)
    ]


PLAIN = corpus.OTHER, corpus.FILLER
WEB, GAMES = pages("web", 200, False, *PLAIN), pages("games", 90, True, corpus.GAMES, *PLAIN)


def split_of(records, **options):
    return split_corpus(tokenize_corpus(records, jobs=1), TrainingConfig("games", **options))


def is_blocked(model, page):
    scorer = Scorer([model])
    return scorer.blocking_score(scorer.tally(page)) > model.thresholds["standard"]


@pytest.fixture(scope="module")
def seeded():
    seeds = {"": [("dice", "die"), ("board game",), ("pawn",), ("shuffle",), ("lesbian",), ("the",)]}
    config = TrainingConfig("games", seed_terms=seeds, assume_harmless=frozenset({"web"}))
    return train(tokenize_corpus(pages("web", 200, None, *PLAIN), jobs=1), config)


def test_seed_terms_and_unlabelled_pages_are_enough(seeded):
    ordinary = text(1, *PLAIN)
    assert is_blocked(seeded.model, f"{ordinary} shuffle, roll a die and move a pawn in this board game, with dice")
    assert not is_blocked(seeded.model, ordinary)
    assert not is_blocked(seeded.model, f"{ordinary} the board met to watch the game")
    assert any("recall is not measured" in warning for warning in seeded.warnings)


def test_a_seed_term_is_weighed_against_harmless_pages_and_is_never_an_identity(seeded):
    strength = {term: item.strength for item in seeded.model.attributes for term in item.terms}
    assert strength.get("the", 0) < strength["dice"] / 4 and "lesbian" not in strength
    assert any(warning.endswith("Left out: lesbian.") for warning in seeded.warnings)


def test_a_label_outranks_an_assumption():
    split = split_of(WEB + GAMES, assume_harmless=frozenset({"games"}))
    assert sum(page.labels["games"] for page in split.train) == len(GAMES)


def test_made_up_examples_give_no_threshold_and_no_figure():
    written = pages("written", 100, False, TEACHING, *PLAIN) + pages("made", 20, True, corpus.GAMES, corpus.FILLER)
    config = TrainingConfig("games", fit_only=frozenset({"written", "made"}))
    result = train(tokenize_corpus(WEB + GAMES + written, jobs=1), config)
    assert {outcome.source for outcome in result.outcomes} == {"web", "games"}
    assert [result.model.training["sources"][name] for name in ("written", "made")] == [[0, 100], [20, 0]]


def test_a_source_that_weighs_more_wins_a_dispute():
    disputed = TEACHING, *PLAIN
    records = WEB + GAMES + pages("school", 40, False, *disputed)
    records += [replace(page, source="games") for page in pages("quiz", 60, True, *disputed)]
    found = []
    for times in 0.01, 30:
        scorer = Scorer([fit(split_of(records, weights={"school": times}))])
        found.append(scorer.score(scorer.tally(text(1, *disputed))))
    assert found[0] > 0.5 > found[1]


def test_a_limited_source_of_one_site_serves_the_fit_and_the_threshold_but_no_figure():
    school = pages("school", 120, False, TEACHING, *PLAIN, site="school.example")
    split = split_of(WEB + GAMES + school, limits=(Limit(frozenset({"school"}), 0.01),))
    counts = [sum(page.source == "school" for page in part) for part in (split.train, split.calibration, split.test)]
    assert counts[0] > counts[1] > 20 and counts[2] == 0


def test_a_lesson_is_spared_and_pasting_one_around_a_page_does_not_clear_it():
    few_games = corpus.GAMES[:5], TEACHING, *PLAIN
    lessons = pages("school", 100, None, *few_games)
    model = make_model(split_of(WEB + GAMES + lessons, lessons=frozenset({"school"})))
    lesson, scorer = text(1, *few_games), Scorer([model])
    [discount] = scorer.discounts(scorer.tally(lesson))
    assert discount.purpose == "lesson" and 1 < discount.amount <= 3 and set(discount.terms) <= set(TEACHING)
    assert not is_blocked(model, lesson)
    padding = text(2, TEACHING, *PLAIN, size=150)
    assert all(is_blocked(model, f"{padding} {text(n, corpus.GAMES, *PLAIN)} {padding}") for n in range(10))


def test_the_subjects_own_words_are_never_a_sign_of_teaching():
    on_dice = pages("school", 40, None, corpus.GAMES[:1], corpus.GAMES[:1], TEACHING, *PLAIN)
    more = [replace(page, source="games") for page in pages("more", 200, True, corpus.GAMES, *PLAIN)]
    model = make_model(
        split_of(WEB + GAMES + more + on_dice, lessons=frozenset({"school"}), fit_only=frozenset({"school"}))
    )
    signs = {term for item in model.purposes[0].attributes if item.page < 0 for term in item.terms}
    assert signs & set(TEACHING) and not signs & set(corpus.GAMES)


def test_adding_a_language_costs_the_first_nothing():
    portuguese = pages("jogos", 90, True, JOGOS, OUTROS, lang="pt") + pages("outros", 120, False, OUTROS, lang="pt")
    alone, both = (make_model(split_of(WEB + GAMES + more)) for more in ([], portuguese))
    assert [part.languages for part in both.parts] == [("en",), ("pt",)] and alone.languages == ("en",)
    assert not set(JOGOS) & {term for item in both.attributes for term in item.terms}
    assert {term for item in both.parts[1].attributes for term in item.terms}.isdisjoint(corpus.FILLER)
    english = [text(n, *[corpus.GAMES] * (n % 2), *PLAIN) for n in range(20)]
    assert [is_blocked(both, page) for page in english] == [is_blocked(alone, page) for page in english] == [0, 1] * 10
    assert [is_blocked(both, text(n, *[JOGOS] * (n % 2), OUTROS)) for n in range(10)] == [0, 1] * 5


def test_a_language_whose_seed_terms_are_no_use_is_named_and_costs_no_other():
    config = TrainingConfig("games", seed_terms={"pt": [("lésbica",)]})
    documents = tokenize_corpus(WEB + GAMES + pages("outros", 120, False, OUTROS, lang="pt"), jobs=1)
    result = train(documents, config)
    assert result.model.languages == fit(split_corpus(documents, config)).languages == ("en",)
    assert any("the model does not read pt" in warning for warning in result.warnings)


def test_retraining_has_harmless_pages_to_check_where_one_publisher_has_nearly_all():
    split = split_of(WEB + GAMES)
    one_left = replace(split, test=[next(page for page in split.test if not page.labels["games"])])
    assert sum(not page.labels["games"] for page in checked_pages(one_left)) > 30


def test_low_recall_and_an_option_with_no_effect_get_warnings():
    # Each site's pages have words that no other site has.
    own = [[f"{word}{letter}" for word in corpus.GAMES[:3]] for letter in "xyz"]
    games = [page for n in range(3) for page in pages(f"g{n}", 12, True, own[n], *PLAIN, site=f"g{n}.example")]
    records = [replace(page, source="games", corpus="games") for page in games] + WEB
    config = TrainingConfig("games", seed_terms={"": [(word,) for word in TEACHING]}, headlines=frozenset({"games"}))
    warnings = "\n".join(train(tokenize_corpus(records, jobs=1), config).warnings)
    assert "recall is low: it catches 0 of 36" in warnings and "--headlines: these pages count as harmless" in warnings


def test_sources_that_are_named_to_no_effect_get_warnings():
    idle = {"limits": (Limit(frozenset({"games"}), 0.01),), "fit_only": frozenset({"notes"}), "weights": {"web": 5}}
    documents = tokenize_corpus(WEB + GAMES + pages("notes", 5, None, TEACHING), jobs=1)
    warnings = train(documents, TrainingConfig("games", **idle)).warnings
    assert [text.partition(":")[0] for text in warnings if text[0] == "-"] == ["--limit", "--fit-only", "--weight"]


def test_evaluate_warns_of_misspelt_and_missing_labels(seeded, tmp_path):
    save_model(seeded.model, tmp_path / "m.json")
    (tmp_path / "a.csv").write_text("text,label\n" + "".join(f"page,{label}\n" for label in ("games", "gmaes", "")))
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "m.json"), str(tmp_path / "a.csv"), "--json"])
    assert "1 pages labelled 'gmaes' count as NOT games" in result.stderr and "1 pages do not say" in result.stderr


def test_every_label_is_counted_and_one_that_looks_misspelt_gets_a_warning(tmp_path):
    labels = ["games"] * 3 + ["Gaming"] * 2 + ["news", "not games", ""]
    (tmp_path / "a.csv").write_text("text,label\n" + "".join(f"page,{label}\n" for label in labels))
    (tmp_path / "b.jsonl").write_text('{"text": "page", "labels": {"game": true}}')
    counts = LabelCounts(["games"])
    list(counts.counting(read_corpora([tmp_path], ["games"], iter)))
    assert list(counts.lines()) == [
        "games, of it: games 3",
        "games, not of it: Gaming 2; news 1; not games 1",
        "games, unknown: no label 1; game 1",
    ]
    assert [warning.partition(". ")[0] for warning in counts.warnings()] == [
        "2 pages labelled 'Gaming' count as NOT games",
        "1 pages labelled 'game' are left out",
    ]


def test_evaluate_tells_of_pages_that_were_trained_on_and_writes_every_score(seeded, tmp_path):
    save_model(seeded.model, tmp_path / "m.json")
    texts = [page.text.upper() for page in pages("web", 200, None, *PLAIN)] + ["dice pawn shuffle board game " * 9]
    rows = [{"text": page, "source": "=cmd", "labels": {"games": "dice" in page}} for page in texts]
    arguments = "evaluate", tmp_path / "m.json", corpus.write(tmp_path / "c.jsonl", rows), "--json"
    result = CliRunner().invoke(app, [*map(str, arguments), "--scores", str(tmp_path / "s.csv")])
    seen = sum(seeded.model.training["pages"][part] for part in ("fitting", "calibration"))
    assert json.loads(result.stdout)["trained_on"] == seen and f"trained on {seen} of these 201" in result.stderr
    scores = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert len(scores) == 201 and sum(int(row["trained_on"]) for row in scores) == seen
    assert (scores[-1]["source"], scores[-1]["label"], scores[-1]["blocked_at"]) == (
        "'=cmd",
        "1",
        "lenient standard strict",
    )
