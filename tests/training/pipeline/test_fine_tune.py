import base64
import json
import lzma
import random
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.category import Memory, load_model, save_model
from model.corpus import Record
from model.revision import Rates, Revision
from model.scoring import Scorer
from model.support.errors import UserError
from tests.support import corpus
from tests.support.proxy import lexgate
from tests.support.samples import BAD, BAD_PT, GOOD, MISSED, PLAY
from training.dataset.documents import tokenize_corpus
from training.fit.parts import part_log_odds
from training.fit.replay_set import unpack_replay_sets
from training.fit.weights import Weights
from training.pipeline.fine_tune import fine_tune


@pytest.fixture(scope="module")
def base():
    model = load_model("builtin:violence")
    return model, unpack_replay_sets(model, "violence")


def library(*pages, lang=None):
    records = [Record({} if label is None else {"violence": label}, text, lang=lang) for text, label in pages]
    return tokenize_corpus(records, jobs=1, keep_duplicates=True)


def blocks(model, text):
    scorer = Scorer([model])
    return scorer.blocking_score(scorer.tally(text)) > model.thresholds["standard"]


def test_retraining_sees_a_page_as_the_proxy_does(base):
    model, texts = base[0], (BAD, BAD_PT, GOOD, PLAY)
    pages = library(*((text, True) for text in texts))
    found = [part_log_odds(part, pages.numbers, [page.words for page in pages.pages]) for part in model.parts]
    for part, ours in zip(model.parts, found, strict=True):
        alone = Scorer([model.with_parts([part])])
        assert ours == pytest.approx([alone.score_and_log_odds(alone.tally(text))[1] for text in texts])


def test_new_words_are_learnt_within_the_budget_but_no_names_and_the_memory_follows(base, tmp_path):
    text = MISSED + " They called it the work of Quintus, and said that Quintus had a lesbian sister, a lesbian too."
    tuned = fine_tune(*base, library((text, True), (PLAY, False)), "standard")
    words, model = tuned.revision.new_words, tuned.model
    assert "entrails" in words and not {"quintus", "lesbian", "the"} & set(words) and len(model.attributes) <= 1024
    assert [blocks(model, page) for page in (text, BAD, BAD_PT, PLAY, GOOD)] == [True, True, True, False, False]
    assert not tuned.revision.faults

    save_model(model, tmp_path / "new.json")
    loaded = load_model(tmp_path / "new.json")
    again = fine_tune(loaded, unpack_replay_sets(loaded, "new"), library((text, True)), "standard")
    assert again.model.version == model.version
    assert (again.revision.before, again.revision.first) == (tuned.revision.after, tuned.revision.before)


@pytest.mark.parametrize(
    "text",
    [MISSED.lower(), MISSED.upper(), textwrap.fill(MISSED, 30)],
    ids=["lower case", "upper case", "short lines"],
)
def test_a_page_with_no_telling_capitals_teaches_new_words(base, text):
    tuned = fine_tune(*base, library((text, True)), "standard")
    assert "entrails" in tuned.revision.new_words and blocks(tuned.model, text)


def test_a_word_learnt_from_one_page_does_not_block_others_by_itself(base):
    text = "It was late in the day when they came back to the house, and there was not much time left to talk about it."
    tuned = fine_tune(*base, library((f"{text} They had tomatoes.", True)), "standard")
    assert tuned.revision.new_words == ("tomatoes",) and tuned.revision.agreed_after == 1
    assert not blocks(tuned.tuned, f"{GOOD} Add tomatoes.")


def test_a_correction_changes_only_the_part_for_its_language(base):
    model, text = base[0], BAD_PT
    tuned = fine_tune(*base, library((text, False)), "standard").model
    assert blocks(model, text) and not blocks(tuned, text) and tuned.languages == model.languages
    changed = [old.languages for old, new in zip(model.parts, tuned.parts, strict=True) if old != new]
    assert ("pt",) in changed and not {("en",), ("de",)} & set(changed)


def test_one_language_that_loses_recall_makes_the_model_worse():
    def rates(caught, positives):
        return Rates(caught=caught, positives=positives, wrongly_blocked=0, negatives=100)

    about = {"base": "", "strictness": "standard", "labels": 1, "agreed_before": 0, "agreed_after": 1, "unlabelled": 0}
    pooled = Revision(before=rates(900, 1000), after=rates(890, 1000), first=None, new_words=(), **about)
    assert pooled.faults == []
    by_part = pooled.model_copy(update={"parts": ((rates(90, 100), rates(80, 100)),)})
    assert by_part.faults == ["it catches fewer pages"]


def test_a_page_in_an_unknown_language_does_not_teach_that_language_as_the_category(base):
    text = "mies ja nainen olivat metsässä mutta sitten mies sanoi että nainen olivat kotona mutta sitten satoi " * 3
    assert fine_tune(*base, library((text, True), lang="fi"), "standard").revision.new_words == ()


def test_unlabelled_pages_never_make_the_check_worse(base):
    labels = [(PLAY, False), (MISSED, True)]
    alone = fine_tune(*base, library(*labels), "standard").revision
    helped = fine_tune(*base, library(*labels, (GOOD, None), (BAD, None)), "standard").revision
    assert helped.labels == 2 and helped.after.errors <= alone.after.errors
    assert bool(helped.unlabelled) == (helped.after.errors < alone.after.errors)


@given(st.lists(st.integers(0, 6) | st.integers(0, 2**32 - 1), max_size=16), st.booleans())
def test_a_damaged_memory_is_refused_or_is_safe_to_use(base, numbers, is_cut):
    data = lzma.compress(np.array(numbers, "<u4").view(np.uint8).reshape(-1, 4).T.tobytes(), preset=0)
    part = base64.b64encode(data[: -3 if is_cut else None]).decode()
    damaged = Memory(rehearsal=part, check=part, common_words=base64.b64encode(lzma.compress(b"", preset=0)).decode())
    model = base[0].changed(memory=damaged, other_parts=())
    try:
        [memory] = unpack_replay_sets(model, "m.json")
    except UserError as error:
        assert str(error).startswith("m.json: memory: it is damaged")
    else:
        assert np.isfinite(memory.check.log_odds(Weights.of(model.parts[0]))).all()


@pytest.mark.exhaustive
def test_train_with_a_base_needs_no_corpus_and_never_overwrites_its_base(tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    games = corpus.write(tmp_path / "games.jsonl", corpus.records())
    assert lexgate("train", games, "--category", "games", "--out", first).returncode == 0
    games.unlink()
    missed = " ".join(["we play the meeples and the worker placement with more meeples in the garden by the river"] * 4)
    labels = corpus.write(tmp_path / "labels.jsonl", [{"text": missed, "lang": "en", "labels": {"games": True}}])
    options = labels, "--category", "games", "--base", first
    assert "would be overwritten" in lexgate("train", *options, "--out", first).stderr
    result = lexgate("train", *options, "--out", second)
    assert result.returncode == 0 and "now blocked, as labelled" in result.stdout, result.stderr
    assert "retrained from version" in (tmp_path / "second.card.md").read_text()
    texts = missed, corpus.text(random.Random(1), corpus.GAMES), corpus.text(random.Random(1), corpus.OTHER)
    assert [blocks(load_model(second), text) for text in texts] == [True, True, False]

    first.write_text(json.dumps(json.loads(first.read_text()) | {"memory": None}))
    assert "can be retrained" in lexgate("train", *options, "--out", second).stderr
    assert (
        "no such built-in"
        in lexgate("train", labels, "--category", "chess", "--base", "builtin", "--out", second).stderr
    )
