"""The review queue and the labels, which are rows of one table.

A row's `origin` is `reported`, `added` by an administrator, `doubtful` or `sampled`. Its `state` is `waiting`,
`labelled` or `dismissed`. Sampled rows are never shown, and labelled ones never expire.

A report on a labelled page gets a second row, so that the label keeps the text that it was given for. Answering that
row replaces the first. A dismissed row keeps its text and any label until `erase_at`, so that it can be restored.
"""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import sqlalchemy as sa

from model.scoring import distance
from model.sites import site_of
from model.support.errors import UserError
from proxy_addon.config.schema import ReviewSettings
from proxy_addon.filtering.verdict import CategoryScore
from proxy_addon.i18n.messages import msg
from proxy_addon.net.redaction import redact_url
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import pages, reports

Origin = Literal["reported", "added", "doubtful", "sampled"]

PER_SITE = 3
MAX_REPORTS_PER_HOUR = 10
UNDO_MINUTES = 10
# Ends the key of a labelled page's second row.
_AGAIN = "+"
_ERASED = dict.fromkeys(("label", "text", "title", "reporters", "scores", "erase_at"))
# A separate limit for each category's doubtful pages, for sampled pages, and for reports that are waiting.
_MAX_WAITING = 500
_SUMMARY = [*(column for column in pages.c if column.name != "text"), pages.c.text.is_not(None).label("has_text")]
_IS_WAITING = pages.c.state == "waiting"
_REPORTED = sa.select(sa.func.count().label("count")).where(_IS_WAITING, pages.c.origin == "reported")


@dataclass(frozen=True)
class ReviewItem:
    key: str
    """Tells apart addresses that differ only in their query, which is not kept."""
    address: str
    origin: Origin
    category: str = ""
    reason: str = "content"
    reference: str | None = None
    group: str | None = None
    title: str | None = None
    text: str | None = None
    score: float | None = None
    threshold: float | None = None
    model_version: str | None = None
    evidence: dict[str, float] = field(default_factory=dict)

    @classmethod
    def at(cls, url: str, origin: Origin, scored: CategoryScore | None, **fields: Any) -> "ReviewItem":
        if scored:
            fields |= {"category": scored.category, "score": scored.score, "threshold": scored.threshold}
            fields |= {"model_version": scored.model_version, "evidence": scored.weights}
        return cls(key_of(url), redact_url(url), origin, **fields)


def key_of(url: str) -> str:
    return hashlib.sha256(url.partition("#")[0].encode(errors="replace")).hexdigest()[:16]


def has_whole_address(row: Row) -> bool:
    """False if the address had a query, so that the page cannot be fetched again."""
    return bool(key_of(row["address"]) == row["key"].removesuffix(_AGAIN))


def known_score(row: Row, version: str) -> float | None:
    """What a model version gave a page when it last read it."""
    score: float | None = (row["scores"] or {}).get(version, row["score"] if row["model_version"] == version else None)
    return score


def most_doubtful(rows: Iterable[Row]) -> list[Row]:
    """Nearest the threshold first, and only a few from each site."""
    return _few_per_site(sorted(rows, key=lambda row: distance(row["score"], row["threshold"])))


def add_sampled(connection: sa.Connection, sampled: list[ReviewItem]) -> None:
    """Only the day is kept, so that the time cannot tell who was browsing."""
    added = [
        page
        for page in sampled
        if not _row_for(connection, page.key, page.category) and _insert(connection, page, 86400)
    ]
    for origin, category in {(page.origin, page.category) for page in added}:
        query = sa.select(pages.c.id, pages.c.site, pages.c.score, pages.c.threshold).order_by(pages.c.id.desc())
        query = query.where(_IS_WAITING, pages.c.origin == origin, pages.c.category == category)
        rows: list[Row] = list(connection.execute(query).mappings())
        kept = (most_doubtful(rows) if origin == "doubtful" else _few_per_site(rows))[:_MAX_WAITING]
        connection.execute(pages.delete().where(pages.c.id.in_({r["id"] for r in rows} - {r["id"] for r in kept})))


