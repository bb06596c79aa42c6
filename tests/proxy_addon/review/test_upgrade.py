"""A retrained model of an earlier release, and the offer to apply its labels to the built-in model that ships now."""

import threading
from contextlib import closing

import pytest
from typer.testing import CliRunner

from lexgate.cli import app
from model import catalogue
from model.category import Attribute, CategoryModel, card_of, load_model, save_model
from model.support.errors import UserError
from proxy_addon.admin.accounts import Account
from proxy_addon.console.context import Console, RequestContext
from proxy_addon.console.sessions import Session
from proxy_addon.console.views import models, overview
from proxy_addon.net.addresses import parse_address
from proxy_addon.review import model_versions
from proxy_addon.review.proposal import WorseModelError
from proxy_addon.review.queue import ReviewItem
from proxy_addon.review.service import ReviewService
from proxy_addon.rules.loader import load_rules
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.storage.database import Database
from tests.support.proxy import wait_for
from tests.support.samples import BAD, GOOD

OWNER = Account("admin", "administrator", "")
RATES = {"caught": 1, "positives": 1, "wrongly_blocked": 0, "negatives": 1}
REVISION = {"strictness": "standard", "labels": 1, "agreed_before": 0, "agreed_after": 1, "before": RATES}
REVISION |= {"after": RATES, "first": None, "new_words": [], "unlabelled": 0}


def model_of(word, **training):
    attributes, thresholds = [Attribute(terms=[word], preferred=1, phrase=9)], {"lenient": 0.9, "strict": 0.1}
    fields = {"thresholds": thresholds | {"standard": 0.5}, "attributes": attributes, "training": training}
    return CategoryModel(category="violence", ranker="weighted", bias=-3, **fields)


def retrained(base):
    revision = REVISION | {"base": base.version}
    return base.changed(bias=base.bias - 0.01, training=base.training | {"revision": revision})


def trainer(job, learn=retrained):
    save_model(learn(load_model(job.base)), job.out)
    card_of(job.out).write_text("A card")


def install_as_the_first_release_did(service, model):
    """It kept no record of the model that a line of retrainings began with."""
    save_model(model, service.state_dir / "old.json")
    service.versions("violence").propose((service.state_dir / "old.json").read_text(), "")
    return service.install("violence", even_if_worse=True).model


def label(service, text, answer):
    # Its query is not kept, so the page is never fetched again.
    page = ReviewItem.at(f"http://127.0.0.1/?{answer}", "added", None, category="violence", text=text)
    service.queue.add(page, answer)


