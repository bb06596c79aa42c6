"""Labelling pages, fetching the text of those that have none, and giving the labels as a corpus."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter

from model.scoring import MIN_WORDS
from model.support.errors import UserError
from model.support.http_client import Guard
from proxy_addon.filtering.content import category_score
from proxy_addon.filtering.request import forward_for_content
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Reason
from proxy_addon.i18n.messages import msg, of_error
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import parse_address
from proxy_addon.offline.driver import fetch
from proxy_addon.review.excerpts import missing_terms, terms_of
from proxy_addon.review.model_versions import no_such_model
from proxy_addon.review.queue import ReviewItem, ReviewQueue, has_whole_address, known_score
from proxy_addon.storage.database import Row


@dataclass(frozen=True)
class Labeller:
    queue: ReviewQueue
    rules: Rules
    roots: str | None = None
    guard: Guard | None = None

    @property
    def categories(self) -> list[str]:
        return [model.category for model in self.rules.scorer.models]

    def waiting(self) -> list[Row]:
        """The queue, with its scores brought up to date with the live models."""
        for model in self.rules.scorer.models:
            for row in self.queue.scored_by_another_version(model.category, model.version):
                self.queue.change(row["id"], **self._live_score(row))
        return self.queue.waiting()

    def labelled(self) -> list[Row]:
        """Without their text, the latest first, and scored as `get` scores them."""
        rows = ({**row, **self._live_score(row), "text": None} for row in self.queue.labelled_with_text())
        return sorted(rows, key=itemgetter("time"), reverse=True)

    def get(self, number: int) -> Row:
        """With the live model's score, where that can be known."""
        row = self.queue.get(number)
        return {**row, **self._live_score(row)}

    def has_old_score(self, row: Row) -> bool:
        return self.can_label(row) and all(row["model_version"] != model.version for model in self.rules.scorer.models)

    def can_label(self, row: Row) -> bool:
        """A page that a list or a rule blocked has nothing to teach a model."""
        return row["reason"] == Reason.CONTENT and row["category"] in self.categories

    def label(self, number: int, label: bool) -> str | None:
        """Gives a warning if the label is saved but has no text to teach with."""
        row = self.get(number)
        if not self.can_label(row):
            fault = msg("page {id} was not blocked for its words. Allow its site, or dismiss it.", id=str(number))
            raise UserError(fault)
        self.queue.label(number, label)
        # Where no text is kept, only a score by the live model lets the label count in its agreement.
        if row["text"] is None and (self.rules.settings.review.keep_text or self.has_old_score(row)):
            try:
                self._read_again(row)
            except UserError as error:
                if self.queue.get(number)["text"] is None:
                    return msg("The label is saved without the page's text. {why}", why=of_error(error))
        return None

    def fetch_text(self, number: int) -> None:
        row = self.queue.get(number)
        if not (self.can_label(row) and self.rules.settings.review.keep_text) or row["state"] == "dismissed":
            raise UserError(msg("no text is kept for page {id}. Open its address instead.", id=str(number)))
        self._read_again(row)

    def add(self, address: str, category: str, label: bool) -> Row:
        if category not in self.categories:
            raise no_such_model(category, self.categories)
        if not (address := address.strip()):
            raise UserError(msg("give the page's address."))
        url = address if "://" in address else f"https://{address}"
        page = self._fetch(url if url.count("/") > 2 else f"{url}/", category)
        page = page if self.rules.settings.review.keep_text else replace(page, title=None, text=None)
        return self.queue.get(self.queue.add(page, label))

    def corpus(self) -> Iterator[str]:
        """The labels as lines of JSON Lines. A page without text has only its address, for the trainer to fetch."""
        rows = self.queue.labelled_with_text()
        return (record_of(row) for row in rows if row["text"] is not None or has_whole_address(row))

    def training_pages(self, category: str) -> Iterator[Row]:
        """The labels to retrain with. Where no text is kept, each page is fetched for the occasion if it can be."""
        for row in self.queue.labelled_with_text(category):
            with suppress(UserError):
                yield row if row["text"] else {**row, "text": self._fetch_again(row).text, "is_fetched": True}

    def unlabelled_records(self) -> Iterator[str]:
        if self.rules.settings.review.learn_from_traffic:
            yield from map(record_of, self.queue.sampled())

    def _live_score(self, row: Row) -> dict[str, object]:
        """The fields to replace in a row that another version scored."""
        if not self.has_old_score(row):
            return {}
        scorer, number = self.rules.scorer, self.categories.index(row["category"])
        model, threshold = scorer.models[number], row["threshold"]
        if threshold not in model.thresholds.values():  # A new model file has thresholds of its own.
            threshold = self.rules.groups_by_name.get(row["group"], self.rules.everyone_else).thresholds[model.category]
        live = {"threshold": threshold, "model_version": model.version}
        if row["text"] is not None:
            scored = category_score(scorer, scorer.tally(row["text"]), number, threshold, always_explain=True)
            return live | {"score": scored.score, "evidence": scored.weights}
        score = known_score(row, model.version)
        return {} if score is None else live | {"score": score, "evidence": {}}

    def _read_again(self, row: Row) -> None:
        page = self._fetch_again(self.queue.get(row["id"]))
        kept = ("title", "text") if self.rules.settings.review.keep_text else ()
        names = *kept, "score", "evidence", "model_version"
        self.queue.change(row["id"], **{name: getattr(page, name) for name in names})

    def _fetch_again(self, row: Row) -> ReviewItem:
        address = row["address"]
        if not has_whole_address(row):
            raise UserError(msg("{url}: the page's query was not kept. Add it by its whole address.", url=address))
        page = self._fetch(address, row["category"])
        # Without the visitor's cookies it may be a sign-in page, which must not get the label.
        if 2 * len(missing_terms(page.text or "", row["evidence"])) > len(terms_of(row["evidence"])):
            raise UserError(
                msg("{url}: it no longer says what it did. Add it by its address to label it as it is.", url=address)
            )
        return page

    def _fetch(self, url: str, category: str) -> ReviewItem:
        # It is read for every category, whatever the lists say of its site.
        review = self.rules.settings.review.model_copy(update={"keep_text": True})
        rules = replace(
            self.rules, settings=self.rules.settings.model_copy(update={"review": review}), explains_all=True
        )
        reviewer = Principal(parse_address("127.0.0.1"))
        exchange = fetch(rules, partial(forward_for_content, rules, reviewer), url, self.roots, self.guard)
        verdict, status = exchange.verdict, exchange.response.status if exchange.response else 0
        scored = next((scored for scored in verdict.scores if scored.category == category), None)
        if status != 200:
            raise UserError(msg("{url}: the site answers with status {code}. Check the address.", url=url, code=status))
        if scored is None or exchange.page is None or verdict.reason is Reason.TOO_LITTLE_TEXT:
            raise UserError(
                msg("{url}: there are not {n} words to read there. Block its site instead.", url=url, n=MIN_WORDS)
            )
        return ReviewItem.at(url, "added", scored, title=exchange.page.title, text=exchange.page.text)


def is_exportable(label: Row) -> bool:
    """For a row of `ReviewQueue.labelled`: whether the corpus has a line for it."""
    return label["has_text"] or has_whole_address(label)


def record_of(row: Row) -> str:
    labels = {} if row["label"] is None else {row["category"]: row["label"]}
    record = {"url": row["address"], "site": row["site"], "source": "review", "labels": labels}
    return json.dumps(record | {name: row[name] for name in ("title", "text") if row[name]}) + "\n"
