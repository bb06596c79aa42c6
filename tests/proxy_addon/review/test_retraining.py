"""What the Models page says, and what retraining does, as labels come and go."""

import json

import pytest

from lexgate.retrain_process import run_trainer
from model.category import load_model
from model.support.errors import UserError
from proxy_addon.console.views import models, review
from proxy_addon.review.agreement import label_strictness
from tests.support.samples import BAD, DOUBTFUL, MISSED, MISSED_PAGE, PLAY, PLAY_PAGE

ONE, TWO = "http://127.0.0.1/one?", "http://127.0.0.1/two?"
KEEPS_NO_TEXT = "[review]\nkeep_text = false"


def group(name, strictness, more=""):
    return f'[[groups]]\nname = "{name}"\nstrictness = "{strictness}"\nclients = ["10.0.0.{len(name)}"]\n{more}\n'


def blocks(admin, *texts):
    return [admin.scored(text).blocked for text in texts]


@pytest.mark.exhaustive
def test_the_real_trainer_corrects_for_a_strict_group_in_a_category_with_a_hyphen(make_admin):
    groups = group("staff", "standard") + group("seniors", "standard") + group("year one", "strict")
    admin = make_admin(groups, category="self-harm", model=load_model("builtin:violence"), trainer=run_trainer)
    assert [admin.scored(DOUBTFUL, name).blocked for name in ("staff", "year one")] == [False, True]
    admin.label(ONE, DOUBTFUL, "no", group="year one")
    shown = admin.see(models.show)
    assert "It agrees with 0 of 1" in shown and "Blocked Strictness: Strict" in shown
    admin.retrain_and_install()
    assert [admin.scored(text, "year one").blocked for text in (DOUBTFUL, BAD)] == [False, True]
    assert "It agrees with 1 of 1" in admin.see(models.show)


@pytest.mark.parametrize(
    ("groups", "reporter", "harmless", "of_category"),
    [
        (group("a", "strict") + group("bb", "lenient"), "a", "strict", "lenient"),
        (group("a", "strict") + group("bb", "lenient", "block = []"), "a", "strict", "strict"),
        (group("a", "lenient"), "everyone", "standard", "lenient"),
        (group("a", "lenient"), "a group that is gone", "lenient", "lenient"),
    ],
)
def test_a_label_must_hold_for_every_group_that_blocks_its_category(
    make_admin, groups, reporter, harmless, of_category
):
    admin = make_admin(groups)
    admin.label(ONE, PLAY, "no", group=reporter)
    assert label_strictness(admin.service.strictnesses("violence")) == {False: harmless, True: of_category}


def test_a_waiting_model_is_compared_on_the_labels_as_they_are_now(admin):
    number = admin.label(ONE, PLAY, "no")
    version = admin.retrain()
    assert "Agrees with the labels 0 of 1 1 of 1" in admin.see(models.show)
    admin.label(TWO, MISSED, "yes")
    shown = admin.see(models.show)
    assert "0 of 2 1 of 2" in shown and "has not learnt from 1 label," in shown and "It is worse" not in shown

    admin.see(review.decide, page=number, decision="yes")
    shown = admin.see(models.show)
    assert "1 of 2 0 of 2" in shown and "Against its label" in shown
    with pytest.raises(UserError, match=r"1 label that has since been removed or changed.*Tick the box"):
        admin.see(models.install, version=version)


@pytest.mark.parametrize("has_another", [True, False], ids=["one of two", "the last"])
@pytest.mark.parametrize("decision", ["remove", "yes"])
def test_retraining_undoes_a_label_that_was_withdrawn(admin, decision, has_another):
    mistake = admin.label(ONE, PLAY, "no")
    admin.retrain_and_install()
    if has_another:
        admin.label(TWO, MISSED, "yes")
        admin.retrain_and_install()
    assert blocks(admin, PLAY, MISSED) == [False, has_another] and "since been" not in admin.see(models.summary)

    admin.see(review.decide, page=mistake, decision=decision)
    assert all("1 label that has since been removed" in admin.see(view) for view in (models.summary, models.show))
    admin.retrain_and_install()
    assert blocks(admin, PLAY, MISSED) == [True, has_another] and "since been" not in admin.see(models.summary)
    assert "No new model" in admin.see(models.start_retraining)


