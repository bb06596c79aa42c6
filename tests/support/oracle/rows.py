"""A row of the table: an origin's behaviour, and what Chromium makes of it with no proxy between."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tests.support.oracle.tls import Tls


@dataclass(frozen=True)
class Opens:
    status: int = 200
    whole: bool = True
    """Whether the tab shows the page that was served. If not, it shows nothing, part of it, or its source."""


@dataclass(frozen=True)
class Stays:
    """The tab stays where it was, as it does for a 204."""

    status: int = field(default=0, compare=False)
    """The browser does not report it, so only the strict clients check it."""


@dataclass(frozen=True)
class Cut:
    """The head is accepted, and then the body fails."""

    error: str


@dataclass(frozen=True)
class Refused:
    error: str


OPENS = Opens()


@dataclass(frozen=True)
class Row:
    name: str
    script: Callable | None
    """Answers an `Exchange`. With none, nothing listens on the port."""
    directly: Opens | Stays | Cut | Refused = OPENS
    tls: Tls | None = None
    host: str = "www.site.test"
    requests: int | None = None
    """For a script that lays a trap: how many requests Chromium makes if it springs the trap."""
    has_end: bool = True
    """False if the response never ends, which only a browser can put up with."""

    @property
    def protocols(self):
        """What the strict clients speak. A proxy may offer an origin only what its client offered."""
        if not self.has_end:
            return []
        if not self.tls:
            return ["http/1.1"]
        return ["h2"] if self.tls.alpn == ("h2",) else ["http/1.1", "h2"]

    @property
    def id(self):
        return f"{'https' if self.tls else 'http'}-{self.name.replace(' ', '-')}"


def both(name, script, directly=OPENS, *, over_tls=None, **more):
    """A row over plain HTTP and over TLS, where the browser speaks HTTP/2 to the proxy."""
    row = Row(name, script, directly, **more)
    return [row, replace(row, tls=Tls(), directly=over_tls or directly)]
