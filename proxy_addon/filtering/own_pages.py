"""Which of its own pages Lexgate answers with. `proxy_addon.pages` renders them."""

from dataclasses import dataclass

from proxy_addon.filtering.failures import Failure

OWN_HOST = "lexgate.test"
# On the blocked site's own host, which every device can look up. The proxy answers it, and never passes it on.
REPORT_PATH = "/.well-known/lexgate/report"
REVOCATION_FOLDER = "/.well-known/lexgate/crl/"


@dataclass(frozen=True, slots=True)
class BlockPage:
    pass


@dataclass(frozen=True, slots=True)
class UnreachablePage:
    failure: Failure
    detail: str


@dataclass(frozen=True, slots=True)
class StatusPage:
    categories: list[str]
    """Those that are blocked for this client."""
    shows_counts: bool


@dataclass(frozen=True, slots=True)
class CertificateFile:
    name: str


@dataclass(frozen=True, slots=True)
class RevocationList:
    pass


@dataclass(frozen=True, slots=True)
class ReportPage:
    """The answer to the block page's "This is wrong" button."""

    status: int
    """200, 400, 429 or 503."""


OwnPage = BlockPage | UnreachablePage | StatusPage | CertificateFile | RevocationList | ReportPage
