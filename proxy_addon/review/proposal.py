"""A spare model, compared with the live one."""

from dataclasses import dataclass
from functools import cached_property

from model.revision import Revision
from model.support.errors import UserError
from proxy_addon.i18n.messages import msg, nmsg
from proxy_addon.review.agreement import ScoredLabel
from proxy_addon.review.learnt_labels import count_withdrawn, has_learnt
from proxy_addon.review.model_versions import ModelVersion
from proxy_addon.storage.database import Row


class WorseModelError(UserError):
    """The caller adds to the message how to install the model anyway."""


@dataclass(frozen=True)
class Proposal:
    version: ModelVersion
    live: ModelVersion
    labels: list[Row]
    scored: list[ScoredLabel]
    """Judged by the live model, then by this one."""

    @property
    def is_upgrade(self) -> bool:
        """Whether it brings in this release's built-in model. Its error rates then compare it with that one."""
        return self.live.is_outdated and not self.version.is_outdated

    @property
    def changes(self) -> list[ScoredLabel]:
        """The labelled pages whose verdict it changes."""
        return [page for page in self.scored if page.blocked[0] != page.blocked[1]]

    @property
    def agreed(self) -> list[int]:
        """With how many labels the live model agrees, and this one."""
        return [sum(page.agrees(model) for page in self.scored) for model in (0, 1)]

    @cached_property
    def revision(self) -> Revision | None:
        """With the labels as they are now, and with the live model's error rates as the old ones if they are known."""
        if (revision := self._against_live or self.version.revision) is None:
            return None
        before, after = self.agreed
        return revision.model_copy(update={"labels": len(self.scored), "agreed_before": before, "agreed_after": after})

    @property
    def is_against_live(self) -> bool:
        """Whether the old error rates are the live model's, and not those of the model that this one came from."""
        return self._against_live is not None

    @property
    def table(self) -> list[list[str]]:
        """For a terminal."""
        table = self.revision.table() if self.revision else []
        if table and not self.is_against_live:
            table[0][-2:] = ("Built-in", "With your labels") if self.is_upgrade else ("Its base", "New")
            del table[1]  # The summary has the agreement, which is not with that column's model.
        return table

    @property
    def summary(self) -> list[str]:
        """What the model is, and how it compares with the live one, where the table does not say."""
        if self.is_against_live:
            return []
        if self.is_upgrade and self.revision:
            origin = msg("This is the new built-in model, retrained with your labels.")
        elif self.is_upgrade:
            origin = msg("This is the new built-in model, as it ships, since no label had anything to teach it.")
        elif self.revision:
            origin = msg(
                "Its error rates stand beside those of its base, version {base}, which is not the one in use.",
                base=self.revision.base,
            )
        else:
            origin = msg("This is the first model again, since no label that is left has anything to teach it.")
        if not self.scored:
            return [origin, msg("There is no label with text to compare it with the one in use.")]
        before, after = self.agreed
        agreement = nmsg(
            "It agrees with {after} of {n} label, and the one in use with {before}.",
            "It agrees with {after} of {n} labels, and the one in use with {before}.",
            len(self.scored),
            before=before,
            after=after,
        )
        return [origin, agreement]

    @property
    def warnings(self) -> list[str]:
        agreed = {page.row["id"] for page in self.scored if page.agrees(1)}
        if not (count := sum(not (row["id"] in agreed or has_learnt(self.version, row)) for row in self.labels)):
            return []
        warning = nmsg(
            "It has not learnt from {n} label, which is newer than the model or whose page could not be fetched.",
            "It has not learnt from {n} labels, which are newer than the model or whose pages could not be fetched.",
            count,
        )
        return [warning]

    @cached_property
    def faults(self) -> list[str]:
        """The ways in which it is worse."""
        before, after = self.agreed
        withdrawn = count_withdrawn(self.version, self.labels)
        loses = bool(self.revision and self.revision.loses_recall)
        gains = bool(self.revision and self.revision.gains_wrong_blocks)
        is_downgrade = self.version.is_outdated and not self.live.is_outdated
        found = {
            msg("it comes from an earlier built-in model than the one in use"): is_downgrade,
            nmsg(
                "it learnt from {n} label that has since been removed or changed",
                "it learnt from {n} labels that have since been removed or changed",
                withdrawn,
            ): withdrawn > 0,
            msg("it agrees with fewer of the labels than the one in use"): after < before,
            msg("it catches fewer pages"): loses and not self.is_upgrade,
            msg("it blocks more harmless pages"): gains and not self.is_upgrade,
            msg("it catches fewer pages than the built-in model"): loses and self.is_upgrade,
            msg("it blocks more harmless pages than the built-in model"): gains and self.is_upgrade,
        }
        return [fault for fault, is_found in found.items() if is_found]

    @cached_property
    def _against_live(self) -> Revision | None:
        """Models that descend from the same one have the same check pages, so their rates can be set side by side."""
        new, old = self.version.revision, self.live.revision
        if new is None or new.base == self.live.model.version:
            return new
        if self.version.is_outdated or self.live.is_outdated:
            return None
        if old is None:
            return new.model_copy(update={"before": new.first, "first": None}) if new.first else None
        if old.strictness != new.strictness:
            return None
        parts = tuple((theirs[1], ours[1]) for theirs, ours in zip(old.parts, new.parts, strict=False))
        return new.model_copy(update={"first": new.first or new.before, "before": old.after, "parts": parts})
