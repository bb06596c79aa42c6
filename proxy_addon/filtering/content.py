"""Judging one body by its words, as it arrives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from model.scoring import MIN_WORDS, NEAR, Scorer, log_odds, strongest
from model.support.errors import printable
from model.tally import Tally
from model.text.language import is_plainly_english, language_of
from model.text.loops import Fold
from model.text.media import Kind, MediaType
from model.text.reader import BodyReader
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import CategoryScore, Reason, Verdict, allow, block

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
        reader = self.reader
        if ended or reader.stopped:
            reader.close()
        else:
            reader.flush()
        if reader.kind is Kind.OTHER:
            return allow(Reason.NOT_TEXT)

        scores = self._scores()
        if blocking := [scored for scored in scores if scored.blocked]:
            # A category that nothing overrides comes first, or a group that only logs would let the page through.
            named = max(blocking, key=lambda scored: (scored.category in self._rules.always, scored.margin))
            return block(Reason.CONTENT, named.category, scores)
        if reader.fault:
            return self._rules.unreadable(reader.fault)
        if reader.at_ceiling or self._text.tally.words < MIN_WORDS:
            return allow(Reason.CEILING if reader.at_ceiling else Reason.TOO_LITTLE_TEXT, scores)
        return self._by_language(scores) if ended else allow(Reason.CONTENT, scores)

    def _scores(self) -> tuple[CategoryScore, ...]:
        scorer = self._rules.scorer
        readings = scorer.readings(self._text.tally, self.reader.json_head)
        scores = []
        for number, model in enumerate(scorer.models):
            if (threshold := self._thresholds.get(model.category)) is None:
                continue
            used, tally = strongest(readings, number)
            scores.append(category_score(used, tally, number, threshold, always_explain=self._rules.explains_all))
        return tuple(scores)

    def _by_language(self, scores: tuple[CategoryScore, ...]) -> Verdict:
        """An allowed page counts as read only if every model that judged it knows its language."""
        language = self._text.language()
        known = {model.category: model.language_codes for model in self._rules.scorer.models}
        lacking = [s.category for s in scores if known[s.category] and language not in known[s.category]]
        if not lacking:
            return allow(Reason.CONTENT, scores)
        scores = tuple(replace(scored, knows_language=scored.category not in lacking) for scored in scores)
        detail = language if len(lacking) == len(scores) else f"{language}, for {', '.join(lacking)}"
        return allow(Reason.UNKNOWN_LANGUAGE, scores, detail)


def category_score(
    scorer: Scorer, tally: Tally, number: int, threshold: float, *, always_explain: bool
) -> CategoryScore:
    model, (score, odds) = scorer.models[number], scorer.score_and_log_odds(tally, number)
    blocked, margin = tally.words >= MIN_WORDS and score > threshold, odds - log_odds(threshold)
    # Listing the evidence costs more than scoring, and nobody asks for it on a page that is far from blocked.
    if not (always_explain or margin > -NEAR):
        return CategoryScore(model.category, score, threshold, margin, blocked, (), model.version)
    evidence, discounts = scorer.evidence(tally, number), scorer.discounts(tally, number)
    return CategoryScore(model.category, score, threshold, margin, blocked, evidence, model.version, discounts)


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

    def language(self) -> str:
        return "en" if is_plainly_english(self.sample, self._sample_words) else language_of(self.sample.decode())
