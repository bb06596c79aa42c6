"""The sink that queues pages for review unasked: only public ones, and with no trace of the client."""

import re
import time
from collections.abc import Callable
from urllib.parse import urlsplit

import sqlalchemy as sa
from cachetools import LRUCache

from model.scoring import is_near
from proxy_addon.config.schema import ReviewSettings, Settings
from proxy_addon.filtering.exchange import Exchange, FinishedExchange, Sink
from proxy_addon.filtering.verdict import Reason
from proxy_addon.net.addresses import Address, parse_address
from proxy_addon.review import queue
from proxy_addon.review.queue import ReviewItem, key_of
from proxy_addon.storage.batch_writer import BatchWriter
from proxy_addon.storage.database import Database

_ONE_SAMPLED_IN = 16
_MAX_BATCH_PAGES = 20
_CACHE_SIZE = 10_000
_PRIVATE = re.compile(r"\b(private|no-store|noindex|none)\b", re.IGNORECASE)


def is_public(exchange: Exchange) -> bool:
    """Whether anybody would get this page. Any cookie counts as signing in, since one cannot be told from another."""
    request, response = exchange.request, exchange.response
    if response is None or response.server is None or request.method != "GET" or response.status != 200:
        return False
    server = parse_address(response.server)
    return not (
        request.headers.get("cookie")
        or request.headers.get("authorization")
        or response.headers.get("set-cookie")
        or _PRIVATE.search(f"{response.headers.get('cache-control')},{response.headers.get('x-robots-tag')}")
        or re.search("[?;]", request.url)
        or "@" in urlsplit(request.url).netloc
        or not (server.is_global or server.is_loopback)  # the school's own servers
    )


class ReviewSampler(BatchWriter[list[ReviewItem]], Sink):
    """Queues the pages near a threshold, and with `learn_from_traffic` a sample of those clearly allowed."""

    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        # So that a popular page is written once for each set of models.
        self._queued = LRUCache[tuple[str, tuple[str, ...]], bool](_CACHE_SIZE)
        super().__init__(database, "review queue", list)

    def record(self, finished: FinishedExchange) -> None:
        exchange, settings = finished.exchange, self._settings()
        if exchange.is_search or exchange.is_confidential:
            return
        if exchange.verdict.scores and settings.journal.mode != "none" and exchange.request.kind == "visit":
            with self._lock:
                if len(self._batch) < _MAX_BATCH_PAGES:
                    self._batch += self._sample(exchange, settings.review)

    def record_failed_handshake(self, client: Address, host: str) -> None:
        """There is no page to review."""

    def _sample(self, exchange: Exchange, settings: ReviewSettings) -> list[ReviewItem]:
        verdict, page, url = exchange.verdict, exchange.page, exchange.request.url
        near = [
            scored for scored in verdict.scores if scored.knows_language and is_near(scored.score, scored.threshold)
        ]
        is_clear = all(scored.knows_language and not scored.blocked for scored in verdict.scores)
        may_sample = settings.learn_from_traffic and page and is_clear
        was_read = verdict.reason in (Reason.CONTENT, Reason.UNKNOWN_LANGUAGE)
        if not (near or may_sample) or not was_read or not is_public(exchange):
            return []
        seen = key_of(url), tuple(scored.model_version for scored in verdict.scores)
        if self._queued.get(seen) or not (near or int(seen[0], 16) % _ONE_SAMPLED_IN == 0):
            return []
        self._queued[seen] = True
        # A blocked page's text is saved only if someone reports it. This one is public, so a reviewer can fetch it.
        text = {"title": page.title, "text": page.text} if page and not verdict.blocked else {}
        if near:
            return [ReviewItem.at(url, "doubtful", scored, **text) for scored in near]
        return [ReviewItem.at(url, "sampled", None, **text)]

    def _write(self, connection: sa.Connection, batch: list[ReviewItem]) -> None:
        queue.add_sampled(connection, batch)

    def _expire(self, connection: sa.Connection) -> None:
        settings = self._settings()
        queue.expire(connection, time.time() - settings.journal.keep_days * 86400, settings.review)

    def _put_back(self, batch: list[ReviewItem]) -> None:
        """Other pages will come, so these are not worth their memory."""
