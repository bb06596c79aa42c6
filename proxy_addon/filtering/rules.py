"""Settings, lists and models, loaded whole into one immutable object that requests only consult."""

from dataclasses import dataclass

from model.category import Strictness
from model.scoring import Scorer
from proxy_addon.config.schema import GroupSettings, Settings
from proxy_addon.filtering.group_index import GroupIndex
from proxy_addon.filtering.mirrors import Mirrors
from proxy_addon.filtering.safesearch import SearchEngines
from proxy_addon.filtering.verdict import Reason, Verdict, allow, block
from proxy_addon.lists.site_set import SiteList, SiteSet


@dataclass(frozen=True, slots=True)
class Group:
    settings: GroupSettings
    categories: frozenset[str]
    """Blocked at all times."""
    thresholds: dict[str, float]
    """For every category that has a model."""
    allow_sites: SiteSet
    block_sites: SiteSet
    allowances: tuple[tuple[float, SiteSet], ...]
    """Sites allowed in the console, grouped by the Unix time at which they expire."""
    strictness: dict[str, Strictness]


@dataclass(frozen=True, slots=True)
class Rules:
    settings: Settings
    scorer: Scorer
    groups: tuple[Group, ...]
    group_index: GroupIndex
    everyone_else: Group
    always: frozenset[str]
    """The categories that nothing overrides."""
    always_listed: frozenset[str]
    """The categories whose lists nothing overrides. It includes `always`."""
    lists: tuple[tuple[str, str, SiteSet], ...]
    """Each list's category, source and sites."""
    loaded_lists: tuple[tuple[str, SiteList], ...]
    no_inspect: SiteSet
    resolvers: SiteSet
    search_engines: SearchEngines
    mirrors: Mirrors
    blocks_addresses: bool
    """Whether any group blocks an IP address or a network, so that names must be looked up to be judged."""
    warnings: tuple[str, ...]
    outdated: tuple[str, ...]
    """The categories whose model in use descends from another built-in model than the one that ships."""
    explains_all: bool = False
    """Give the evidence for every page, however low its score."""

    def is_always_blocked(self, category: str | None, reason: str) -> bool:
        """Whether a block stands in spite of allowed sites and log-only groups."""
        return category in (self.always_listed if reason == Reason.LISTED else self.always)

    def unreadable(self, why: str) -> Verdict:
        """The verdict that `on_unreadable` gives."""
        if self.settings.proxy.on_unreadable == "allow":
            return allow(Reason.UNREADABLE, detail=why)
        return block(Reason.UNREADABLE, detail=why)

    def after_fault(self, fault: Exception) -> Verdict:
        return self.unreadable(f"internal error ({type(fault).__name__})")
