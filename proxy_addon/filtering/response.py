"""The state machine that takes one response from its head to its verdict.

                  RefetchWhole
        .--------------<--------------.
        v                             |
    WAITING ---------Hold-------> HOLDING
      |   |                        |   |
      |   '--Release--> STREAMING <'   |      Release: at the timer, the size limit or memory pressure
      |                     |          |
      | Replace             | Abort,   | Replace, or Release
      |                     | the end  | at the end
      '------------------> DONE <------'

Until a response is released it can be replaced by the block page. After that, each piece is scanned before it is
released, and a block can only abort.
"""

import enum
from collections.abc import Iterator
from contextlib import contextmanager

from model.text.codings import parse_codings
from model.text.media import Kind, looks_binary, parse_content_type
from proxy_addon.filtering import ranges
from proxy_addon.filtering.access import OUT_OF_BOUNDS
from proxy_addon.filtering.circumvention import is_dns_over_https
from proxy_addon.filtering.commands import Abort, Command, Hold, RefetchWhole, Release, Replace
from proxy_addon.filtering.content import ContentScan, PageText
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.held_body import HeldBody
from proxy_addon.filtering.messages import ResponseInfo
from proxy_addon.filtering.own_pages import BlockPage, OwnPage, UnreachablePage
from proxy_addon.filtering.policy import as_enforced
from proxy_addon.filtering.request import Forward
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Reason, Verdict, allow, block

# A response is held until it ends, or one of these is reached. The size, after decoding, is above that of real pages.
HOLD_BYTES = 4 << 20
HOLD_SECONDS = 5.0


class State(enum.Enum):
    WAITING = enum.auto()
    HOLDING = enum.auto()
    STREAMING = enum.auto()
    DONE = enum.auto()


