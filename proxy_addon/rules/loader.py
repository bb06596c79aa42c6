"""Reading everything that a settings file names into one `Rules`."""

import math
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from model.catalogue import BUILTIN_FOLDER, CATALOGUE
from model.category import CategoryModel, Strictness, locate
from model.scoring import Scorer
from model.support.files import DEFAULT_STATE_DIR
from proxy_addon.config.file import load_settings
from proxy_addon.config.schema import CategorySettings, GroupSettings, ListSettings, Settings
from proxy_addon.filtering.group_index import GroupIndex
from proxy_addon.filtering.mirrors import Mirror, Mirrors
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.safesearch import Engine, SearchEngines
from proxy_addon.lists.compiler import files_of
from proxy_addon.lists.site_set import SiteSet
from proxy_addon.lists.store import load_list, local_path
from proxy_addon.net.redaction import redact_url
from proxy_addon.net.site_patterns import parse_allowed_site, parse_site
from proxy_addon.rules.failed_saves import is_blank
from proxy_addon.rules.overrides import Overrides, model_path, read_overrides
from proxy_addon.rules.warnings import coverage_warnings, empty_list_warnings, safesearch_warnings, site_warnings

_DATA = Path(__file__).parent / "data"
_DEFAULT_CATEGORY = CategorySettings()
_NO_SITES = SiteSet.of(())

_Allowances = dict[str | None, tuple[tuple[float, SiteSet], ...]]
"""By the name of their group. All groups share those under None."""


def load_rules(
    config: Path | None = None,
    state_dir: Path = DEFAULT_STATE_DIR,
    only: Sequence[CategoryModel] = (),
    reading: Callable[[Path], None] = lambda path: None,
    overrides: Overrides | None = None,
) -> Rules:
    """Load everything that a settings file names, telling `reading` of each file first.

    Models in `only` take the place of the file's categories and groups, and `overrides` that of the state folder's.
    """
    if config:
        reading(config)
    settings = load_settings(config)
    models, lists, warnings, outdated = list(only), [], list[str](), list[str]()
    if config and is_blank(config):
        warnings.append(f"{config} is empty, so it sets no rules. Restore it, or write one with `lexgate init`.")
    overrides = Overrides() if only else overrides or read_overrides(state_dir)
    sources = {} if only else settings.model_sources
    for name, source in sources.items():
        reading(locate(source))
        for version in overrides.models.get(name, {}).values():
            reading(model_path(state_dir, name, version))
        in_use = overrides.model_for(name, source, state_dir, warnings.append)
        models.append(in_use.model)
        outdated += [name] if in_use.is_outdated else []
    listed: list[tuple[str, ListSettings]] = []
    for name, category in () if only else settings.categories.items():
        for entry in category.lists:
            path = local_path(entry, state_dir)
            files = files_of(path, entry.folder or name)
            for file in {path, *files, *(file.parent for file in files if file != path)}:
                reading(file)
            if entry.is_remote and not path.exists():
                warnings.append(f"The {name} list {entry.source} is not downloaded yet. Run: lexgate lists")
            else:
                lists.append((name, loaded := load_list(entry, name, state_dir)))
                listed += [(name, entry)] if loaded.entries else []
                warnings += () if loaded.entries else empty_list_warnings(name, loaded, files)
    no_inspect = _sites(settings.proxy.no_inspect)
    if not only:
        warnings += site_warnings(settings)
        warnings += safesearch_warnings(settings, no_inspect, _search_engines())
        warnings += coverage_warnings(sources, listed)

    known = frozenset(model.category for model in only) or settings.category_names
    built_in = () if only else _builtin_lists(sources)
    groups, allowances = () if only else settings.groups, _allowances(overrides)
    loaded_groups = tuple(_group(group, settings, known, models, allowances) for group in groups)
    return Rules(
        settings,
        Scorer(models),
        loaded_groups,
        GroupIndex(groups),
        _group(GroupSettings(name="everyone"), settings, known, models, allowances),
        frozenset(name for name, category in settings.categories.items() if category.always_block is True),
        frozenset(name for name, category in settings.categories.items() if category.always_block),
        (*((name, redact_url(loaded.source), loaded.sites) for name, loaded in lists), *built_in),
        tuple(lists),
        no_inspect,
        _sites_in(_DATA / "resolvers.txt"),
        _search_engines(),
        _mirrors(),
        any(group.block_sites.has_networks for group in loaded_groups),
        tuple(warnings),
        tuple(outdated),
    )


def _builtin_lists(sources: dict[str, str]) -> Iterator[tuple[str, str, SiteSet]]:
    for name, entry in CATALOGUE.items():
        if entry.sites and (entry.in_every_install or sources.get(name) == f"builtin:{name}"):
            yield name, "the built-in list", _sites_in(BUILTIN_FOLDER / entry.sites)


def _group(
    group: GroupSettings,
    settings: Settings,
    known: frozenset[str],
    models: list[CategoryModel],
    allowances: _Allowances,
) -> Group:
    def strictness(name: str) -> Strictness:
        own = group.strictness.get(name) if isinstance(group.strictness, dict) else group.strictness
        return own or settings.categories.get(name, _DEFAULT_CATEGORY).strictness

    levels = {model.category: strictness(model.category) for model in models}
    thresholds = {model.category: model.thresholds[levels[model.category]] for model in models}
    categories = known if group.block is None else frozenset(group.block)
    return Group(
        group,
        categories,
        thresholds,
        _sites(group.allow_sites, parse_allowed_site),
        _sites(group.block_sites),
        allowances.get(None, ()) + allowances.get(group.name, ()),
        levels,
    )


def _allowances(overrides: Overrides) -> _Allowances:
    ending: dict[str | None, dict[float, list[str]]] = {}
    for allowance in overrides.allowances:
        ending.setdefault(allowance.group, {}).setdefault(allowance.until or math.inf, []).append(allowance.site)
    parse = partial(parse_allowed_site, is_pasted=True)
    return {
        group: tuple((until, _sites(sites, parse)) for until, sites in by_end.items())
        for group, by_end in ending.items()
    }


def _sites(lines: Sequence[str], parse: Callable[[str], str | None] = parse_site) -> SiteSet:
    return SiteSet.of(filter(None, map(parse, lines))) if lines else _NO_SITES


def _sites_in(path: Path) -> SiteSet:
    return _sites(path.read_text().splitlines())


@cache
def _search_engines() -> SearchEngines:
    fields = tomllib.loads((_DATA / "safesearch.toml").read_text(encoding="utf-8"))
    engines, youtube = [Engine(**engine) for engine in fields["engines"]], fields["youtube"]
    return SearchEngines(engines, youtube["hosts"], youtube["resolved_hosts"], youtube["resolve"])


@cache
def _mirrors() -> Mirrors:
    fields = tomllib.loads((_DATA / "mirrors.toml").read_text(encoding="utf-8"))
    return Mirrors([Mirror(**mirror) for mirror in fields["mirrors"]])
