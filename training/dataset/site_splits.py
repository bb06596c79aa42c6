"""Holding pages out by site, so that no figure comes from a site that training saw."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from training.dataset.documents import Document

Stratum = TypeVar("Stratum", bound=Hashable)


def assign_sites(
    pages: Sequence[Document],
    stratum: Callable[[Document], Stratum],
    shares: Callable[[Stratum], Sequence[float]],
    seed: int,
) -> dict[str, int]:
    """Give each site a part, so that every stratum is divided in about its `shares`.

    The sites that weigh most in a stratum go first, each to the part that is furthest from full.
    """
    by_site: defaultdict[str, Counter[Stratum]] = defaultdict(Counter)
    for page in pages:
        by_site[page.site][stratum(page)] += 1
    totals = Counter(map(stratum, pages))
    wanted = {key: np.array(shares(key)) for key in totals}
    missing = {key: share.copy() for key, share in wanted.items()}

    def priority(site: str) -> tuple[float, int]:
        return -max(count / totals[key] for key, count in by_site[site].items()), zlib.crc32(f"{seed} {site}".encode())

    parts = {}
    for site in sorted(by_site, key=priority):
        weights = {key: count / totals[key] for key, count in by_site[site].items()}
        parts[site] = int(np.argmax(sum(missing[key] / wanted[key] * weight for key, weight in weights.items())))
        for key, weight in weights.items():
            missing[key][parts[site]] -= weight
    return parts


def site_folds(pages: Sequence[Document], category: str, count: int, seed: int) -> list[int]:
    """Each page's fold, with sites kept whole and both classes spread evenly."""
    parts = assign_sites(pages, lambda page: page.labels[category], lambda _: [1 / count] * count, seed)
    return [parts[page.site] for page in pages]
