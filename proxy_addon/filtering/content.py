"""Judging one body by its words, as it arrives."""

from collections.abc import Iterator
from dataclasses import dataclass

from model.scoring import MIN_WORDS, is_near
from model.support.errors import printable
from model.tally import Tally
from model.text.language import language_of
from model.text.loops import Fold
from model.text.media import Kind, MediaType
from model.text.reader import BodyReader
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import CategoryScore, Reason, Verdict, allow, block

# If the models know this share of a page's words, it is in their language, and language detection is skipped.
_KNOWN_WORDS_SHARE = 0.3
# How much of a page's text is kept for review. Real pages have far less.
KEPT_TEXT_BYTES = 256 << 10
_KEPT_TITLE, _PIECE_OVERHEAD = 300, 40


@dataclass(frozen=True, slots=True)
class PageText:
    """Held in memory while an exchange lasts, in case the page is wanted for review."""

    raw_title: str
    pieces: list[bytes]

    @property
    def title(self) -> str:
        return printable(" ".join(self.raw_title.split()))

    @property
    def text(self) -> str:
        """Without blank lines, or the NUL that PostgreSQL refuses. It gives the same words as the page did."""
        lines = b"".join(self.pieces).replace(b"\0", b"").split(b"\n")
        return b"\n".join(filter(None, map(bytes.strip, lines))).decode(errors="replace")


class ContentScan:
    """The path from bytes to verdict, for the proxy and for `lexgate check` alike."""

    def __init__(self, rules: Rules, thresholds: dict[str, float], media: MediaType, codings: list[str] | None) -> None:
        """The page is judged for the categories that `thresholds` names."""
        self._rules = rules
        self._thresholds = thresholds
        self._text = _Text(rules.scorer.tally(), KEPT_TEXT_BYTES if rules.settings.review.keep_text else 0)
        self.reader = BodyReader(media, codings, self._text.add)

    def feed(self, data: bytes) -> Iterator[None]:
        """Read `data`, yielding after each small step so that the caller can let other work run."""
        return self.reader.feed(data)

    @property
    def memory(self) -> int:
        return self.reader.memory + KEPT_TEXT_BYTES - self._text.room if self._text.pieces else self.reader.memory

    def page_text(self) -> PageText | None:
        """What has been read, unless the settings keep no text."""
        return PageText(self.reader.title[:_KEPT_TITLE], self._text.pieces) if self._text.pieces else None

    def judge(self, *, ended: bool) -> Verdict:
        """The verdict on what has been read so far."""
        reader, tally, scorer = self.reader, self._text.tally, self._rules.scorer
        if ended or reader.stopped:
            reader.close()
        else:
            reader.flush()
        if reader.kind is Kind.OTHER:
            return allow(Reason.NOT_TEXT)

        enough = tally.words >= MIN_WORDS
        scores = []
        for number, model in enumerate(scorer.models):
            if model.category not in self._thresholds:
                continue
            score, threshold = scorer.score(tally, number), self._thresholds[model.category]
            blocked = enough and score > threshold
            # Listing the evidence costs more than scoring, and nobody asks for it on a page that is far from blocked.
            is_wanted = self._rules.explains_all or score > threshold or is_near(score, threshold)
            evidence = scorer.evidence(tally, number) if is_wanted else ()
            scores.append(CategoryScore(model.category, score, threshold, blocked, evidence, model.version))
        if blocking := [scored for scored in scores if scored.blocked]:
            return block(
                Reason.CONTENT, max(blocking, key=lambda f: f.category in self._rules.always).category, tuple(scores)
            )
        if reader.fault:
            return self._rules.unreadable(reader.fault)
        if reader.at_ceiling or not enough:
            return allow(Reason.CEILING if reader.at_ceiling else Reason.TOO_LITTLE_TEXT, tuple(scores))
        if ended and scorer.languages and tally.familiar < _KNOWN_WORDS_SHARE * tally.words:
            language = language_of(self._text.sample.decode())
            if language not in scorer.languages:
                return allow(Reason.UNKNOWN_LANGUAGE, tuple(scores), language)
        return allow(Reason.CONTENT, tuple(scores))


class _Text:
    """Counts a page's text, and keeps its start for review and its wordiest piece to tell the language by."""

    def __init__(self, tally: Tally, room: int) -> None:
        self.tally = tally
        self.room = room
        self.pieces: list[bytes] = []
        self.sample = b""
        self._sample_words = 0

    def add(self, data: bytes, fold: Fold) -> None:
        before = self.tally.words
        self.tally.add(data, fold)
        if self.room > 0 and data:
            self.pieces.append(data[: self.room])
            self.room -= len(self.pieces[-1]) + _PIECE_OVERHEAD
        if self.tally.words - before > self._sample_words:
            self.sample, self._sample_words = data, self.tally.words - before