def expire(connection: sa.Connection, oldest: float, settings: ReviewSettings) -> None:
    unlabelled = pages.c.state != "labelled"
    connection.execute(pages.update().where(pages.c.erase_at <= time.time()).values(_ERASED))
    connection.execute(pages.delete().where(unlabelled, pages.c.erase_at.is_(None), pages.c.time < oldest - 86400))
    connection.execute(reports.delete().where(reports.c.time < time.time() - 3600))
    if not (settings.keep_text and settings.learn_from_traffic):
        connection.execute(pages.delete().where(pages.c.origin == "sampled"))
    if not settings.keep_text:
        connection.execute(pages.update().where(unlabelled, pages.c.text.is_not(None)).values(text=None, title=None))


class ReviewQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def report(self, page: ReviewItem, reporter: str) -> bool:
        """Gives False if this reporter, or all together, have sent too many. A device counts once for a page."""
        now = time.time()
        with self._database.writing() as connection:
            recent = sa.select(reports.c.reference).where(reports.c.reporter == reporter, reports.c.time > now - 3600)
            if page.reference in (references := connection.scalars(recent).all()):
                return True
            if len(references) >= MAX_REPORTS_PER_HOUR or connection.execute(_REPORTED).scalar_one() >= _MAX_WAITING:
                return False
            connection.execute(reports.delete().where(reports.c.time <= now - 3600))
            connection.execute(reports.insert().values(reporter=reporter, reference=page.reference, time=now))
            _add_report(connection, page, reporter)
        return True

    def add(self, page: ReviewItem, label: bool) -> int:
        """It answers any report on the page."""
        with self._database.writing() as connection:
            connection.execute(pages.delete().where(_is_row(page.key + _AGAIN, page.category)))
            number = _replace(connection, _row_for(connection, page.key, page.category), page)
            labelled = {"state": "labelled", "label": label, "reporters": None}
            connection.execute(pages.update().where(pages.c.id == number).values(labelled))
        return number

    def waiting(self) -> list[Row]:
        """Without their text. Reported pages first, the most reported of them first."""
        rows = self._database.rows(sa.select(*_SUMMARY).where(_IS_WAITING).order_by(pages.c.reports.desc(), pages.c.id))
        reported = [row for row in rows if row["origin"] == "reported"]
        return reported + most_doubtful(row for row in rows if row["origin"] == "doubtful")

    def count_reported(self) -> int:
        return int(self._database.rows(_REPORTED)[0]["count"])

    def labelled(self) -> list[Row]:
        """Without their text, the latest first."""
        return self._database.rows(
            sa.select(*_SUMMARY).where(pages.c.state == "labelled").order_by(pages.c.time.desc())
        )

    def labelled_with_text(self, category: str | None = None) -> Iterator[Row]:
        """Of one category or of all. The text is None where it was not kept."""
        return self._with_text(pages.c.state == "labelled", pages.c.category == category if category else sa.true())

    def sampled(self) -> Iterator[Row]:
        return self._with_text(pages.c.origin == "sampled")

    def scored_by_another_version(self, category: str, version: str) -> Iterator[Row]:
        """The waiting pages that have their text, and so can be scored again."""
        is_stale = (pages.c.category == category) & (pages.c.model_version != version)
        return self._with_text(is_stale, _IS_WAITING, pages.c.text.is_not(None))

    def get(self, number: int) -> Row:
        found = 0 < number < 1 << 31 and next(self._with_text(pages.c.id == number, pages.c.origin != "sampled"), None)
        if not found:
            raise UserError(msg("there is no page {id} in the review queue. It may have expired.", id=str(number)))
        if found["erase_at"] and found["erase_at"] <= time.time():
            self.change(number, pages.c.erase_at <= time.time(), **_ERASED)
            return {**found, **_ERASED}
        return found

    def earlier_label(self, row: Row) -> Row | None:
        """The label that a page had when it was reported again."""
        is_first = _is_row(row["key"].removesuffix(_AGAIN), row["category"]) & (pages.c.id != row["id"])
        return next(iter(self._database.rows(sa.select(*_SUMMARY).where(is_first, pages.c.state == "labelled"))), None)

    def add_scores(self, scores: Mapping[int, Mapping[str, float]]) -> None:
        """By page, then by model version."""
        with self._database.writing() as connection:
            for number, new in scores.items():
                known = connection.scalar(sa.select(pages.c.scores).where(pages.c.id == number)) or {}
                is_it = pages.c.id == number, pages.c.state == "labelled"
                connection.execute(pages.update().where(*is_it).values(scores={**known, **new}))

    def label(self, number: int, label: bool) -> None:
        row = self.get(number)
        if (row["state"], row["label"]) == ("labelled", label):
            return
        key = row["key"].removesuffix(_AGAIN)
        values = {"key": key, "state": "labelled", "label": label, "time": time.time()}
        with self._database.writing() as connection:
            is_first = _is_row(key, row["category"]) & (pages.c.id != number)
            replaced = connection.execute(pages.delete().where(is_first).returning(pages.c.title, pages.c.text))
            if (first := replaced.mappings().first()) and row["text"] is None:
                values |= first
            update = pages.update().where(pages.c.id == number).values(reporters=None, erase_at=None, **values)
            connection.execute(update)

    def dismiss(self, number: int) -> None:
        """Its text and any label are erased after `UNDO_MINUTES`.

        The row stays until it expires, or the page would be queued again.
        """
        erase_at = time.time() + 60 * UNDO_MINUTES
        self.change(self.get(number)["id"], pages.c.state != "dismissed", state="dismissed", erase_at=erase_at)

    def erase(self, number: int) -> None:
        """Dismiss a page, and erase its text and any label at once."""
        self.change(self.get(number)["id"], state="dismissed", **_ERASED)

    def restore(self, number: int) -> Row:
        """Undo a dismissal, as far as that has not erased."""
        state = sa.case((pages.c.label.is_(None), "waiting"), else_="labelled")
        self.change(self.get(number)["id"], pages.c.state == "dismissed", state=state, erase_at=None)
        return self.get(number)

    def change(self, number: int, /, *conditions: sa.ColumnElement[bool], **values: object) -> None:
        with self._database.writing() as connection:
            connection.execute(pages.update().where(pages.c.id == number, *conditions).values(**values))

    def _with_text(self, *conditions: sa.ColumnElement[bool]) -> Iterator[Row]:
        """A hundred rows at a time, as texts are large."""
        last = 0
        while rows := self._database.rows(
            sa.select(pages).where(*conditions, pages.c.id > last).order_by(pages.c.id).limit(100)
        ):
            yield from rows
            last = rows[-1]["id"]


