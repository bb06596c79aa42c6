"""An administrator who uses the console's views and `lexgate review` in this process."""

import html
import itertools
import json
import re
from contextlib import ExitStack, closing
from urllib.parse import parse_qsl, urlsplit

import pytest
from typer.testing import CliRunner

from lexgate.cli import app
from model.category import Attribute, CategoryModel, card_of, load_model, save_model
from model.scoring import Scorer
from model.text.words import split_words
from proxy_addon.admin.accounts import Account
from proxy_addon.console.context import Console, RequestContext
from proxy_addon.console.sessions import Session
from proxy_addon.console.views import models, review
from proxy_addon.filtering.content import category_score
from proxy_addon.net.addresses import parse_address
from proxy_addon.review.queue import ReviewItem
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.storage.database import Database
from tests.support.origin import Origin
from tests.support.proxy import wait_for

# It blocks the samples BAD and PLAY, and allows the others.
SMALL_MODEL = CategoryModel(
    category="violence",
    ranker="weighted",
    bias=-3,
    thresholds={"lenient": 0.9, "standard": 0.5, "strict": 0.1},
    attributes=[Attribute(terms=[term], preferred=1, phrase=5) for term in ("gunman", "was shot")],
)


def quick_trainer(job):
    """It gives the longest word of each misjudged page a weight that settles the matter."""
    base = load_model(job.base)
    scorer, new = Scorer([base]), []
    for record in map(json.loads, job.records):
        label = record["labels"][job.category]
        if (scorer.score(scorer.tally(record["text"])) > base.thresholds[job.label_strictness[label]]) != label:
            word = max(split_words(record["text"]), key=len)
            weights = {"phrase": 20} if label else {"page": -100}
            new.append(Attribute(terms=[word], preferred=int(label), **weights))
    rates = {"caught": 1, "positives": 1, "wrongly_blocked": 0, "negatives": 1}
    revision = {"base": base.version, "strictness": job.strictness, "labels": len(job.records), "unlabelled": 0}
    revision |= {"agreed_before": len(job.records) - len(new), "agreed_after": len(job.records), "new_words": []}
    revision |= {"before": rates, "after": rates, "first": None}
    save_model(
        base.changed(attributes=[*base.attributes, *new], training=base.training | {"revision": revision}), job.out
    )
    card_of(job.out).write_text("A card")


class Admin:
    def __init__(self, folder, database, category, trainer):
        self.folder, self.category, self.html = folder, category, ""
        self._session = Session(Account("admin", "administrator", ""))
        self._references = itertools.count()
        watcher = RulesWatcher(folder / "lexgate.toml", folder)
        self._console = Console(watcher, database, folder, None, trainer, None, frozenset())

    @property
    def service(self):
        return self._context({}).review

    def see(self, view, **values):
        """The text of a page, or of the page that a form leads to."""
        response = view(self._context(values))
        if location := response.headers.get("location"):
            wait_for(lambda: not self._console.retraining, 150)  # The real trainer runs at a low priority.
            url = urlsplit(location)
            return self.see(review.show if url.path == "/review" else models.show, **dict(parse_qsl(url.query)))
        self.html = html.unescape(response.body.decode())
        return " ".join(re.sub("<.*?>", " ", self.html).split())

    def run(self, *command, input=None):
        options = "--config", self.folder / "lexgate.toml", "--state-dir", self.folder
        return CliRunner().invoke(app, ["review", *map(str, (*command, *options))], input, catch_exceptions=False)

    def scored(self, text, group=None):
        rules = self.service.rules
        number = self.service.labeller.categories.index(self.category)
        threshold = rules.groups_by_name.get(group, rules.everyone_else).thresholds[self.category]
        return category_score(rules.scorer, rules.scorer.tally(text), number, threshold, always_explain=True)

    def report(self, url, text, device="one", group=None, has_text=True):
        """Gives the number of the page in the queue."""
        about = {"text": text if has_text else None, "group": group, "reference": f"R{next(self._references)}"}
        assert self.service.queue.report(ReviewItem.at(url, "reported", self.scored(text, group), **about), device)
        return next(row["id"] for row in self.service.queue.waiting() if row["reference"] == about["reference"])

    def label(self, url, text, answer, **report):
        number = self.report(url, text, device=url, **report)
        self.see(review.decide, page=number, decision=answer)
        return number

    def retrain(self):
        """Gives the new model's version."""
        shown = self.see(models.start_retraining)
        assert "No new model" not in shown
        return self.service.proposal(self.category).version.model.version

    def retrain_and_install(self):
        version = self.retrain()
        self.see(models.install, version=version)
        return version

    def _context(self, values):
        values = {name: str(value) for name, value in ({"category": self.category} | values).items()}
        return RequestContext(self._console, self._session, parse_address("127.0.0.1"), "/", values)


@pytest.fixture
def make_admin(tmp_path):
    with ExitStack() as stack:

        def make(settings="", *, category="violence", model=SMALL_MODEL, trainer=quick_trainer, database=None):
            save_model(model, tmp_path / "own.json")
            journal = f'[journal]\ndatabase = "{database}"\n' if database else ""
            (tmp_path / "lexgate.toml").write_text(f'{journal}[categories.{category}]\nmodel = "own.json"\n{settings}')
            return Admin(tmp_path, stack.enter_context(closing(Database(tmp_path, database))), category, trainer)

        yield make


@pytest.fixture
def admin(make_admin):
    return make_admin()


@pytest.fixture(scope="module")
def origin():
    with closing(Origin()) as origin:
        yield origin
