"""Counting verdicts, and a log line for each."""

import logging
from collections import Counter

from model.errors import printable
from proxy_addon.exchange import Visit
from proxy_addon.guards import Address
from proxy_addon.verdict import Action, Reason, Verdict

logger = logging.getLogger("lexgate")

_MOST_REMEMBERED = 10_000


class Reporter:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self._failed_handshakes: set[tuple[Address, str]] = set()

    def failed_handshake(self, client: Address, host: str) -> None:
        if (client, host) not in self._failed_handshakes:
            if len(self._failed_handshakes) >= _MOST_REMEMBERED:
                self._failed_handshakes.clear()
            self._failed_handshakes.add((client, host))
            fix = "Trust the CA there, or add the host to no_inspect."
            fix = "Trust the CA there, or add the host to no_inspect."
            logger.warning("%s refused our certificate for %s. %s", client, host, fix)

    def __call__(self, visit: Visit, verdict: Verdict) -> None:
        self.counts[verdict.action, verdict.reason] += 1
        notable = verdict.action is not Action.ALLOW or verdict.reason in (Reason.UNREADABLE, Reason.CEILING)
        level = logging.INFO if notable and verdict.reason is not Reason.SIGN_IN else logging.DEBUG
        if logger.isEnabledFor(level):
            who = f"{visit.user or visit.client} ({visit.group or '-'})"
            logger.log(level, "%s", printable(f"{who} {visit.url.partition('?')[0]} {verdict.header}{_why(verdict)}"))


def _why(verdict: Verdict) -> str:
    for finding in verdict.findings:
        if finding.category == verdict.category:
            words = ",".join(evidence.term for evidence in finding.evidence[:5])
            return f"; score={finding.score:.3f}; threshold={finding.threshold:.3f}; words={words}"
    return f" ({verdict.detail})" if verdict.detail else ""
