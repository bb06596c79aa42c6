"""Rebuilds the built-in models and their cards, by the recipes in `corpora/recipes.toml`. `make models` runs this."""

import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from model.catalogue import builtin_models, builtin_path
from model.corpus import Record
from model.support.errors import UserError
from training.corpora.reader import read_corpora
from training.corpora.seed_terms import read_seed_terms
from training.dataset.config import Limit, TrainingConfig
from training.pipeline.jobs import train_models

CORPORA = Path(__file__).parents[2] / "corpora"
WHOLE_PAGES = "whole_pages"
_FOLDERS = "pages", "lessons", "news", "topics"
_SOURCE_KEYS = "frames", "lessons", "headlines", "assume_harmless"


def recipes() -> dict[str, TrainingConfig]:
    """Also for the categories that were tried, and have no built-in model."""
    tables = tomllib.loads((CORPORA / "recipes.toml").read_text(encoding="utf-8"))
    common, configs = tables.pop("all"), {}
    written = frozenset(path.stem for path in (CORPORA / "written").glob("*.jsonl"))
    for category, own in tables.items():
        frames, lessons, headlines, assumed = (
            frozenset(common.get(key, []) + own.get(key, [])) for key in _SOURCE_KEYS
        )
        seeds, limits = CORPORA / "seeds" / f"{category}.txt", own["limit"]
        configs[category] = TrainingConfig(
            category,
            limits=tuple(Limit(frozenset(names.split(",")), percent / 100) for names, percent in limits.items()),
            frames=frames,
            seed_terms=read_seed_terms(seeds) if seeds.exists() else {},
            assume_harmless=assumed,
            lessons=lessons,
            headlines=headlines,
            fit_only=written,
            weights=own.get("weight", {}),
        )
    return configs


def records(data: Path) -> Iterator[Record]:
    """The whole pages come first, so that they stay where their stripped copies are near-duplicates."""
    categories = builtin_models()
    yield from (replace(record, source=WHOLE_PAGES) for record in read_corpora([data / "raw"], categories, iter))
    rest = read_corpora([*(data / name for name in _FOLDERS), CORPORA / "written"], categories, iter)
    yield from filterfalse(_is_misleading, rest)


def _is_misleading(record: Record) -> bool:
    """Outside English, locale files would be the only real positives, and would make every error message social."""
    return record.corpus == "interface_wording" and record.lang != "en" and any(record.labels.values())


def rebuild(data: Path, categories: Sequence[str]) -> None:
    def credit(category: str) -> str:
        return "\n".join((CORPORA / name).read_text(encoding="utf-8") for name in (f"{category}.md", "sources.md"))

    paths, configs = list(map(builtin_path, categories)), recipes()
    for result, files in train_models(
        records(data),
        [configs[name] for name in categories],
        paths,
        credit=credit,
        scheduler=None,
        on_read=lambda corpus: print(f"Read {len(corpus.pages):,} pages.", flush=True),
        progress=lambda _: nullcontext(lambda: None),
    ):
        print(f"Wrote {files.model}", *result.warnings, sep="\n  warning: ")


if __name__ == "__main__":
    try:
        rebuild(Path(sys.argv[1]), sys.argv[2:] or builtin_models())
    except (UserError, ValueError) as error:
        sys.exit(str(error))