def _few_per_site(rows: Iterable[Row]) -> list[Row]:
    taken, kept = Counter[str](), []
    for row in rows:
        taken[row["site"]] += 1
        if taken[row["site"]] <= PER_SITE:
            kept.append(row)
    return kept


def _is_row(key: str, category: str) -> sa.ColumnElement[bool]:
    return (pages.c.key == key) & (pages.c.category == category)


def _row_for(connection: sa.Connection, key: str, category: str) -> Row | None:
    return connection.execute(sa.select(*_SUMMARY).where(_is_row(key, category))).mappings().first()


def _add_report(connection: sa.Connection, page: ReviewItem, reporter: str) -> None:
    first, second = (_row_for(connection, key, page.category) for key in (page.key, page.key + _AGAIN))
    # The hash differs from page to page, so that one device's reports cannot be linked by it.
    mark = hashlib.sha256(f"{reporter} {page.key}".encode()).hexdigest()[:12]
    earlier = first
    if second or (first and first["state"] == "labelled"):
        earlier, page = second, replace(page, key=page.key + _AGAIN)
    count, marks = 0, list[str]()
    if earlier and earlier["state"] == "waiting":
        count, marks = earlier["reports"], earlier["reporters"] or []
    if mark not in marks:
        count, marks = count + 1, [*marks, mark]
    number = _replace(connection, earlier, page)
    connection.execute(pages.update().where(pages.c.id == number).values(reports=count, reporters=marks))


def _insert(connection: sa.Connection, page: ReviewItem, precision: int = 1) -> int:
    values = asdict(page) | {"site": site_of(page.address) or "", "time": time.time() // precision * precision}
    return int(
        connection.execute(
            pages.insert().values(state="waiting", reports=0, **values).returning(pages.c.id)
        ).scalar_one()
    )


def _replace(connection: sa.Connection, earlier: Row | None, page: ReviewItem) -> int:
    if earlier is None:
        return _insert(connection, page)
    values = {name: value for name, value in asdict(page).items() if value is not None}
    values |= {"state": "waiting", "time": time.time(), "label": None, "scores": None, "erase_at": None}
    connection.execute(pages.update().where(pages.c.id == earlier["id"]).values(values))
    return int(earlier["id"])
