"""Reading everything that a settings file names into one `Rules`."""

import math
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from model.category import BUILTIN, BUILTIN_FOLDER, CategoryModel, Strictness, locate
from model.scoring import Scorer
from model.support.files import DEFAULT_STATE_DIR
from proxy_addon.config.file import load_settings
from proxy_addon.config.schema import CategorySettings, GroupSettings, Settings
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.safesearch import Engine, SearchEngines
from proxy_addon.lists.compiler import files_of
from proxy_addon.lists.site_set import SiteSet
from proxy_addon.lists.store import load_list, local_path
from proxy_addon.net.redaction import redact_url
from proxy_addon.net.site_patterns import parse_site
from proxy_addon.rules.overrides import Overrides, overrides_path, read_overrides

_DATA = Path(__file__).parent / "data"
_ADULT_WORDS = ("adult", "porn", "nsfw")


def load_rules(
    config: Path | None = None,
    state_dir: Path = DEFAULT_STATE_DIR,
    only: Sequence[CategoryModel] = (),
    reading: Callable[[Path], None] = lambda path: None,
) -> Rules:
    """Load everything that a settings file names, telling `reading` of each file first.

    Models in `only` take the place of the file's categories and groups.
    """
    if config:
        reading(config)
    settings = load_settings(config)
    models, lists, warnings = list(only), [], list[str]()
    reading(overrides_path(state_dir))
    overrides = Overrides() if only else read_overrides(state_dir)
    for name, source in () if only else model_sources(settings).items():
        reading(locate(source))
        models.append(overrides.model_for(name, source, state_dir, warnings.append))
    for name, category in () if only else settings.categories.items():
        for entry in category.lists:
            path = local_path(entry, state_dir)
            for file in {path, *files_of(path, entry.folder or name)}:
                reading(file)
            if entry.is_remote and not path.exists():
                warnings.append(f"The {name} list {entry.source} is not downloaded yet. Run: lexgate lists")
            else:
                lists.append((name, load_list(entry, name, state_dir)))
    described = [f"{name} {Path(loaded.source).name}".lower() for name, loaded in lists if loaded.entries]
    if not any(word in text for word in _ADULT_WORDS for text in described):
        warnings.append("No adult list is loaded, so pornography is NOT blocked. `lexgate init` subscribes to one.")

    known = frozenset(model.category for model in only) or settings.category_names
    built_in = (
        [] if only else [("social_networks", "the built-in list", _sites_in(BUILTIN_FOLDER / "social_networks.txt"))]
    )
    return Rules(
        settings,
        Scorer(models),
        () if only else tuple(_group(group, settings, known, models, overrides) for group in settings.groups),
        _group(GroupSettings(name="everyone"), settings, known, models, overrides),
        frozenset(name for name, category in settings.categories.items() if category.always_block),
        (*((name, redact_url(loaded.source), loaded.sites) for name, loaded in lists), *built_in),
        tuple(lists),
        _sites(settings.proxy.no_inspect),
        _sites_in(_DATA / "resolvers.txt"),
        _search_engines(),
        tuple(warnings),
    )


def model_sources(settings: Settings) -> dict[str, str]:
    """Where each category's model is."""
    named = {name: category.model for name, category in settings.categories.items() if category.model}
    return {name: f"builtin:{name}" for name in BUILTIN} | named


def _group(
    group: GroupSettings, settings: Settings, known: frozenset[str], models: list[CategoryModel], overrides: Overrides
) -> Group:
    def strictness(name: str) -> Strictness:
        own = group.strictness.get(name) if isinstance(group.strictness, dict) else group.strictness
        return own or settings.categories.get(name, CategorySettings()).strictness

    levels = {model.category: strictness(model.category) for model in models}
    thresholds = {model.category: model.thresholds[levels[model.category]] for model in models}
    categories = known if group.block is None else frozenset(group.block)
    ending: dict[float, list[str]] = {}
    for allowance in overrides.allowances:
        if allowance.group in (None, group.name):
            ending.setdefault(allowance.until or math.inf, []).append(allowance.site)
    return Group(
        group,
        categories,
        thresholds,
        _sites(group.allow_sites),
        _sites(group.block_sites),
        tuple((until, _sites(sites)) for until, sites in ending.items()),
        levels,
    )


def _sites(lines: Iterable[str]) -> SiteSet:
    return SiteSet.of(filter(None, map(parse_site, lines)))


def _sites_in(path: Path) -> SiteSet:
    return _sites(path.read_text().splitlines())


@cache
def _search_engines() -> SearchEngines:
    fields = tomllib.loads((_DATA / "safesearch.toml").read_text(encoding="utf-8"))
    return SearchEngines([Engine(**engine) for engine in fields["engines"]], fields["youtube"]["hosts"])
