"""What to train, and within which limits."""

from dataclasses import dataclass

from model.category import Ranker, Strictness


@dataclass(frozen=True)
class Limit:
    """At standard strictness, block at most `rate` of the harmless pages of these sources, taken together."""

    sources: frozenset[str]
    rate: float


@dataclass(frozen=True)
class TrainingConfig:
    category: str
    ranker: Ranker = "weighted"
    strictness: Strictness = "standard"
    limits: tuple[Limit, ...] = ()
    frames: frozenset[str] = frozenset()
    """The sources whose pages give the frames. If empty, all that have HTML."""
    seed: int = 0

    @property
    def limited(self) -> frozenset[str]:
        return frozenset().union(*(limit.sources for limit in self.limits))
