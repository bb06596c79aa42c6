"""A set of sites in a trie, and looking an address up in it."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import marisa_trie

from proxy_addon.net.site_patterns import EXACT, EXCEPTION, IMPORTANT, key_of, path_key


class SiteSet:
    """Names and addresses to look up."""

    def __init__(self, trie: marisa_trie.BinaryTrie) -> None:
        self._trie = trie
        # In Adblock's order of precedence, and only those that this list uses.
        marks = (IMPORTANT + EXCEPTION, IMPORTANT, EXCEPTION)
        self._marks = [mark for mark in marks if next(trie.iterkeys(mark.encode()), None)] + [""]

    @classmethod
    def of(cls, keys: Iterable[str]) -> "SiteSet":
        return cls(marisa_trie.BinaryTrie([key.encode() for key in keys]))

    def find(self, host: str, path: str = "/") -> str | None:
        """The narrowest entry that covers a normal host name and a path, as a person would write it."""
        exact, with_path = _keys(host, path)
        for mark in self._marks:
            wanted = mark + with_path
            found = [
                *self._prefixes(mark + exact),
                # "/games" covers "/games/chess" and "/games?page=2", but not "/gamestop".
                *(
                    key
                    for key in self._prefixes(wanted)
                    if "/" in key and not (key[-1] + wanted[len(key) :][:1]).isalnum()
                ),
                *([wanted] if wanted.encode(errors="replace") in self._trie else []),
            ]
            if found:
                name, slash, rest = max(found, key=len).removeprefix(mark).removesuffix(EXACT).partition("/")
                return None if EXCEPTION in mark else ".".join(name.split(".")[-2::-1]) + slash + rest
        return None

    def _prefixes(self, key: str) -> list[str]:
        return [prefix.decode() for prefix in self._trie.prefixes(key.encode(errors="replace"))]


@lru_cache(maxsize=8)  # One request is looked up in every list.
def _keys(host: str, path: str) -> tuple[str, str]:
    return key_of(host) + EXACT, path_key(host, path)


@dataclass(frozen=True, slots=True)
class SiteList:
    source: str
    sites: SiteSet
    entries: int
    skipped: int
    examples: list[str]
    """A few of the skipped lines."""
    changed: float
    """When its publisher last changed it, as far as we can tell."""

    @property
    def days_old(self) -> int:
        return int((time.time() - self.changed) / 86400)
