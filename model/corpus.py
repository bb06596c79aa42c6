"""A labelled page: one line or row of a corpus."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Record:
    labels: dict[str, bool] = field(default_factory=dict)
    """A category that is not named here is unknown for the page, not negative."""
    text: str | None = None
    html: str | None = None
    url: str | None = None
    site: str | None = None
    lang: str | None = None
    source: str = ""
    """As the record names it, or else the same as `corpus`."""
    corpus: str = ""
    """The name of the file or folder that it came from, without its ending."""
    place: str = ""
    """Where to find it there."""
    is_json: bool = False
    """`text` is the body of a JSON response."""
    label: str = ""
    """As it was written, where one plain label gave `labels`."""
