"""Reading everything that a settings file names into one `Rules`."""

import math
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from model.catalogue import BUILTIN_FOLDER, CATALOGUE
from model.category import CategoryModel, Strictness, locate
from model.scoring import Scorer
from model.support.files import DEFAULT_STATE_DIR
from proxy_addon.config.file import load_settings
from proxy_addon.config.schema import CategorySettings, GroupSettings, ListSettings, Settings
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.safesearch import Engine, SearchEngines
from proxy_addon.lists.compiler import files_of
from proxy_addon.lists.site_set import SiteSet
from proxy_addon.lists.store import load_list, local_path
from proxy_addon.net.redaction import redact_url
from proxy_addon.net.site_patterns import parse_allowed_site, parse_site
from proxy_addon.rules.overrides import Overrides, overrides_path, read_overrides

_DATA = Path(__file__).parent / "data"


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
    models, lists, warnings, outdated = list(only), [], list[str](), list[str]()
    reading(overrides_path(state_dir))
    overrides = Overrides() if only else read_overrides(state_dir)
    sources = {} if only else settings.model_sources
    for name, source in sources.items():
        reading(locate(source))
        in_use = overrides.model_for(name, source, state_dir, warnings.append)
        models.append(in_use.model)
        outdated += [name] if in_use.is_outdated else []
    listed: list[tuple[str, ListSettings]] = []
    for name, category in () if only else settings.categories.items():
        for entry in category.lists:
            path = local_path(entry, state_dir)
            for file in {path, *files_of(path, entry.folder or name)}:
                reading(file)
            if entry.is_remote and not path.exists():
                warnings.append(f"The {name} list {entry.source} is not downloaded yet. Run: lexgate lists")
            else:
                lists.append((name, loaded := load_list(entry, name, state_dir)))
                listed += [(name, entry)] if loaded.entries else []
    warnings += () if only else _coverage_warnings(sources, listed)

    known = frozenset(model.category for model in only) or settings.category_names
    built_in = () if only else _builtin_lists(sources)
    return Rules(
        settings,
        Scorer(models),
        () if only else tuple(_group(group, settings, known, models, overrides) for group in settings.groups),
        _group(GroupSettings(name="everyone"), settings, known, models, overrides),
        frozenset(name for name, category in settings.categories.items() if category.always_block is True),
        frozenset(name for name, category in settings.categories.items() if category.always_block),
        (*((name, redact_url(loaded.source), loaded.sites) for name, loaded in lists), *built_in),
        tuple(lists),
        _sites(settings.proxy.no_inspect),
        _sites_in(_DATA / "resolvers.txt"),
        _search_engines(),
        tuple(warnings),
        tuple(outdated),
    )


def _builtin_lists(sources: dict[str, str]) -> Iterator[tuple[str, str, SiteSet]]:
    for name, entry in CATALOGUE.items():
        if entry.sites and (entry.in_every_install or sources.get(name) == f"builtin:{name}"):
            yield name, "the built-in list", _sites_in(BUILTIN_FOLDER / entry.sites)


def _coverage_warnings(sources: dict[str, str], listed: list[tuple[str, ListSettings]]) -> Iterator[str]:
    """`listed` has the lists that are loaded and not empty, each with its category."""
    models = " ".join(f"{name} {Path(source).name}" for name, source in sources.items()).lower()
    lists = " ".join(f"{name} {Path(one.source).name} {one.folder or ''}" for name, one in listed).lower()
    for name, entry in CATALOGUE.items():
        if not (warning := entry.warning) or any(word in lists for word in warning.known_as):
            continue
        if any(word in models for word in warning.known_as):
            yield (
                f"No {name} list is loaded, so {warning.subject} is recognised only by its words, and a site with "
                "little text passes. The settings that `lexgate init` writes have a list."
            )
        else:
            yield f"No {name} list or model is loaded, so {warning.subject} is NOT blocked. {entry.how_to_turn_on}."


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
        SiteSet.of(filter(None, map(parse_allowed_site, group.allow_sites))),
        _sites(group.block_sites),
        tuple((until, _pasted_sites(sites)) for until, sites in ending.items()),
        levels,
    )


def _sites(lines: Iterable[str]) -> SiteSet:
    return SiteSet.of(filter(None, map(parse_site, lines)))


def _pasted_sites(sites: Iterable[str]) -> SiteSet:
    return SiteSet.of(filter(None, (parse_allowed_site(site, is_pasted=True) for site in sites)))


def _sites_in(path: Path) -> SiteSet:
    return _sites(path.read_text().splitlines())


@cache
def _search_engines() -> SearchEngines:
    fields = tomllib.loads((_DATA / "safesearch.toml").read_text(encoding="utf-8"))
    return SearchEngines([Engine(**engine) for engine in fields["engines"]], fields["youtube"]["hosts"])
