"""A worker's counts since it started, for the metrics and the status page."""

from collections import Counter

from proxy_addon.filtering.exchange import FinishedExchange, Sink
from proxy_addon.net.addresses import Address


class CounterSink(Sink):
    def __init__(self) -> None:
        self.requests: Counter[tuple[str, str, str]] = Counter()
        """By action, reason and category."""
        self.failed_handshakes = 0

    def record(self, finished: FinishedExchange) -> None:
        verdict = finished.exchange.verdict
        if not finished.exchange.is_confidential:
            self.requests[verdict.action, verdict.reason, verdict.category or ""] += 1

    def record_failed_handshake(self, client: Address, host: str) -> None:
        self.failed_handshakes += 1

    def by_reason(self) -> Counter[tuple[str, str]]:
        counts = Counter[tuple[str, str]]()
        for (action, reason, _), count in self.requests.items():
            counts[action, reason] += count
        return counts
