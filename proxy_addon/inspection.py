"""Judging one body by its words, as it arrives."""

from collections.abc import Iterator

from model.scoring import FEWEST_WORDS, Tally
from model.text.media import Kind, MediaType
from model.text.reader import BodyReader
from proxy_addon.rules import Rules
from proxy_addon.verdict import Finding, Reason, Verdict, allow, block


class Inspection:
    """The path from bytes to verdict, for the proxy and for `lexgate check` alike."""

    def __init__(self, rules: Rules, media: MediaType, codings: list[str] | None = None) -> None:
        self._rules = rules
        self._tally = Tally(rules.scorer)
        self.reader = BodyReader(media, codings)

    def feed(self, data: bytes) -> Iterator[None]:
        """Read `data`, yielding after each small step so that the caller can let other work run."""
        for words in self.reader.feed(data):
            self._tally.add(words)
            yield

    def judge(self, *, ended: bool) -> Verdict:
        """The verdict on what has been read so far."""
        reader = self.reader
        self._tally.add(reader.close() if ended or reader.stopped else reader.flush())
        if reader.kind is Kind.OTHER:
            return allow(Reason.NOT_TEXT)

        enough = self._tally.words >= FEWEST_WORDS
        findings = []
        for model, score in zip(self._rules.scorer.models, self._tally.scores(), strict=True):
            threshold = self._rules.thresholds[model.category]
            findings.append(
                Finding(model.category, score, threshold, enough and score.value > threshold, model.version)
            )
        if blocking := [finding for finding in findings if finding.blocked]:
            return block(Reason.CONTENT, blocking[0].category, tuple(findings))
        if reader.fault:
            return self._rules.unreadable(reader.fault)
        reason = Reason.CEILING if reader.at_ceiling else Reason.CONTENT if enough else Reason.TOO_LITTLE_TEXT
        return allow(reason, tuple(findings))


def judge_body(rules: Rules, body: bytes, media: MediaType, codings: list[str] | None = None) -> Verdict:
    """The verdict on a whole body."""
    inspection = Inspection(rules, media, codings)
    for _ in inspection.feed(body):
        pass
    return inspection.judge(ended=True)
