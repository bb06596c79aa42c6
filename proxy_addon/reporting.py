"""Counting verdicts, and a log line for each."""

import logging
from collections import Counter

from model.errors import printable
from proxy_addon.exchange import Visit
from proxy_addon.verdict import Reason, Verdict

logger = logging.getLogger("lexgate")


class Reporter:
    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()

    def __call__(self, visit: Visit, verdict: Verdict) -> None:
        self.counts[verdict.action, verdict.reason] += 1
        notable = verdict.blocked or verdict.reason in (Reason.UNREADABLE, Reason.CEILING)
        level = logging.INFO if notable else logging.DEBUG
        if logger.isEnabledFor(level):
            line = f"{visit.client} {visit.url.partition('?')[0]} {verdict.header}{_why(verdict)}"
            logger.log(level, "%s", printable(line))


def _why(verdict: Verdict) -> str:
    for finding in verdict.findings:
        if finding.category == verdict.category:
            words = ",".join(evidence.term for evidence in finding.evidence[:5])
            return f"; score={finding.score:.3f}; threshold={finding.threshold:.3f}; words={words}"
    return f" ({verdict.detail})" if verdict.detail else ""
