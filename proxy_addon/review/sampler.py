"""Which pages go into the review queue without anyone asking: only public ones, and with no trace of the client."""

import re
from urllib.parse import urlsplit

from model.scoring import is_near
from proxy_addon.config.schema import ReviewSettings
from proxy_addon.filtering.response import RequestInfo, ResponseInfo
from proxy_addon.filtering.verdict import Reason, Verdict
from proxy_addon.net.addresses import parse_address
from proxy_addon.review.queue import ReviewItem, key_of

_ONE_SAMPLED_IN = 16
_CACHE_SIZE = 10_000
_PRIVATE = re.compile(r"\b(private|no-store|noindex|none)\b", re.IGNORECASE)


def is_public(visit: RequestInfo, delivery: ResponseInfo) -> bool:
    """Whether anybody would get this page. Any cookie counts as signing in, since one cannot be told from another."""
    asked, answered = visit.header, delivery.header
    if answered is None or delivery.server is None or visit.method != "GET" or delivery.origin_status != 200:
        return False
    server = parse_address(delivery.server)
    return not (
        asked("cookie")
        or asked("authorization")
        or answered("set-cookie")
        or _PRIVATE.search(f"{answered('cache-control')},{answered('x-robots-tag')}")
        or re.search("[?;]", visit.url)
        or "@" in urlsplit(visit.url).netloc
        or not (server.is_global or server.is_loopback)  # the school's own servers
    )


class ReviewSampler:
    """Remembers what it has offered, so that a popular page is written once."""

    def __init__(self) -> None:
        self._offered: set[tuple[str, tuple[str, ...]]] = set()

    def notice(
        self, visit: RequestInfo, verdict: Verdict, delivery: ResponseInfo, settings: ReviewSettings
    ) -> list[ReviewItem]:
        near = [scored for scored in verdict.scores if is_near(scored.score, scored.threshold)]
        may_sample = settings.learn_from_traffic and delivery.page and not any(f.blocked for f in verdict.scores)
        if not (near or may_sample) or verdict.reason is not Reason.CONTENT or not is_public(visit, delivery):
            return []
        seen = key_of(visit.url), tuple(scored.model_version for scored in verdict.scores)
        if seen in self._offered or not (near or int(seen[0], 16) % _ONE_SAMPLED_IN == 0):
            return []
        if len(self._offered) >= _CACHE_SIZE:
            self._offered.clear()
        self._offered.add(seen)
        # A blocked page's text is saved only if someone reports it. This one is public, so a reviewer can fetch it.
        text = (
            {"title": delivery.page.title, "text": delivery.page.text} if delivery.page and not verdict.blocked else {}
        )
        if near:
            return [ReviewItem.at(visit.url, "doubtful", scored, **text) for scored in near]
        return [ReviewItem.at(visit.url, "sampled", None, **text)]
