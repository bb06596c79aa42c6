"""Labelling pages, fetching the text of those that have none, and giving the labels as a corpus."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from model.scoring import MIN_WORDS
from model.support.errors import UserError
from model.support.http_client import Guard
from model.text.words import split_words
from proxy_addon.config.errors import suggest
from proxy_addon.filtering.content import category_score
from proxy_addon.filtering.request import forward_for_content
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Reason
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import parse_address
from proxy_addon.offline.driver import fetch
from proxy_addon.review.queue import ReviewItem, ReviewQueue, key_of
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
        scorer = self.rules.scorer
        for number, model in enumerate(scorer.models):
            for row in self.queue.scored_by_another_version(model.category, model.version):
                tally = scorer.tally(row["text"])
                scored = category_score(scorer, tally, number, row["threshold"], always_explain=True)
                self.queue.change(row["id"], score=scored.score, evidence=scored.weights, model_version=model.version)
        return self.queue.waiting()

    def can_label(self, row: Row) -> bool:
        """A page that a list or a rule blocked has nothing to teach a model."""
        return row["reason"] == Reason.CONTENT and row["category"] in self.categories

    def label(self, number: int, label: bool) -> str | None:
        """Gives a warning if the label is saved but has no text to teach with."""
        row = self.queue.get(number)
        if not self.can_label(row):
            raise UserError(f"page {number} was not blocked for its words. Allow its site, or dismiss it.")
        self.queue.label(number, label)
        if row["text"] is None and self.rules.settings.review.keep_text:
            try:
                self.fetch_text(number)
            except UserError as error:
                return f"The label is saved without the page's text. {error}"
        return None

    def fetch_text(self, number: int) -> None:
        row = self.queue.get(number)
        if not (self.can_label(row) and self.rules.settings.review.keep_text):
            raise UserError(f"no text is kept for page {number}. Open its address instead.")
        page = self._fetch_again(row)
        scored = {name: getattr(page, name) for name in ("title", "text", "score", "evidence", "model_version")}
        self.queue.change(number, **scored)

    def add(self, address: str, category: str, label: bool) -> Row:
        if category not in self.categories:
            raise UserError(f"there is no model for {category!r}. {suggest(category, self.categories)}")
        address = address.strip()
        url = address if "://" in address else f"https://{address}"
        page = self._fetch(url if url.count("/") > 2 else f"{url}/", category)
        page = page if self.rules.settings.review.keep_text else replace(page, title=None, text=None)
        return self.queue.get(self.queue.add(page, label))

    def corpus(self) -> Iterator[str]:
        """The labels as lines of JSON Lines. A page without text has only its address, for the trainer to fetch."""
        rows = self.queue.labelled_with_text()
        return (_record(row) for row in rows if row["text"] or _has_whole_address(row))

    def training_records(self, category: str) -> Iterator[str]:
        """The labels to retrain with. Where no text is kept, each page is fetched for the occasion if it can be."""
        for row in self.queue.labelled_with_text(category):
            with suppress(UserError):
                yield _record(row if row["text"] else {**row, "text": self._fetch_again(row).text})

    def unlabelled_records(self) -> Iterator[str]:
        if self.rules.settings.review.learn_from_traffic:
            yield from map(_record, self.queue.sampled())

    def _fetch_again(self, row: Row) -> ReviewItem:
        if not _has_whole_address(row):
            raise UserError(f"{row['address']}: the page's query was not kept. Add it by its whole address.")
        page = self._fetch(row["address"], row["category"])
        # Without the visitor's cookies it may be a sign-in page, which must not get the label.
        words = f" {' '.join(split_words(page.text or ''))} "
        if 2 * sum(f" {term} " in words for term in row["evidence"]) < len(row["evidence"]):
            raise UserError(
                f"{row['address']}: it no longer says what it did. Add it by its address to label it as it is."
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
            raise UserError(f"{url}: the site answers with status {status}. Check the address.")
        if scored is None or exchange.page is None or verdict.reason is Reason.TOO_LITTLE_TEXT:
            raise UserError(f"{url}: there are not {MIN_WORDS} words to read there. Use block_sites for such a page.")
        return ReviewItem.at(url, "added", scored, title=exchange.page.title, text=exchange.page.text)


def _has_whole_address(row: Row) -> bool:
    return bool(key_of(row["address"]) == row["key"])


def _record(row: Row) -> str:
    labels = {} if row["label"] is None else {row["category"]: row["label"]}
    record = {"url": row["address"], "site": row["site"], "source": "review", "labels": labels}
    return json.dumps(record | {name: row[name] for name in ("title", "text") if row[name]}) + "\n"
