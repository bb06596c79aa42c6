"""What an administrator can do in review. The console and `lexgate review` both call this, and differ only in looks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from model.category import Strictness
from model.support.errors import UserError
from model.support.http_client import Guard
from proxy_addon.filtering.rules import Rules
from proxy_addon.i18n.messages import msg
from proxy_addon.net.ca import trusted_roots
from proxy_addon.review import agreement, allowed_sites
from proxy_addon.review.agreement import ModelStatus
from proxy_addon.review.labelling import Labeller
from proxy_addon.review.model_versions import ModelVersion, ModelVersions
from proxy_addon.review.overrides_sync import refill_database, sync_overrides
from proxy_addon.review.proposal import Proposal, WorseModelError
from proxy_addon.review.queue import ReviewQueue
from proxy_addon.review.retraining import Retraining, Trainer
from proxy_addon.rules.loader import load_rules
from proxy_addon.rules.overrides import read_overrides
from proxy_addon.storage.database import Database, Row


class RollBack(NamedTuple):
    live: ModelVersion
    withdrawn: str
    """The version that was in use."""
    waiting: str | None
    """The version of a new model that was made before the roll-back, and is still proposed."""


@dataclass(frozen=True)
class ReviewService:
    """Each method that changes what is filtered also writes the overrides, which running workers then load."""

    database: Database
    rules: Rules
    state_dir: Path
    roots: str | None = None
    guard: Guard | None = None
    """Both are for fetching pages."""

    @classmethod
    def open(cls, config: Path | None, state_dir: Path, upstream_ca: Path | None = None) -> Self:
        """For a process other than the proxy's."""
        rules = load_rules(config, state_dir)
        database = Database(state_dir, rules.settings.journal.database)
        if not (database.exists or (state_dir / "ca").exists()):
            raise UserError(f"{state_dir}: no proxy has run here. Give the proxy's own --state-dir.")
        refill_database(database, read_overrides(state_dir), state_dir)
        return cls(database, rules, state_dir, trusted_roots(upstream_ca) if upstream_ca else None)

    @cached_property
    def queue(self) -> ReviewQueue:
        return ReviewQueue(self.database)

    @cached_property
    def labeller(self) -> Labeller:
        return Labeller(self.queue, self.rules, self.roots, self.guard)

    def versions(self, category: str) -> ModelVersions:
        return ModelVersions(self.database, self.rules.settings, category)

    def strictnesses(self, category: str) -> list[Strictness]:
        return agreement.strictnesses(self.rules, category, self._labels(category))

    def model_status(self, category: str) -> ModelStatus:
        versions, strictnesses = self.versions(category), self.strictnesses(category)
        live, labels = versions.live(), self._labels(category)
        scored = list(agreement.score_labels(self.queue, [live.model], strictnesses))
        return ModelStatus(category, live, strictnesses, labels, scored, versions.proposed())

    def retrain(self, category: str, strictness: Strictness | None, trainer: Trainer) -> Proposal | None:
        """Propose a new model, corrected for every strictness in use and for this one. It is not installed.

        Its error rates are measured at this one, which is by default the one that most groups have.
        """
        self._retraining(category, strictness, trainer).retrain()
        return self.proposal(category)

    def upgrade(self, category: str, strictness: Strictness | None, trainer: Trainer) -> Proposal | None:
        """As `retrain`, but from this release's built-in model, where the live one descends from an earlier one."""
        self._retraining(category, strictness, trainer).upgrade()
        return self.proposal(category)

    def proposal(self, category: str, version: str | None = None) -> Proposal | None:
        """A spare model, compared with the live one on the labels as they are now."""
        versions = self.versions(category)
        if (proposed := versions.proposed(version)) is None:
            return None
        live, strictnesses = versions.live(), self.strictnesses(category)
        strictnesses += [proposed.revision.strictness] if proposed.revision else []
        scored = agreement.score_labels(self.queue, [live.model, proposed.model], strictnesses)
        return Proposal(proposed, live, self._labels(category), list(scored))

    def install(self, category: str, seen: str | None = None, *, even_if_worse: bool) -> ModelVersion:
        """`seen` is the version that the administrator was shown. Gives the model now in use."""
        compared_with = None
        if proposal := self.proposal(category, seen):
            if proposal.faults and not even_if_worse:
                raise WorseModelError(msg("the new model is worse: {faults}.", faults=proposal.faults))
            seen, compared_with = proposal.version.model.version, proposal.live.model.version
        installed = self.versions(category).install(seen, compared_with)
        sync_overrides(self.database, self.state_dir)
        return installed

    def roll_back(self, category: str, seen: str | None = None) -> RollBack:
        versions = self.versions(category)
        withdrawn = versions.roll_back(seen)
        sync_overrides(self.database, self.state_dir)
        waiting = next((row["version"] for row in versions.spare() if not row["was_installed"]), None)
        return RollBack(versions.live(), withdrawn, waiting)

    def allowances(self) -> list[Row]:
        return allowed_sites.current_allowances(self.database)

    def allow_site(self, address: str, group: str | None, seconds: float | None, author: str | None = None) -> str:
        """Gives the site as it is stored, as `end_allowance` does."""
        site = allowed_sites.allow_site(self.database, self.rules, address, group, seconds, author)
        sync_overrides(self.database, self.state_dir)
        return site

    def end_allowance(self, number: int) -> str:
        site = allowed_sites.end_allowance(self.database, number)
        sync_overrides(self.database, self.state_dir)
        return site

    def _labels(self, category: str) -> list[Row]:
        return [row for row in self.queue.labelled() if row["category"] == category]

    def _retraining(self, category: str, strictness: Strictness | None, trainer: Trainer) -> Retraining:
        versions, used = self.versions(category), self.strictnesses(category)
        return Retraining(self.labeller, versions, [strictness, *used] if strictness else used, trainer)
