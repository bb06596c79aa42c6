"""The block page's "This is wrong" button.

The button's token holds the blocked page's text, encrypted under a key that comes from the CA's. So any worker on any
machine can read it, the person browsing cannot, and nothing is written unless the button is pressed.
"""

import asyncio
import base64
import hmac
import json
import logging
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import parse_qs

from cryptography.fernet import Fernet, InvalidToken
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from model.support.errors import UserError, printable
from proxy_addon.config.schema import ReviewSettings
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.verdict import Reason
from proxy_addon.net.addresses import Address
from proxy_addon.review.queue import ReviewItem, ReviewQueue

logger = logging.getLogger("lexgate")

# A report later than TEXT_SECONDS carries only the address. After BUTTON_SECONDS the button no longer works.
TEXT_SECONDS, BUTTON_SECONDS = 15 * 60, 24 * 3600
# The database keeps the real limit, for all workers. This one keeps a flood from reaching it. Its window is short,
# since the limiter keeps an entry for each address until then, and an IPv6 device can take any number.
_FLOOD = RateLimitItemPerMinute(20)
_DISPUTABLE = frozenset({Reason.CONTENT, Reason.LISTED, Reason.BLOCKED_SITE, Reason.NOT_ALLOWED, Reason.UNREADABLE})


class UserReports:
    def __init__(self, queue: ReviewQueue, secret: bytes, settings: Callable[[], ReviewSettings]) -> None:
        self._queue = queue
        self._secret = secret
        self._settings = settings
        self._fernet = Fernet(base64.urlsafe_b64encode(hmac.digest(secret, b"block page 1", "sha256")))
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        # A slow database must not use up the threads that look names up.
        self._writer = ThreadPoolExecutor(1, "reports")

    def make_token(self, exchange: Exchange) -> str | None:
        """What the button sends back, or None for a block page that is to have no button."""
        request, verdict = exchange.request, exchange.verdict
        is_shown = request.headers.get("sec-fetch-dest") in ("", "document", "iframe", "frame")
        if verdict.reason not in _DISPUTABLE or not is_shown or request.method == "CONNECT":
            return None
        if exchange.is_confidential or (exchange.is_search and verdict.scores):  # The page's text has the search.
            return None
        read = exchange.page if verdict.reason is Reason.CONTENT else None
        text = {"title": read.title, "text": read.text} if read else {}
        about = {"reason": verdict.reason, "reference": verdict.reference, "group": exchange.group, **text}
        page = ReviewItem.at(request.url, "reported", verdict.top_score, category=verdict.category or "", **about)
        return self._fernet.encrypt(
            zlib.compress(json.dumps(vars(page), ensure_ascii=False).encode(errors="replace"), 1)
        ).decode()

    async def submit(self, form: bytes, client: Address) -> int:
        """Save a report, and give the HTTP status of the answer."""
        if not self._limiter.hit(_FLOOD, str(client)):
            return 429
        if (page := self.read_token(form, time.time())) is None:
            return 400
        reporter = hmac.digest(self._secret, client.packed, "sha256").hex()[:16]
        try:
            is_saved = await asyncio.get_running_loop().run_in_executor(
                self._writer, self._queue.report, page, reporter
            )
        except UserError as error:
            logger.error("A report was not saved. %s", printable(str(error)))
            return 503
        return 200 if is_saved else 429

    def read_token(self, form: bytes, now: float) -> ReviewItem | None:
        try:
            token = parse_qs(form.decode("ascii"), max_num_fields=4)["page"][0]
            page = ReviewItem(
                **json.loads(zlib.decompress(self._fernet.decrypt_at_time(token, BUTTON_SECONDS, int(now))))
            )
        except (InvalidToken, KeyError, ValueError):
            return None
        is_fresh = now - self._fernet.extract_timestamp(token) <= TEXT_SECONDS
        return page if is_fresh and self._settings().keep_text else replace(page, title=None, text=None)
