"""The review queue and the labels, which are rows of one table.

A row's `origin` is `reported`, `added` by an administrator, `doubtful` or `sampled`. Its `state` is `waiting`,
`labelled` or `dismissed`. Sampled rows are never shown, and labelled ones never expire.
"""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import sqlalchemy as sa

from model.scoring import distance
from model.sites import site_of
from model.support.errors import UserError
from proxy_addon.config.schema import ReviewSettings
from proxy_addon.filtering.verdict import CategoryScore
from proxy_addon.net.redaction import redact_url
from proxy_addon.storage.database import Database, Row
from proxy_addon.storage.schema import pages, reports

Origin = Literal["reported", "added", "doubtful", "sampled"]

PER_SITE = 3
MAX_REPORTS_PER_HOUR = 10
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


def most_doubtful(rows: Iterable[Row]) -> list[Row]:
    """Nearest the threshold first, and only a few from each site."""
    return _few_per_site(sorted(rows, key=lambda row: distance(row["score"], row["threshold"])))


def add_sampled(connection: sa.Connection, sampled: list[ReviewItem]) -> None:
    """Only the day is kept, so that the time cannot tell who was browsing."""
    added = [page for page in sampled if _row_for(connection, page) is None and _insert(connection, page, 86400)]
    for origin, category in {(page.origin, page.category) for page in added}:
        query = sa.select(pages.c.id, pages.c.site, pages.c.score, pages.c.threshold).order_by(pages.c.id.desc())
        query = query.where(_IS_WAITING, pages.c.origin == origin, pages.c.category == category)
        rows: list[Row] = list(connection.execute(query).mappings())
        kept = (most_doubtful(rows) if origin == "doubtful" else _few_per_site(rows))[:_MAX_WAITING]
        connection.execute(pages.delete().where(pages.c.id.in_({r["id"] for r in rows} - {r["id"] for r in kept})))


def expire(connection: sa.Connection, oldest: float, settings: ReviewSettings) -> None:
    unlabelled = pages.c.state != "labelled"
    connection.execute(pages.delete().where(unlabelled, pages.c.time < oldest - 86400))
    connection.execute(reports.delete().where(reports.c.time < time.time() - 3600))
    if not (settings.keep_text and settings.learn_from_traffic):
        connection.execute(pages.delete().where(pages.c.origin == "sampled"))
    if not settings.keep_text:
        connection.execute(pages.update().where(unlabelled, pages.c.text.is_not(None)).values(text=None, title=None))


class ReviewQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def report(self, page: ReviewItem, reporter: str) -> bool:
        """Gives False if this reporter, or all together, have sent too many. The same report twice counts once."""
        now = time.time()
        with self._database.writing() as connection:
            recent = sa.select(reports.c.reference).where(reports.c.reporter == reporter, reports.c.time > now - 3600)
            if page.reference in (references := connection.scalars(recent).all()):
                return True
            if len(references) >= MAX_REPORTS_PER_HOUR or connection.execute(_REPORTED).scalar_one() >= _MAX_WAITING:
                return False
            connection.execute(reports.delete().where(reports.c.time <= now - 3600))
            connection.execute(reports.insert().values(reporter=reporter, reference=page.reference, time=now))
            earlier = _row_for(connection, page)
            if earlier is None or earlier["state"] != "labelled":
                number = _replace(connection, earlier, page)
            else:
                number = earlier["id"]
            count = 1 + (earlier["reports"] if earlier else 0)
            connection.execute(pages.update().where(pages.c.id == number).values(reports=count))
        return True

    def add(self, page: ReviewItem, label: bool) -> int:
        with self._database.writing() as connection:
            number = _replace(connection, _row_for(connection, page), page)
            connection.execute(pages.update().where(pages.c.id == number).values(state="labelled", label=label))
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
            raise UserError(f"there is no page {number} in the review queue. It may have expired.")
        return found

    def change(self, number: int, **values: object) -> None:
        with self._database.writing() as connection:
            connection.execute(pages.update().where(pages.c.id == number).values(**values))

    def label(self, number: int, label: bool) -> None:
        self.change(number, state="labelled", label=label, time=time.time())

    def dismiss(self, number: int) -> None:
        """Erase the page's text and any label. The row stays until it expires, or the page would be queued again."""
        self.change(self.get(number)["id"], state="dismissed", label=None, text=None, title=None)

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


def _row_for(connection: sa.Connection, page: ReviewItem) -> Row | None:
    query = sa.select(*_SUMMARY).where(pages.c.key == page.key, pages.c.category == page.category)
    return connection.execute(query).mappings().first()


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
    connection.execute(
        pages.update().where(pages.c.id == earlier["id"]).values(state="waiting", time=time.time(), **values)
    )
    return int(earlier["id"])