class ResponseFilter:
    """The `on_` methods take the events, and give commands. They never raise: a bug falls under `on_unreadable`."""

    def __init__(self, rules: Rules, forward: Forward) -> None:
        self._rules = rules
        self._forwarded = forward.exchange
        self._address = forward.address
        self._state = State.WAITING
        self._verdict = forward.exchange.verdict
        self._fault = forward.exchange.fault
        self._response: ResponseInfo | None = None
        self._held = HeldBody()
        self._scan: ContentScan | None = None
        self._page: PageText | None = None
        self._was_read = False
        self._is_unsniffed_slice = False
        self._wants_whole = False
        self._has_refetched = False

    @property
    def state(self) -> State:
        return self._state

    @property
    def is_reading(self) -> bool:
        """Whether more of the body could change the verdict."""
        return self._scan is not None

    @property
    def memory(self) -> tuple[int, int]:
        """The bytes of body that are held, and an estimate of those inside the decoders."""
        return self._held.size, self._scan.memory if self._scan else 0

    @property
    def exchange(self) -> Exchange:
        """With the verdict so far."""
        sent = self._forwarded
        outcome = self._response, self._was_read, self._page, self._fault
        return Exchange(sent.client, sent.request, self._verdict, sent.user, sent.group, *outcome)

    def on_headers(self, response: ResponseInfo) -> Command:
        self._state, self._response, hold = State.HOLDING, response, Hold()
        with self._failure_policy():
            hold = Hold(self._start_scan(response))
        return hold if self._can_hold_more() else self._stop_holding(ended=False)

    def on_data(self, data: bytes) -> Iterator[Command | None]:
        """Yields None after each small step of work, so that the front end can serve others, and the command last."""
        if self._state is State.HOLDING:
            self._held.add(data)
        if self._scan:
            yield from self._feed(data)
        if self._state is State.HOLDING:
            yield Hold() if self._can_hold_more() else self._stop_holding(ended=False)
        else:
            self._judge(ended=False)
            yield self._stream(Release([data] if data else []))

    def on_end(self) -> Command:
        if self._state is State.HOLDING:
            return self._stop_holding(ended=True)
        self._judge(ended=True)
        return self._stream(Release(is_end=True))

    def on_timer(self) -> Command:
        return self._stop_holding(ended=False) if self._state is State.HOLDING else self._stream(Release())

    def on_memory_pressure(self) -> Command:
        """A held body is judged early. A released one can only stop being read."""
        if self._state is State.STREAMING and self._scan:
            self._stop_reading_unless_blocked(self._rules.unreadable("too many large pages are being read at once"))
        return self.on_timer()

    def on_truncated(self) -> Command:
        """The origin's connection broke. A browser would show the part that came, so that is judged."""
        is_holding = self._state is State.HOLDING
        if self._held.size or not is_holding:
            self._judge(ended=True)
        if self._held.size:
            return self._stop_holding(ended=False)
        self._state = State.DONE
        return Abort()

    def on_connect_error(self, message: str) -> Command:
        if OUT_OF_BOUNDS in message:
            self._verdict = block(Reason.LOCAL_ADDRESS)  # for log-only groups too
            return self._replace(BlockPage())
        self._stop_reading(allow(Reason.NO_RESPONSE, detail=message))
        return self._replace(UnreachablePage(message))

    def on_fault(self, fault: Exception) -> Command:
        """The front end failed to translate the response's head."""
        self._state = State.HOLDING
        self._record_fault(fault)
        return self._stop_holding(ended=False)

    def on_not_sent(self) -> None:
        """A dry run has left the request unsent, as there is no category to read the page for."""
        self._state = State.DONE
        self._stop_reading(allow(Reason.NO_CATEGORY))

    def close(self) -> Exchange:
        """Give the exchange as it ends, and free the memory."""
        exchange = self.exchange
        self._state, self._held, self._scan, self._page = State.DONE, HeldBody(), None, None
        return exchange

    def _start_scan(self, response: ResponseInfo) -> float | None:
        """Settle the verdict if the head is enough. Otherwise start to read, and give the time to hold for."""
        status, headers = response.status, response.headers
        media = parse_content_type(headers.get("content-type"))
        if status == 101:
            self._stop_reading(allow(Reason.WEBSOCKET))
        elif self._forwarded.request.method == "HEAD" or status in (204, 304) or headers.get("content-length") == "0":
            self._stop_reading(allow(Reason.NO_BODY))
        elif is_dns_over_https(headers.get("content-type")):
            self._stop_reading(block(Reason.DNS_OVER_HTTPS))
        elif media.kind is Kind.OTHER:
            self._stop_reading(allow(Reason.NOT_TEXT))
        elif not self._address.thresholds:
            self._stop_reading(allow(Reason.NO_CATEGORY))
        else:
            codings = parse_codings(headers.get("content-encoding") + "," + headers.get("transfer-encoding"))
            self._scan, self._was_read = ContentScan(self._rules, self._address.thresholds, media, codings), True
            if status == 206 and not ranges.is_whole(headers.get("content-range")):
                if ranges.is_past_ceiling(headers.get("content-range")):
                    self._stop_reading(allow(Reason.CEILING))
                elif media.kind in (Kind.UNLABELLED, Kind.PLAIN) and not codings:
                    self._is_unsniffed_slice = True  # Servers label unknown files, video too, as plain text.
                else:
                    self._want_whole()
            return 0 if media.is_stream else HOLD_SECONDS
        return None

    def _feed(self, data: bytes) -> Iterator[None]:
        with self._failure_policy():
            if self._is_unsniffed_slice:
                self._is_unsniffed_slice = False
                # A slice of UTF-16 text has no byte-order mark to know it by, only its zeros.
                if looks_binary(data) and data.count(0) < len(data) // 3:
                    self._stop_reading(allow(Reason.NOT_TEXT))
                else:
                    self._want_whole()
            if self._scan:
                yield from self._scan.feed(data)

    def _want_whole(self) -> None:
        """A slice may be too small to judge."""
        if self._has_refetched or self._state is not State.HOLDING or self._forwarded.request.method != "GET":
            self._stop_reading_unless_blocked(self._rules.unreadable("the server sends only a part of the page"))
        else:
            self._wants_whole, self._scan = True, None

    def _can_hold_more(self) -> bool:
        return self._scan is not None and not self._scan.reader.stopped and self._scan.reader.size <= HOLD_BYTES

    def _stop_holding(self, *, ended: bool) -> Command:
        self._judge(ended=ended)
        pieces = self._held.take()
        if self._wants_whole:
            self._state, self._wants_whole, self._has_refetched = State.WAITING, False, True
            return RefetchWhole()
        if self._verdict.blocked:
            return self._replace(BlockPage())
        self._state = State.DONE if ended else State.STREAMING
        return Release(pieces, ended)

    def _stream(self, release: Release) -> Command:
        """Once a response is aborted, every later event aborts it too."""
        is_aborted = self._verdict.blocked or self._state is not State.STREAMING
        if is_aborted or release.is_end:
            self._state = State.DONE
        return Abort() if is_aborted else release

    def _replace(self, page: OwnPage) -> Command:
        self._state = State.DONE
        return Replace(page)

    def _judge(self, *, ended: bool) -> None:
        """Bring the verdict up to date with what has been read."""
        if scan := self._scan:
            with self._failure_policy():
                self._update_verdict(scan.judge(ended=ended))
                if ended or self._verdict.blocked or scan.reader.stopped:
                    self._scan, self._page = None, scan.page_text()

    def _update_verdict(self, verdict: Verdict) -> None:
        """What the address decided stands, unless the response itself is blocked."""
        verdict = as_enforced(verdict, self._rules, self._address.group)
        self._verdict = verdict if verdict.blocked else self._address.verdict or verdict

    def _stop_reading(self, verdict: Verdict) -> None:
        self._update_verdict(verdict)
        self._scan = None

    def _stop_reading_unless_blocked(self, verdict: Verdict) -> None:
        if not self._verdict.blocked:
            self._stop_reading(verdict)

    def _record_fault(self, fault: Exception) -> None:
        self._fault = fault
        self._stop_reading_unless_blocked(self._rules.after_fault(fault))

    @contextmanager
    def _failure_policy(self) -> Iterator[None]:
        try:
            yield
        except Exception as fault:
            self._record_fault(fault)
