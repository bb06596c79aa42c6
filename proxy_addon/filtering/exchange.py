"""The record of one request and what came of it, and the interface of those that receive it."""

from dataclasses import dataclass
from typing import Protocol

from proxy_addon.filtering.content import PageText
from proxy_addon.filtering.messages import RequestInfo, ResponseInfo
from proxy_addon.filtering.verdict import TIME_LIMITS, Verdict
from proxy_addon.net.addresses import Address


@dataclass(frozen=True, slots=True)
class Exchange:
    client: Address
    request: RequestInfo
    verdict: Verdict
    user: str | None = None
    group: str | None = None
    """Both are None for a request that never got as far as a group's rules."""
    response: ResponseInfo | None = None
    was_read: bool = False
    """Whether the response's body was scanned."""
    page: PageText | None = None
    fault: Exception | None = None
    """A bug of ours that was met on the way, for the log. The verdict has taken it into account."""

    @property
    def shows_no_attempt(self) -> bool:
        """Browsers always try without a password first, and a phone goes on asking all through its bedtime."""
        verdict = self.verdict
        return verdict.is_challenge or (verdict.reason in TIME_LIMITS and not self.request.opens_a_page)


@dataclass(frozen=True, slots=True)
class FinishedExchange:
    """An exchange, and what the front end sent to the client in the end."""

    exchange: Exchange
    status: int
    """0 if nothing was sent."""
    media_type: str = ""
    size: int = 0
    seconds: float = 0.0


class Sink(Protocol):
    """Is called on the event loop, so it must return at once. It has no say in any verdict."""

    def record(self, finished: FinishedExchange) -> None: ...

    def record_failed_handshake(self, client: Address, host: str) -> None:
        """A client refused our certificate, so no request followed."""
