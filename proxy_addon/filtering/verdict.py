"""The one immutable record that every exchange ends in."""

import enum
import secrets
from dataclasses import dataclass, field
from datetime import datetime

from model.scoring import Discount, Evidence

# No 0, 1, I, L or O: a reference is read out and typed in by people.
_REFERENCE_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"


class Action(enum.StrEnum):
    ALLOW = "allow"
    BLOCK = "block"
    LOG = "log"
    """It would have been blocked, but its group only logs."""


class Reason(enum.StrEnum):
    # The body was read.
    CONTENT = "content"
    TOO_LITTLE_TEXT = "too_little_text"
    UNKNOWN_LANGUAGE = "unknown_language"
    CEILING = "ceiling"
    # The body should have been read, and `on_unreadable` decided.
    UNREADABLE = "unreadable"
    # There was nothing to read.
    NOT_TEXT = "not_text"
    NO_BODY = "no_body"
    WEBSOCKET = "websocket"
    NO_RESPONSE = "no_response"
    # The address decided.
    LISTED = "listed"
    BLOCKED_SITE = "blocked_site"
    ALLOWED_SITE = "allowed_site"
    HELP_SITE = "help_site"
    NOT_ALLOWED = "not_allowed"
    DNS_OVER_HTTPS = "dns_over_https"
    NO_INSPECT = "no_inspect"
    NO_CATEGORY = "no_category"
    SIGN_IN = "sign_in"
    PORT = "port"
    LOCAL_ADDRESS = "local_address"
    OWN_PAGE = "own_page"
    TEST_PAGE = "test_page"
    # The words of a search decided.
    SEARCH = "search"
    # The time decided.
    OFFLINE = "offline"
    TIME_USED = "time_used"
    PAUSED = "paused"


TIME_LIMITS = frozenset({Reason.OFFLINE, Reason.TIME_USED, Reason.PAUSED})
# Those for which a page's words were not judged, or not all of them.
UNREAD = (
    Reason.UNREADABLE,
    Reason.CEILING,
    Reason.UNKNOWN_LANGUAGE,
    Reason.TOO_LITTLE_TEXT,
    Reason.NO_INSPECT,
    Reason.ALLOWED_SITE,
    Reason.NO_CATEGORY,
    Reason.WEBSOCKET,
    Reason.NOT_TEXT,
)


@dataclass(frozen=True, slots=True)
class CategoryScore:
    """How one category's model saw a page."""

    category: str
    score: float
    threshold: float
    margin: float
    """How far the score is above the threshold, in log-odds. Blatant pages' scores all round to 1; this does not."""
    blocked: bool
    evidence: tuple[Evidence, ...]
    model_version: str
    discounts: tuple[Discount, ...] = ()
    knows_language: bool = True
    """False if the model has not learnt the page's language, so that a low score says little."""

    @property
    def weights(self) -> dict[str, float]:
        """As the journal keeps them: each term, then each discount with a negative weight."""
        words = {evidence.term: round(evidence.weight, 2) for evidence in self.evidence}
        return words | {discount.description: -round(discount.amount, 2) for discount in self.discounts}


def _reference() -> str:
    return "".join(secrets.choice(_REFERENCE_LETTERS) for _ in range(6))


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Action
    reason: Reason
    category: str | None = None
    scores: tuple[CategoryScore, ...] = ()
    detail: str = ""
    """For the administrator: the rule that matched, or why the body could not be read."""
    reference: str = field(default="", compare=False)
    """What the block page shows, to find this verdict by."""
    until: datetime | None = None
    """For a time limit or a schedule: when it ends, by the settings' clock. None if no end is in sight."""

    @property
    def blocked(self) -> bool:
        return self.action is Action.BLOCK

    @property
    def is_challenge(self) -> bool:
        """A request to sign in."""
        return self.reason is Reason.SIGN_IN

    @property
    def top_score(self) -> CategoryScore | None:
        """The score of the category that blocked the page, or else of the one nearest its threshold."""
        scores = [scored for scored in self.scores if self.category in (None, scored.category)]
        return max(scores, key=lambda scored: scored.margin, default=None)

    @property
    def header(self) -> str:
        """The value of X-Lexgate-Verdict."""
        parts = {"reason": self.reason, "category": self.category, "ref": self.reference}
        return "; ".join([self.action, *(f"{name}={value}" for name, value in parts.items() if value)])


def allow(reason: Reason, scores: tuple[CategoryScore, ...] = (), detail: str = "") -> Verdict:
    return Verdict(Action.ALLOW, reason, None, scores, detail)


def block(
    reason: Reason,
    category: str | None = None,
    scores: tuple[CategoryScore, ...] = (),
    detail: str = "",
    until: datetime | None = None,
) -> Verdict:
    return Verdict(Action.BLOCK, reason, category, scores, detail, _reference(), until)
