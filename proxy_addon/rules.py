"""Settings, lists and models, loaded whole into one immutable object that requests only consult."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from model.category import BUILTIN, BUILTIN_FOLDER, CategoryModel, load_model
from model.errors import UserError
from model.scoring import Scorer
from model.sites import domains_of, normal_host
from proxy_addon.settings import CategorySettings, Settings, load_settings
from proxy_addon.verdict import Reason, Verdict, allow, block


@dataclass(frozen=True, slots=True)
class Rules:
    settings: Settings
    scorer: Scorer
    thresholds: dict[str, float]
    listed: dict[str, str]
    """The category of each listed domain."""
    explains_all: bool = False
    """Give the evidence for every page, however low its score."""

    def judge_host(self, *names: str) -> Verdict | None:
        """Block if any of the names that a request goes by is listed."""
        for name in names:
            for domain in domains_of(normal_host(name)):
                if category := self.listed.get(domain):
                    return block(Reason.LISTED, category, detail=domain)
        return None

    def unreadable(self, why: str) -> Verdict:
        """Apply the failure policy."""
        if self.settings.proxy.on_unreadable == "allow":
            return allow(Reason.UNREADABLE, detail=why)
        return block(Reason.UNREADABLE, detail=why)


def load_rules(config: Path | None = None, only: Sequence[CategoryModel] = ()) -> Rules:
    """Load everything that a settings file names. Models in `only` take the place of its categories."""
    settings = load_settings(config)
    categories = dict.fromkeys(BUILTIN, CategorySettings()) | settings.categories
    sources = model_sources(settings)
    if missing := [name for name in categories if name not in sources]:
        raise UserError(
            f'{config}: categories.{missing[0]}: this category has no model. Add model = "{missing[0]}.json".'
        )
    models = only or [load_model(source).model_copy(update={"category": name}) for name, source in sources.items()]
    thresholds = {m.category: m.thresholds[categories.get(m.category, CategorySettings()).strictness] for m in models}
    return Rules(settings, Scorer(models), thresholds, {} if only else _builtin_domains())


def model_sources(settings: Settings) -> dict[str, str]:
    """Where each category's model is."""
    named = {name: category.model for name, category in settings.categories.items() if category.model}
    return {name: f"builtin:{name}" for name in BUILTIN} | named


def _builtin_domains() -> dict[str, str]:
    lines = (BUILTIN_FOLDER / "social_networks.txt").read_text().splitlines()
    return {line: "social_networks" for line in lines if not line.startswith("#")}
