"""What a `ResponseFilter` tells its front end to do."""

from dataclasses import dataclass, field

from proxy_addon.filtering.own_pages import OwnPage


@dataclass(frozen=True, slots=True)
class Hold:
    """Send the client nothing yet. The filter keeps the body."""

    timer: float | None = None
    """If set, call `on_timer` after this many seconds."""


@dataclass(frozen=True, slots=True)
class Release:
    """Send the response's head if it has not gone yet, and then these pieces of its body."""

    pieces: list[bytes] = field(default_factory=list)
    is_end: bool = False


@dataclass(frozen=True, slots=True)
class Replace:
    """Drop the origin's response, and send a page of our own."""

    page: OwnPage


@dataclass(frozen=True, slots=True)
class Abort:
    """End the response in a way that the client sees as an error."""


@dataclass(frozen=True, slots=True)
class RefetchWhole:
    """Drop the origin's response, and send the request again without the headers in `PARTIAL_REQUEST_HEADERS`."""


@dataclass(frozen=True, slots=True)
class Resend:
    """Send the same request again. No response to it has begun."""


@dataclass(frozen=True, slots=True)
class NotModified:
    """Drop the origin's body, and send its head as a 304. The client has this very body, and may show it."""


PARTIAL_REQUEST_HEADERS = "range", "if-range", "if-none-match", "if-modified-since"

Command = Hold | Release | Replace | Abort | RefetchWhole | Resend | NotModified
