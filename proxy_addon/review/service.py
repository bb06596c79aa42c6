"""What an administrator can do in review. The console and `lexgate review` both call this, and differ only in looks."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from model.category import Strictness
from model.support.errors import UserError
from model.support.http_client import Guard
from proxy_addon.filtering.rules import Rules
from proxy_addon.net.ca import trusted_roots
from proxy_addon.review import allowed_sites, retraining
from proxy_addon.review.labelling import Labeller
from proxy_addon.review.model_versions import ModelVersion, ModelVersions
from proxy_addon.review.overrides_sync import refill_database, sync_overrides
from proxy_addon.review.queue import ReviewQueue
from proxy_addon.review.retraining import ModelStatus, Proposal, Trainer, WorseModelError
from proxy_addon.rules.loader import load_rules
from proxy_addon.rules.overrides import read_overrides
from proxy_addon.storage.database import Database, Row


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

    def model_status(self, category: str) -> ModelStatus:
        versions = self.versions(category)
        live, strictnesses = versions.live(), retraining.strictnesses(self.rules, category)
        labels = list(retraining.score_labels(self.queue, [live.model], strictnesses[0]))
        return ModelStatus(category, live, strictnesses, labels, versions.proposed())

    def retrain(self, category: str, strictness: Strictness | None, trainer: Trainer) -> Proposal | None:
        """Propose a new model, by default for the strictness that most groups have. It is not installed."""
        versions = self.versions(category)
        strictness = strictness or retraining.strictnesses(self.rules, category)[0]
        retraining.retrain(self.labeller, versions, strictness, trainer)
        return self.proposal(category)

    def upgrade(self, category: str, strictness: Strictness | None, trainer: Trainer) -> Proposal | None:
        """As `retrain`, but from this release's built-in model, where the live one descends from an earlier one."""
        versions = self.versions(category)
        strictness = strictness or retraining.strictnesses(self.rules, category)[0]
        retraining.upgrade(self.labeller, versions, strictness, trainer)
        return self.proposal(category)

    def proposal(self, category: str) -> Proposal | None:
        versions = self.versions(category)
        if (proposed := versions.proposed()) is None:
            return None
        live, revision = versions.live(), proposed.revision
        strictness = revision.strictness if revision else retraining.strictnesses(self.rules, category)[0]
        labels = retraining.score_labels(self.queue, [live.model, proposed.model], strictness)
        return Proposal(proposed, live, list(labels))

    def install(self, category: str, seen: str | None = None, *, even_if_worse: bool) -> ModelVersion:
        """`seen` is the version that the administrator was shown. Gives the model now in use, as `roll_back` does."""
        if (proposal := self.proposal(category)) and seen in (None, proposal.version.model.version):
            if proposal.faults and not even_if_worse:
                raise WorseModelError(f"the new model is worse: {'; '.join(proposal.faults)}.")
            seen = proposal.version.model.version
        installed = self.versions(category).install(seen)
        sync_overrides(self.database, self.state_dir)
        return installed

    def roll_back(self, category: str, seen: str | None = None) -> ModelVersion:
        versions = self.versions(category)
        versions.roll_back(seen)
        sync_overrides(self.database, self.state_dir)
        return versions.live()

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