def in_force(service):
    rules = load_rules(service.state_dir / "lexgate.toml", service.state_dir)
    return rules.scorer.models[0].version, rules.outdated


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Stands for a release, by giving the built-in violence model."""
    monkeypatch.setattr(catalogue, "BUILTIN_FOLDER", tmp_path / "shipped")
    save_model(model_of("follow"), tmp_path / "shipped" / "social_networks.json")

    def ship(model):
        save_model(model, tmp_path / "shipped" / "violence.json")
        return model

    ship(model_of("gunman", pages=1))
    return ship


@pytest.fixture
def service(tmp_path, ship):
    (tmp_path / "lexgate.toml").write_text("[review]\nlearn_from_traffic = true")
    with closing(Database(tmp_path)) as database:
        yield ReviewService(database, load_rules(tmp_path / "lexgate.toml", tmp_path), tmp_path)


@pytest.fixture
def old(service, ship):
    """The retrained model in use, after an upgrade of Lexgate."""
    model = install_as_the_first_release_did(service, retrained(load_model("builtin:violence")))
    ship(model_of("homicide", pages=2))
    return model


@pytest.mark.parametrize("is_recorded", [True, False], ids=["retrained by this release", "by the first"])
def test_a_new_built_in_model_is_noticed_though_the_stack_was_cut(service, ship, monkeypatch, is_recorded):
    monkeypatch.setattr(model_versions, "_MAX_STACK_DEPTH", 2)
    label(service, BAD, True)
    for _ in range(4):
        if is_recorded:
            service.retrain("violence", None, trainer)
            live = service.install("violence", even_if_worse=False).model
        else:
            live = install_as_the_first_release_did(service, retrained(service.versions("violence").live().model))
        assert in_force(service) == (live.version, ())
    # With the record, even a new model from the same corpus is told apart.
    ship(model_of("homicide", pages=1 if is_recorded else 2))
    assert in_force(service) == (live.version, ("violence",))
    service.retrain("violence", None, trainer)
    assert service.install("violence", even_if_worse=False).is_outdated


@pytest.mark.parametrize(
    ("text", "learn", "says"),
    [
        (BAD, retrained, "retrained with your labels. It agrees with 1 of 1 label,"),
        (BAD, lambda base: base, "as it ships"),
        (None, None, "no label with text"),
    ],
    ids=["corrected", "agrees already", "no text"],
)
def test_the_new_model_is_proposed_installed_and_rolled_back(service, ship, old, text, learn, says):
    label(service, text, True)
    labels, new = service.queue.labelled(), load_model("builtin:violence")
    for _ in range(2):
        proposal = service.upgrade("violence", None, lambda job: trainer(job, learn))
    version = (learn(new) if learn else new).version
    assert says in " ".join(proposal.summary) and not proposal.faults
    assert in_force(service) == (old.version, ("violence",))

    service.install("violence", version, even_if_worse=False)
    assert in_force(service) == (version, ())
    with pytest.raises(UserError, match="no such violence model is waiting"):
        service.install("violence", version, even_if_worse=False)
    with pytest.raises(UserError, match="needs no upgrade"):
        service.upgrade("violence", None, trainer)

    assert service.roll_back("violence", version).live.model == old
    assert in_force(service) == (old.version, ("violence",))
    service.install("violence", even_if_worse=False)
    assert in_force(service) == (version, ()) and service.queue.labelled() == labels
    ship(model_of("murder", pages=2))
    assert in_force(service) == (version, ("violence",))


def test_a_run_that_ends_after_an_install_proposes_nothing(service, old):
    def slow_trainer(job):
        service.install("violence", even_if_worse=False)
        trainer(job)

    label(service, BAD, True)
    service.upgrade("violence", None, trainer)
    with pytest.raises(UserError, match="needs no upgrade"):
        service.upgrade("violence", None, slow_trainer)
    assert service.proposal("violence") is None


def test_an_upgrade_that_undoes_a_correction_counts_as_worse(service, ship, old):
    ship(model_of("flour", pages=2))
    label(service, GOOD, False)
    assert len(service.upgrade("violence", None, trainer).changes) == 1
    with pytest.raises(WorseModelError, match="fewer of the labels than the one in use"):
        service.install("violence", even_if_worse=False)


def test_rolling_back_past_the_old_model_can_be_undone_but_not_by_accident(service, old):
    service.roll_back("violence")
    assert in_force(service) == (load_model("builtin:violence").version, ())
    with pytest.raises(WorseModelError, match="earlier built-in model"):
        service.install("violence", even_if_worse=False)
    assert service.install("violence", even_if_worse=True).model == old


def test_from_a_terminal(service, old):
    def run(*command):
        options = "--config", service.state_dir / "lexgate.toml", "--state-dir", service.state_dir
        return CliRunner().invoke(app, [*command, *map(str, options)], catch_exceptions=False).output

    offer = "lexgate review upgrade violence"
    assert all(offer in run(*command) for command in (["models"], ["review"], ["review", "list"]))
    assert "lexgate review install violence" in run("review", "upgrade", "violence")
    run("review", "install", "violence")
    assert offer not in run("models") and offer in run("review", "rollback", "violence")


@pytest.mark.parametrize("text", [BAD, None], ids=["with labels", "without"])
def test_in_the_console(service, old, text):
    runs, may_end = [], threading.Event()

    def slow_trainer(job):
        runs.append(job)
        may_end.wait(20)
        trainer(job)

    def ask(view, **form):
        context = RequestContext(console, session, parse_address("127.0.0.1"), "/", {"category": "violence", **form})
        return view(context).body.decode()

    def is_offered():
        return ["new built-in model" in ask(view) for view in (overview.show, models.summary, models.show)]

    watcher, session = RulesWatcher(service.state_dir / "lexgate.toml", service.state_dir), Session(OWNER)
    console = Console(watcher, service.database, service.state_dir, None, slow_trainer, None, frozenset())
    label(service, text, True)
    assert all(is_offered()) and "/violence/upgrade" in ask(models.show)
    ask(models.start_upgrade)
    ask(models.start_upgrade)
    may_end.set()
    wait_for(lambda: not console.retraining)
    shown, version = ask(models.show), service.proposal("violence").version.model.version
    assert len(runs) == bool(text) and "This is the new built-in model" in shown and "/violence/upgrade" not in shown
    ask(models.install, version=version)
    assert not any(is_offered())
    ask(models.roll_back, version=version)
    assert "new built-in model" in ask(overview.show) and "earlier release" in ask(models.summary)
