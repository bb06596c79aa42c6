"""The record of one request and what came of it, and the interface of those that receive it."""

from dataclasses import dataclass, field
from typing import Protocol

from proxy_addon.filtering.content import PageText
from proxy_addon.filtering.messages import RequestInfo, ResponseInfo
from proxy_addon.filtering.own_pages import CHECK_PATH
from proxy_addon.filtering.verdict import TIME_LIMITS, Action, Reason, Verdict
from proxy_addon.net.addresses import Address


@dataclass(frozen=True, slots=True)
class JudgedSearch:
    site: str
    words: str = field(repr=False)
    topics: tuple[str, ...]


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
    search: JudgedSearch | None = None
    """Set only if it is to be kept."""
    is_search: bool = False
    seeks_help: bool = False
    """It is a search about self-harm, abuse or a private topic, or comes soon after a private one."""

    @property
    def is_confidential(self) -> bool:
        """The journal, the log and the counts must not show that someone sought help, nor the words of the results.

        A block by the address or the time shows neither, and its reference must be found.
        """
        verdict = self.verdict
        is_telling = verdict.action is Action.ALLOW or bool(verdict.scores)
        return verdict.reason is Reason.HELP_SITE or (self.seeks_help and is_telling)

    @property
    def proves_filtering(self) -> bool:
        """The test page was asked for, or over HTTPS the picture by which the console checks a browser."""
        request, reason = self.request, self.verdict.reason
        is_picture = reason is Reason.OWN_PAGE and request.scheme == "https" and request.path.startswith(CHECK_PATH)
        return is_picture or reason is Reason.TEST_PAGE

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
