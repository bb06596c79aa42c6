"""Where each verdict goes: a count, a line in the log, and the journal."""

import logging
from collections import Counter

from model.support.errors import printable
from proxy_addon.filtering.response import RequestInfo, ResponseInfo
from proxy_addon.filtering.verdict import Action, Reason, Verdict
from proxy_addon.journal.writer import JournalWriter
from proxy_addon.net.addresses import Address
from proxy_addon.net.redaction import redact_url

logger = logging.getLogger("lexgate")

_CACHE_SIZE = 10_000


class Reporter:
    def __init__(self, journal: JournalWriter | None) -> None:
        self._journal = journal
        self._failed_handshakes: set[tuple[Address, str]] = set()
        self.counts: Counter[tuple[str, str, str]] = Counter()
        """By action, reason and category."""
        self.handshakes_failed = 0

    def by_reason(self) -> Counter[tuple[str, str]]:
        counts = Counter[tuple[str, str]]()
        for (action, reason, _), count in self.counts.items():
            counts[action, reason] += count
        return counts

    def __call__(self, visit: RequestInfo, verdict: Verdict, delivery: ResponseInfo) -> None:
        self.counts[verdict.action, verdict.reason, verdict.category or ""] += 1
        # Browsers ask without a password first, every time, so that is no attempt at anything.
        is_routine = verdict.reason is Reason.SIGN_IN
        if self._journal and not is_routine:
            self._journal.add(visit, verdict, delivery)
        notable = verdict.action is not Action.ALLOW or verdict.reason in (Reason.UNREADABLE, Reason.CEILING)
        level = logging.INFO if notable and not is_routine else logging.DEBUG
        if logger.isEnabledFor(level):
            who = f"{visit.user or visit.client} ({visit.group or '-'})"
            logger.log(level, "%s", printable(f"{who} {redact_url(visit.url)} {verdict.header}{_why(verdict)}"))

    def failed_handshake(self, client: Address, host: str) -> None:
        self.handshakes_failed += 1
        if self._journal:
            self._journal.add_failed_handshake(str(client), host)
        if (client, host) not in self._failed_handshakes:
            if len(self._failed_handshakes) >= _CACHE_SIZE:
                self._failed_handshakes.clear()
            self._failed_handshakes.add((client, host))
            fix = "Trust the CA there, or add the host to no_inspect."
            logger.warning("%s refused our certificate for %s. %s", client, host, fix)


def _why(verdict: Verdict) -> str:
    for scored in verdict.scores:
        if scored.category == verdict.category:
            words = ",".join(evidence.term for evidence in scored.evidence[:5])
            return f"; score={scored.score:.3f}; threshold={scored.threshold:.3f}; words={words}"
    return f" ({verdict.detail})" if verdict.detail else ""
