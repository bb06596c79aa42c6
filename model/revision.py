"""How a retrained model compares with the one that it came from. It is stored in the model's file."""

from collections.abc import Mapping

from pydantic import BaseModel

from model.category import Strictness

# A model is worse if it loses more than these shares of the check pages.
MAX_RECALL_LOST, MAX_WRONG_BLOCKS_GAINED = 0.02, 0.005

LabelStrictness = Mapping[bool, Strictness]
"""The strictness at which a page must get its label's verdict: for harmless pages, and for those of the category."""


class Rates(BaseModel):
    """Measured on the check pages, which are the validation part of a model's replay set."""

    caught: int
    positives: int
    wrongly_blocked: int
    negatives: int

    @property
    def recall(self) -> float:
        return self.caught / max(self.positives, 1)

    @property
    def wrong_block_rate(self) -> float:
        return self.wrongly_blocked / max(self.negatives, 1)

    @property
    def errors(self) -> int:
        return self.positives - self.caught + self.wrongly_blocked


class Revision(BaseModel):
    """Kept as `training.revision`."""

    base: str
    """The version that it was retrained from."""
    strictness: Strictness
    labels: int
    agreed_before: int
    agreed_after: int
    before: Rates
    after: Rates
    first: Rates | None
    """Those of the model before any retraining, so that small losses cannot add up unseen."""
    new_words: tuple[str, ...]
    unlabelled: int
    parts: tuple[tuple[Rates, Rates], ...] = ()
    """Before and after, for each part alone, since the other languages' pages would hide what one has lost."""

    @property
    def loses_recall(self) -> bool:
        each = (self.before, self.after), *self.parts
        return any(old.recall - new.recall > MAX_RECALL_LOST + 1e-9 for old, new in each)

    @property
    def gains_wrong_blocks(self) -> bool:
        each = (self.before, self.after), *self.parts
        return any(new.wrong_block_rate - old.wrong_block_rate > MAX_WRONG_BLOCKS_GAINED + 1e-9 for old, new in each)

    @property
    def faults(self) -> list[str]:
        """The ways in which the new model is worse."""
        found = {
            "it agrees with fewer of the labels": self.agreed_after < self.agreed_before,
            "it catches fewer pages": self.loses_recall,
            "it blocks more harmless pages": self.gains_wrong_blocks,
        }
        return [fault for fault, is_found in found.items() if is_found]

    def table(self) -> list[list[str]]:
        rates = self.before, self.after
        table = [
            [f"At {self.strictness} strictness", "Old", "New"],
            ["Agrees with the labels", *(f"{n} of {self.labels}" for n in (self.agreed_before, self.agreed_after))],
            [f"Caught, of {self.after.positives:,} check pages", *(f"{each.recall:.1%}" for each in rates)],
            [f"Wrongly blocked, of {self.after.negatives:,}", *(f"{each.wrong_block_rate:.1%}" for each in rates)],
        ]
        if not self.first:
            return table
        first = "First", "", f"{self.first.recall:.1%}", f"{self.first.wrong_block_rate:.1%}"
        return [[row[0], cell, *row[1:]] for row, cell in zip(table, first, strict=True)]
