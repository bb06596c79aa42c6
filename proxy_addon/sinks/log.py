"""A line in the log for each verdict, and for each device that refuses the certificate."""

import logging
from collections.abc import Callable
from functools import lru_cache

from cachetools import LRUCache

from model.support.errors import printable
from proxy_addon.filtering.exchange import Exchange, FinishedExchange, Sink
from proxy_addon.filtering.verdict import Action, Reason, Verdict
from proxy_addon.net.addresses import Address
from proxy_addon.net.redaction import redact_url

logger = logging.getLogger("lexgate")

_CACHE_SIZE = 10_000
_REFUSED = "%s refused our certificate for %s. Trust the CA there, or add the host to no_inspect."


class LogSink(Sink):
    def __init__(self) -> None:
        self._warned = LRUCache[tuple[Address, str], bool](_CACHE_SIZE)

    def record(self, finished: FinishedExchange) -> None:
        exchange, verdict = finished.exchange, finished.exchange.verdict
        log_fault(exchange)
        is_notable = verdict.action is not Action.ALLOW or verdict.reason in (Reason.UNREADABLE, Reason.CEILING)
        level = logging.INFO if is_notable and not exchange.shows_no_attempt else logging.DEBUG
        if logger.isEnabledFor(level) and not exchange.is_confidential:
            who, url = f"{exchange.user or exchange.client} ({exchange.group or '-'})", redact_url(exchange.request.url)
            logger.log(level, "%s", printable(f"{who} {url} {verdict.header}{_why(verdict)}"))

    def record_failed_handshake(self, client: Address, host: str) -> None:
        if not self._warned.get((client, host)):
            self._warned[client, host] = True
            logger.warning(_REFUSED, client, host)


def blame_no_device_while(is_ca_invalid: Callable[[], bool]) -> None:
    """Every device refuses a CA that is out of date, and neither trusting it nor no_inspect is the fix."""
    logger.addFilter(lambda record: record.msg is not _REFUSED or not is_ca_invalid())


def log_fault(exchange: Exchange) -> None:
    if exchange.fault:
        logger.error("Lexgate failed on a request. Please report this.", exc_info=exchange.fault)


@lru_cache(maxsize=1024)
def warn_once(message: str) -> None:
    logger.warning("%s", message)


def _why(verdict: Verdict) -> str:
    for scored in verdict.scores:
        if scored.category == verdict.category:
            words = ",".join(evidence.term for evidence in scored.evidence[:5])
            return f"; score={scored.score:.3f}; threshold={scored.threshold:.3f}; words={words}"
    return f" ({verdict.detail})" if verdict.detail else ""
