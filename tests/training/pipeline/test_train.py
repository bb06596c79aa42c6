import json
import random
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from model.category import load_model
from model.corpus import Record
from model.support.compiled import prefer_compiled
from model.tally import PHRASE_FADE
from tests.support import corpus
from tests.support.origin import Origin
from tests.support.proxy import Proxy, lexgate
from tests.support.samples import GOOD_PAGE, need
from training.corpora.reader import read_corpora
from training.dataset.config import Limit, TrainingConfig
from training.dataset.documents import Document, tokenize_corpus
from training.dataset.sample_weights import sample_weights
from training.dataset.split import split_corpus
from training.features.selection import select_features
from training.features.vocabulary import stem_groups
from training.fit import windows
from training.fit.thresholds import calibrate
from training.fit.weights import Weights, WindowedDesign
from training.pipeline.calibrated import fit, scores
from training.pipeline.train import train


def library_of(path):
    return tokenize_corpus(read_corpora([path], ["games"], iter), jobs=1)


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    return corpus.write(tmp_path_factory.mktemp("corpus") / "games.jsonl", corpus.records())


@pytest.mark.exhaustive
def test_a_category_of_ones_own_from_corpus_to_block(games, tmp_path):
    result = lexgate("train", games, "--category", "games", "--category", "Other", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "too few negatives to measure standard" in result.stderr
    assert "dice" in (tmp_path / "games.card.md").read_text() and (tmp_path / "other.roc.svg").exists()

    fresh = corpus.write(tmp_path / "fresh.jsonl", corpus.records(20, 40, seed=1))
    figures = json.loads(lexgate("evaluate", tmp_path / "games.json", fresh, "--json").stdout)
    confusion = figures["strictness"]["standard"]["confusion"]
    assert confusion == {"caught": 20, "missed": 0, "wrongly_blocked": 0, "allowed": 40}
    assert figures["strictness"]["standard"]["wrong_blocks_interval"] == pytest.approx([0, 88.1], abs=0.1)

    page = corpus.text(random.Random(5), corpus.GAMES).encode()
    with closing(Origin()) as origin, Proxy(tmp_path, settings='[categories.games]\nmodel = "games.json"') as proxy:
        assert proxy.get(origin.serve(page)).verdict == "block; reason=content; category=games"
        assert proxy.get(origin.serve(GOOD_PAGE)).status == 200
    assert "games.json" in lexgate("models", "--config", proxy.config).stdout
    assert "dice" in lexgate("models", "games", "--config", proxy.config).stdout


@pytest.mark.parametrize("ranker", ["weighted", "lexicographic"])
def test_training_is_seeded_and_learns_no_names_or_identities(games, ranker):
    result, again = (train(library_of(games), TrainingConfig("games", ranker)) for _ in range(2))
    assert result.model.version == again.model.version
    words = {word for attribute in result.model.attributes for term in attribute.terms for word in term.split()}
    assert not words & {"woman", "quintus", "zanzibar", "muslim"}
    assert all(("standard" in outcome.blocked_at) == outcome.positive for outcome in result.outcomes)


def test_forms_of_a_word_are_one_attribute(games):
    model = fit(split_corpus(library_of(games), TrainingConfig("games")))
    assert {"card", "cards"} in [set(attribute.terms) for attribute in model.attributes]


def test_no_site_is_in_two_parts(tmp_path):
    split = split_corpus(
        library_of(corpus.write(tmp_path / "c.jsonl", corpus.records(320, 400))), TrainingConfig("games")
    )
    sites = [{page.site for page in part} for part in (split.train, split.calibration, split.test)]
    assert sum(map(len, sites)) == len(set.union(*sites)) == 360
    assert sum(page.labels["games"] for page in split.test) == 64


def test_the_trainer_scores_as_the_proxy_does(games):
    split = split_corpus(library_of(games), TrainingConfig("games"))
    examples, model = split.framed(split.train), fit(split)
    groups = stem_groups(split.corpus, split.train, ["en"])
    choice = select_features(examples, sample_weights(examples, split.config), groups, in_rounds=True, seed=0)
    terms = choice.terms(list(split.corpus.numbers), np.zeros(len(groups), int))
    assert [set(forms) for forms in terms] == [set(attribute.terms) for attribute in model.attributes]
    design = WindowedDesign(choice.occurrences([example.words for example in examples]))
    log_odds = design.log_odds(Weights.of(model.parts[0]))
    assert expit(log_odds) == pytest.approx(scores(model, split.corpus, examples))


def test_near_duplicates_are_left_out_and_give_up_their_labels():
    words = [f"w{a}{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrst"]
    texts = [" ".join(words), " ".join([*words, "more"]).upper(), " ".join(reversed(words))]
    library = tokenize_corpus([Record({f"c{n}": True}, text, place=str(n)) for n, text in enumerate(texts)], jobs=1)
    assert [page.labels for page in library.pages] == [{"c0": True, "c1": True}, {"c2": True}]


def test_thresholds_keep_every_limit():
    sources = ["web"] * 1000 + ["school"] * 100
    pages = [Document(np.zeros(0), {}, "", source, "", "en", "") for source in sources]
    found = np.concatenate([np.arange(1000) / 2000, 0.5 + np.arange(100) / 200])
    limit = Limit(frozenset({"school"}), 0.03)
    assert (found > calibrate(pages, found, [limit], are_odds=True)["standard"]).sum() == 3
    plain = calibrate(pages[:1000], found[:1000], [], are_odds=True)
    assert [(found[:1000] > threshold).sum() for threshold in plain.values()] == [1, 5, 20]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ((5, 100), [], "too few examples: 5 distinct pages are games and 100 are not"),
        ((30, 0), [], "one class only"),
        (
            (30, 30),
            ["--category", "chess"],
            "no page with text is labelled 'chess'. The labels in the corpus are: games",
        ),
        ((30, 30), ["--limit", "news=3"], "is from 'news'. Use one of: c"),
        ((30, 30), ["--limit", "3"], "is not SOURCE=PERCENT"),
        ((30, 30), ["--weight", "news=3"], "is from 'news'. Use one of: c"),
        ((30, 30), ["--weight", "c=0"], "is not SOURCE=TIMES, from 0.01 to 100"),
        ((30, 30), ["--weight", "c=2,d=3"], "is not SOURCE=TIMES"),
        ((30, 30), ["--weight", "c = 2", "--weight", "c=3"], "'c' has two weights"),
        ((30, 30), ["--seeds", "a.txt", "--seeds", "b.txt"], "Give one --seeds"),
        ((30, 30), ["--out", "c.jsonl"], "would be overwritten"),
    ],
)
def test_a_plain_message_and_nothing_lost(tmp_path, rows, options, message):
    corpus.write(tmp_path / "c.jsonl", corpus.records(*rows))
    result = lexgate("train", "c.jsonl", "--category", "games", "--out", "m", *options, cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr and result.stderr.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["c.jsonl"]


@given(st.lists(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 30, 5000]), st.floats(-2, 2)))))
def test_the_compiled_loops_equal_the_python_ones(pages):
    compiled = prefer_compiled(windows)
    need(compiled is not windows, "the compiled loops")
    attributes = np.array([hit[0] for page in pages for hit in page], np.int32)
    places = np.array([place for page in pages for place in np.cumsum([hit[1] for hit in page])], np.int32)
    gains, starts = np.array([hit[2] for page in pages for hit in page], float), np.cumsum([0, *map(len, pages)])
    assert list(compiled.amounts(attributes, places, starts, 4)) == list(windows.amounts(attributes, places, starts, 4))
    ours, theirs = (
        loops.max_decayed_windows(gains, places, starts, np.array(PHRASE_FADE)) for loops in (compiled, windows)
    )
    assert np.array_equal(ours, theirs)


def test_a_model_file_is_what_was_trained(games, tmp_path):
    assert lexgate("train", games, "--category", "games", "--out", tmp_path / "m.json").returncode == 0
    assert load_model(tmp_path / "m.json").version == train(library_of(games), TrainingConfig("games")).model.version


def test_a_lexicographic_model_is_never_made_of_absences_alone(tmp_path):
    rows = corpus.records()
    for row in rows[60:]:
        row["text"] += " and copyright"
    rows[0]["text"] = corpus.text(random.Random(0), corpus.OTHER)  # so that no word of the category is perfect
    model = train(library_of(corpus.write(tmp_path / "c.jsonl", rows)), TrainingConfig("games", "lexicographic")).model
    assert any(attribute.preferred for attribute in model.attributes)


def test_examples_too_short_to_block_get_a_warning(tmp_path):
    rows = [row | {"text": row["text"][:60]} for row in corpus.records()]
    result = train(library_of(corpus.write(tmp_path / "c.jsonl", rows)), TrainingConfig("games"))
    assert "under 20 words" in result.warnings[-1]
