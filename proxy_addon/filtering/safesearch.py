"""Rewriting a request so that the search engine, or YouTube, filters its own results."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_DATA = tomllib.loads((Path(__file__).parent / "data" / "safesearch.toml").read_text())


@dataclass
class Rewrite:
    path: str
    """With its query."""
    headers: dict[str, str] = field(default_factory=dict)
    resolve: str | None = None
    """Connect to this name's address instead."""


def rewrite(names: Iterable[str], path: str, cookie: str, *, safe_search: bool, youtube: str) -> Rewrite | None:
    """What to change in a request that goes by any of these normal host names, if anything."""
    result = None
    for engines, is_youtube in map(_engines_of, names):
        if is_youtube and youtube != "off":
            result = Rewrite(path, {"YouTube-Restrict": youtube.capitalize()})
        for engine in engines if safe_search else ():
            if re.match(engine.get("paths", ""), re.sub("^/+", "/", unquote(path)), re.IGNORECASE):
                result = result or Rewrite(path)
                result.resolve = engine.get("resolve", result.resolve)
                if "query" in engine:
                    start, _, query = result.path.partition("#")[0].partition("?")
                    result.path = f"{start}?{'&'.join(_with(query.split('&'), engine['query']))}"
                if "cookies" in engine:
                    result.headers["Cookie"] = "; ".join(_with(re.split(r";\s*", cookie), engine["cookies"]))
    return result


@lru_cache(maxsize=4096)
def _engines_of(host: str) -> tuple[list[dict[str, Any]], bool]:
    engines = [engine for engine in _DATA["engines"] if re.fullmatch(engine["hosts"], host)]
    return engines, bool(re.fullmatch(_DATA["youtube"]["hosts"], host))


def _with(pairs: list[str], forced: dict[str, str]) -> list[str]:
    """The other pairs stay exactly as they were written."""
    kept = [pair for pair in pairs if pair and unquote(pair.partition("=")[0]).strip().lower() not in forced]
    return kept + [f"{name}={value}" for name, value in forced.items()]
