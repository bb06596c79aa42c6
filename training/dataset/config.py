"""What to train, and within which limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from model.category import Ranker, Strictness
from training.corpora.seed_terms import SeedTerms
from training.dataset.documents import Document


@dataclass(frozen=True)
class Limit:
    """At standard strictness, block at most `rate` of the harmless pages of these sources, in each language."""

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
    seed_terms: SeedTerms = field(default_factory=dict)
    assume_harmless: frozenset[str] = frozenset()
    """Sources whose pages are not of the category, unless they are labelled so."""
    lessons: frozenset[str] = frozenset()
    """Sources whose pages teach or help. They are assumed to be harmless too."""
    headlines: frozenset[str] = frozenset()
    """Sources whose pages are lists of headlines. They too are assumed to be harmless."""
    fit_only: frozenset[str] = frozenset()
    """Sources that never set a threshold or give a figure, such as made-up examples."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """How many times its usual weight a source has in the fit."""

    def weight_of(self, page: Document) -> float:
        return self.weights.get(page.source, self.weights.get(page.corpus, 1))

    @property
    def limited(self) -> frozenset[str]:
        return frozenset().union(*(limit.sources for limit in self.limits))

    @property
    def sources(self) -> frozenset[str]:
        """All that are named."""
        harmless = self.assume_harmless | self.lessons | self.headlines
        return harmless.union(self.limited, self.frames, self.fit_only, self.weights)
