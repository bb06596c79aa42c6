"""Judging one body by its words, as it arrives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from model.scoring import MIN_WORDS, NEAR, PAGE_BOUND, Scorer, log_odds, score_of, strongest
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
_KEPT_UNDER_PRESSURE = 16 << 10
_TALLY_BYTES = 64 << 10
_KEPT_TITLE, _PIECE_OVERHEAD = 300, 40
# Text that comes a word at a time is gathered until there is enough to tell its language by.
_SAMPLE_WORDS, _SAMPLE_BYTES = 100, 1024

# The data in a page's scripts is judged apart from its text. Where there is no other text, the data is the page. The
# more there is, the likelier that the data is never shown: other pages' headlines, and the wording of every dialogue.
# So its log-odds are lowered, by as much as a page as a whole can count for once the page has this many words.
SCRIPT_DATA_DOUBT, FULL_PAGE_WORDS = PAGE_BOUND, 500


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
        """It gives the same words as the page did. One blank line parts paragraphs, and PostgreSQL refuses NUL."""
        lines = b"".join(self.pieces).replace(b"\0", b"").split(b"\n")
        runs = groupby(map(bytes.strip, lines), bool)
        return b"\n\n".join(b"\n".join(run) for is_filled, run in runs if is_filled).decode(errors="replace")


class ContentScan:
    """The path from bytes to verdict, for the proxy and for `lexgate check` alike."""

    def __init__(self, rules: Rules, thresholds: dict[str, float], media: MediaType, codings: list[str] | None) -> None:
        """The page is judged for the categories that `thresholds` names."""
        self._rules = rules
        self._thresholds = thresholds
        scorer, room = rules.scorer, KEPT_TEXT_BYTES if rules.settings.review.keep_text else 0
        self._text, self._script_data = _Text(scorer, room), _Text(scorer, room)
        self._field_names = _Text(scorer.for_keys or scorer, 0)
        self._scored: tuple[object, tuple[CategoryScore, ...]] = None, ()
        self._data_matters = False
        self.reader = BodyReader(
            media,
            codings,
            self._text.add,
            on_script_data=self._script_data.add,
            on_field_names=self._field_names.add if scorer.for_keys else None,
        )

    def feed(self, data: bytes) -> Iterator[None]:
        """Read `data`, yielding after each small step so that the caller can let other work run."""
        return self.reader.feed(data)

    @property
    def memory(self) -> int:
        return self.reader.memory + self._text.memory + self._script_data.memory + self._field_names.memory

    def keep_less_text(self) -> None:
        """Review then has only the start of the page."""
        self._text.keep_at_most(_KEPT_UNDER_PRESSURE)
        self._script_data.keep_at_most(_KEPT_UNDER_PRESSURE)

    def page_text(self) -> PageText | None:
        """What has been read, unless the settings keep no text."""
        pieces = self._text.pieces + self._script_data.pieces if self._data_matters else self._text.pieces
        return PageText(self.reader.title[:_KEPT_TITLE], pieces) if pieces else None

    def judge(self, *, ended: bool) -> Verdict:
        """The verdict on what has been read so far."""
        reader = self.reader
        if is_whole := ended or reader.stopped:
            reader.close()
        else:
            reader.flush()
        if reader.kind is Kind.OTHER:
            return allow(Reason.NOT_TEXT)

        # Most pieces of a stream bring no new word: heartbeats, and parts of words.
        progress = self._text.words, self._script_data.words, self._field_names.words, is_whole
        if progress != self._scored[0]:
            self._scored = progress, self._scores(is_whole=is_whole)
        scores = self._scored[1]
        if blocking := [scored for scored in scores if scored.blocked]:
            # A category that nothing overrides comes first, or a group that only logs would let the page through.
            named = max(blocking, key=lambda scored: (scored.category in self._rules.always, scored.margin))
            return block(Reason.CONTENT, named.category, scores)
        if reader.fault:
            return self._rules.unreadable(reader.fault)
        if reader.at_ceiling or self._main_text.words < MIN_WORDS:
            return allow(Reason.CEILING if reader.at_ceiling else Reason.TOO_LITTLE_TEXT, scores)
        return self._by_language(scores) if ended else allow(Reason.CONTENT, scores)

    @property
    def _main_text(self) -> "_Text":
        return self._script_data if self._text.words < MIN_WORDS <= self._script_data.words else self._text

    def _scores(self, *, is_whole: bool) -> tuple[CategoryScore, ...]:
        scorer, explains = self._rules.scorer, self._rules.explains_all
        readings = [text.reading() for text in (self._text, self._field_names) if text.words or text is self._text]
        data = self._script_data.reading()[1] if self._script_data.words >= MIN_WORDS else None
        # Until a page has ended, its own text may be still to come.
        doubt = SCRIPT_DATA_DOUBT * (min(1, self._text.words / FULL_PAGE_WORDS) if is_whole else 1)
        self._data_matters = self._main_text is self._script_data
        scores = []
        for number, model in enumerate(scorer.models):
            if (threshold := self._thresholds.get(model.category)) is None:
                continue
            used, tally = strongest(readings, number)
            scored = category_score(used, tally, number, threshold, always_explain=explains)
            # On a page with text of its own, the data matters only if it comes near to blocking.
            least = -math.inf if tally.words < MIN_WORDS else max(scored.margin, -NEAR) + log_odds(threshold) + doubt
            if data and scorer.exceeds(data, number, least):
                scored = category_score(scorer, data, number, threshold, always_explain=explains, doubt=doubt)
                self._data_matters = True
            scores.append(scored)
        return tuple(scores)

    def _by_language(self, scores: tuple[CategoryScore, ...]) -> Verdict:
        """An allowed page counts as read only if every model that judged it knows its language."""
        language = self._main_text.language()
        known = {model.category: model.language_codes for model in self._rules.scorer.models}
        lacking = [s.category for s in scores if known[s.category] and language not in known[s.category]]
        if not lacking:
            return allow(Reason.CONTENT, scores)
        scores = tuple(replace(scored, knows_language=scored.category not in lacking) for scored in scores)
        detail = language if len(lacking) == len(scores) else f"{language}, for {', '.join(lacking)}"
        return allow(Reason.UNKNOWN_LANGUAGE, scores, detail)


def category_score(
    scorer: Scorer, tally: Tally, number: int, threshold: float, *, always_explain: bool, doubt: float = 0
) -> CategoryScore:
    model, (score, odds) = scorer.models[number], scorer.score_and_log_odds(tally, number)
    if doubt:
        score, odds = score_of(odds - doubt), odds - doubt
    blocked, margin = tally.words >= MIN_WORDS and score > threshold, odds - log_odds(threshold)
    # Listing the evidence costs more than scoring, and nobody asks for it on a page that is far from blocked.
    if not (always_explain or margin > -NEAR):
        return CategoryScore(model.category, score, threshold, margin, blocked, (), model.version)
    evidence, discounts = scorer.evidence(tally, number), scorer.discounts(tally, number)
    return CategoryScore(model.category, score, threshold, margin, blocked, evidence, model.version, discounts)


class _Text:
    """Counts a page's text, and keeps its start for review and its wordiest piece to tell the language by."""

    def __init__(self, scorer: Scorer, room: int) -> None:
        self._scorer = scorer
        self._tally: Tally | None = None
        """Made at the first text, which a program or a stream of heartbeats never brings."""
        self._room = room
        self.kept = 0
        self.pieces: list[bytes] = []
        self.words = 0
        self._sample = b""
        self._sample_words = 0

    @property
    def memory(self) -> int:
        return self.kept + len(self._sample) + (_TALLY_BYTES if self._tally else 0)

    def keep_at_most(self, size: int) -> None:
        start = b"".join(self.pieces)[:size]
        self._room, self.kept, self.pieces = min(self._room, size), len(start), [start] if start else []

    def reading(self) -> tuple[Scorer, Tally]:
        return self._scorer, self._tally or self._scorer.tally()

    def add(self, data: bytes, fold: Fold) -> None:
        if not data or data.isspace():  # Blank lines that keep a connection open must not fill the room.
            data = b"" if self.pieces and self.pieces[-1].isspace() else data
        else:
            self._tally = self._tally or self._scorer.tally()
            self._tally.add(data, fold)
            words, self.words = self._tally.words - self.words, self._tally.words
            if words > self._sample_words:
                self._sample, self._sample_words = data, words
            elif self._sample_words < _SAMPLE_WORDS and words:
                self._sample, self._sample_words = self._sample + data[-_SAMPLE_BYTES:], self._sample_words + words
        if data and self.kept < self._room:
            self.pieces.append(data[: self._room - self.kept])
            self.kept += len(self.pieces[-1]) + _PIECE_OVERHEAD

    def language(self) -> str:
        sample = self._sample
        return "en" if is_plainly_english(sample, self._sample_words) else language_of(sample.decode(errors="replace"))
