"""What is kept about a person. A `subject` is a user, or else a device, as in `Principal.subject`."""

from dataclasses import dataclass
from typing import Literal

from proxy_addon.filtering.rules import Rules
from proxy_addon.i18n.messages import category_title, msg
from proxy_addon.i18n.topics import topic_title
from proxy_addon.identity.principal import USER_PREFIX

Kind = Literal["search", "visit"]


@dataclass(frozen=True)
class Observation:
    """A search, once for each of its topics, or a blocked visit in a serious category."""

    time: float
    subject: str
    group: str
    kind: Kind
    topic: str
    """For a visit, its category. Empty for a harmless search."""
    site: str
    words: str = ""


@dataclass(frozen=True)
class Alert:
    id: int
    subject: str
    group: str
    kind: Kind
    topic: str
    first: float
    last: float
    repeats: int
    """How many observations it stands for."""
    acknowledged: float | None
    author: str | None
    note: str | None

    @property
    def title(self) -> str:
        return title_of(self.kind, self.topic)


def title_of(kind: str, topic: str) -> str:
    return topic_title(topic) if kind == "search" else msg("Blocked pages: {category}", category=category_title(topic))


def name_of(rules: Rules, subject: str) -> str:
    device = rules.devices.get(subject)
    return (device and device.name) or subject.removeprefix(USER_PREFIX)
