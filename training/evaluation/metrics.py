"""Error rates, with their intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from model.category import WRONG_BLOCK_RATES, CategoryModel, Strictness
from model.corpus import Record
from model.scoring import Scorer, strongest
from model.text.words import split_words
from training.dataset.documents import fingerprint_of, text_of
from training.dataset.fingerprints import fingerprints_in

_WORST = 10


class Outcome(NamedTuple):
    score: float
    blocked_at: tuple[Strictness, ...]
    positive: bool
    source: str
    name: str
    words: tuple[str, ...] = ()
    was_seen: bool = False
    """Whether the model was trained on this page."""

    @classmethod
    def of(cls, model: CategoryModel, score: float, positive: bool, source: str, name: str) -> Self:
        return cls(
            score, tuple(s for s, threshold in model.thresholds.items() if score > threshold), positive, source, name
        )


def judge_records(model: CategoryModel, records: Iterable[Record]) -> list[Outcome]:
    """Score every record that is labelled for the model's category, as it stands."""
    for_text, seen, outcomes = Scorer([model]), fingerprints_in(model.training), []
    for record in records:
        if model.category in record.labels:
            text, json_text = text_of(record), (record.text or "") if record.is_json else ""
            scorer, tally = strongest(for_text.readings(for_text.tally(text), json_text))
            score = scorer.blocking_score(tally)
            outcome = Outcome.of(model, score, record.labels[model.category], record.source, record.url or record.place)
            words = tuple(evidence.term for evidence in scorer.evidence(tally)[:5]) if outcome.blocked_at else ()
            was_seen = bool(seen and tally.words) and fingerprint_of(split_words(text)) in seen
            outcomes.append(outcome._replace(words=words, was_seen=was_seen))
    return outcomes


def interval(count: int, total: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval of a share."""
    low, high = binomtest(count, total).proportion_ci()
    return float(low), float(high)


def report(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """All the figures, as `lexgate evaluate --json` prints them. What cannot be measured is None."""
    by_source: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_source.setdefault(outcome.source, []).append(outcome)
    ranked = sorted(outcomes, key=lambda outcome: -outcome.score)
    wrong_blocks = [o for o in ranked if not o.positive and "standard" in o.blocked_at]
    misses = [o for o in reversed(ranked) if o.positive and "standard" not in o.blocked_at]
    return {
        **_figures(outcomes),
        "trained_on": sum(outcome.was_seen for outcome in outcomes),
        "sources": {source: _figures(members) for source, members in sorted(by_source.items())},
        "worst_wrong_blocks": [{"page": o.name, "score": o.score, "words": o.words} for o in wrong_blocks[:_WORST]],
        "worst_misses": [{"page": o.name, "score": o.score} for o in misses[:_WORST]],
    }


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    truth = [outcome.positive for outcome in outcomes]
    yes, no = truth.count(True), truth.count(False)
    auc = float(roc_auc_score(truth, [outcome.score for outcome in outcomes])) if yes and no else None
    by_strictness = {}
    for strictness in WRONG_BLOCK_RATES:
        caught = sum(o.positive and strictness in o.blocked_at for o in outcomes)
        wrong = sum(not o.positive and strictness in o.blocked_at for o in outcomes)
        by_strictness[strictness] = {
            "confusion": {"caught": caught, "missed": yes - caught, "wrongly_blocked": wrong, "allowed": no - wrong},
            "recall": caught / yes if yes else None,
            "recall_interval": interval(caught, yes) if yes else None,
            "precision": caught / (caught + wrong) if yes and no and caught + wrong else None,
            "f1": 2 * caught / (caught + wrong + yes) if yes and no else None,
            "wrong_blocks_per_1000": 1000 * wrong / no if no else None,
            "wrong_blocks_interval": [1000 * end for end in interval(wrong, no)] if no else None,
        }
    return {"positives": yes, "negatives": no, "auc": auc, "strictness": by_strictness}


@dataclass(frozen=True)
class TrainingResult:
    model: CategoryModel
    outcomes: list[Outcome]
    """On held-out pages, which neither the weights nor the thresholds were fitted to."""
    warnings: list[str]