def test_a_model_without_a_record_of_its_labels_is_known_by_their_number(admin):
    mistake = admin.label(ONE, PLAY, "no")
    admin.retrain()
    versions = admin.service.versions("violence")
    model = versions.proposed().model
    versions.propose(model.changed(training={"revision": model.training["revision"]}).to_json(), "")
    admin.see(review.decide, page=mistake, decision="no")
    assert "since been" not in admin.see(models.install, version=model.version)
    admin.run("label", mistake, "dismiss")
    assert "1 label that has since been removed" in admin.see(models.show)
    admin.retrain_and_install()
    assert blocks(admin, PLAY) == [True]


def test_rolling_back_loses_no_model(admin):
    admin.label(ONE, PLAY, "no")
    first = admin.retrain_and_install()
    admin.label(TWO, MISSED, "yes")
    second = admin.retrain()
    assert f"Version {second} is still waiting" in admin.see(models.roll_back, version=first)
    assert f"Version {first} is no longer in use" in admin.see(models.show, version=first)
    for version in (first, second):
        admin.see(models.install, version=version)

    assert f"install violence --version {second}" in admin.run("rollback", "violence").output
    shown = admin.see(models.roll_back, version=first)
    assert f"Version {second} is no longer in use" in shown and f"Version {first} , made on" in shown
    assert "A new model is waiting" not in admin.see(models.summary)
    assert f"Version {second} is in use" in admin.run("install", "violence").output
    assert (
        f"Version {first} is in use" in admin.run("install", "violence", "--version", first, "--even-if-worse").output
    )
    admin.see(models.roll_back, version=first)
    assert blocks(admin, PLAY, MISSED) == [False, True]


def test_retraining_keeps_a_rolled_back_model_and_a_stale_page_discards_nothing(admin):
    admin.label(ONE, PLAY, "no")
    first = admin.retrain_and_install()
    admin.see(models.roll_back, version=first)
    admin.label(TWO, MISSED, "yes")
    second = admin.retrain()
    admin.see(models.discard, version=second)
    with pytest.raises(UserError, match="no such violence model is waiting"):
        admin.see(models.discard, version=second)
    assert [row["version"] for row in admin.service.versions("violence").spare()] == [first]


@pytest.mark.parametrize("settings", ["", KEEPS_NO_TEXT], ids=["with text", "without"])
def test_a_labelled_page_has_the_score_of_the_model_in_use(make_admin, origin, settings):
    admin = make_admin(settings)
    number = admin.label(origin.serve(PLAY_PAGE), PLAY, "no", has_text=not settings)
    version = admin.retrain_and_install()
    assert "below the threshold" in admin.see(review.show, page=number)
    assert json.loads(admin.run("list", "--labelled", "--json").stdout)["score"] < 0.5
    admin.see(models.roll_back, version=version)
    assert "above the threshold" in admin.see(review.show, page=number)


def test_labels_without_text_count_in_the_agreement(make_admin, origin):
    admin = make_admin(KEEPS_NO_TEXT)
    admin.label(origin.serve(PLAY_PAGE), PLAY, "no", has_text=False)
    waiting = admin.report(origin.serve(MISSED_PAGE), MISSED, has_text=False)
    admin.label(ONE, BAD, "yes", has_text=False)
    assert "It agrees with 1 of 2" in admin.see(models.show)
    admin.retrain_and_install()
    admin.see(review.decide, page=waiting, decision="yes")
    shown = admin.see(models.show)
    assert "It agrees with 1 of 2" in shown and "1 label is not counted" in shown and "Of the 1 other," in shown
    assert not any(row["has_text"] for row in admin.service.queue.labelled())
