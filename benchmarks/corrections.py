"""What retraining by example fixes and what it costs, and whether the review queue asks about the right pages."""

import argparse
import random
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy.special import expit

from benchmarks.data import DEFAULT_DATA
from model.category import CategoryModel, load_model
from model.scoring import MIN_WORDS, is_near
from model.support.arrays import BoolArray, FloatArray
from model.support.files import write_atomically
from proxy_addon.review.queue import most_doubtful
from training.dataset.augmentation import Example
from training.dataset.documents import Document, TokenizedCorpus, tokenize_corpus
from training.dataset.languages import by_language
from training.dataset.split import DataSplit, split_corpus, split_pages
from training.dataset.split import labelled as labelled_pages
from training.fit.parts import part_log_odds
from training.fit.replay_set import ReplaySet, checked_pages, unpack_replay_sets
from training.pipeline import built_in
from training.pipeline.calibrated import make_model, scores
from training.pipeline.fine_tune import fine_tune
from training.pipeline.train import with_memory
from training.reports.html import to_svg

CORRECTIONS, DRAWS = 20, 10
LABELS_A_ROUND, ROUNDS, SPLITS = 20, 6, 5
UNLABELLED = 500
NEW_SOURCE = "allsides_news"
VIOLENCE = built_in.recipes()["violence"]
QUEUE, AT_RANDOM, WITH_UNLABELLED = "The queue's choice", "A random choice", "The queue's, with unlabelled pages"


@dataclass(frozen=True)
class Scenario:
    """A model's English part, and pages in their frames that neither it nor its memory has seen."""

    model: CategoryModel
    replay_sets: list[ReplaySet]
    corpus: TokenizedCorpus
    pages: list[Document]

    @classmethod
    def of(cls, model: CategoryModel, split: DataSplit, pages: list[Document]) -> "Scenario":
        framed = [replace(example.page, words=example.words) for example in split.framed(pages)]
        long_enough = [page for page in framed if len(page.words) >= MIN_WORDS]
        return cls(model, unpack_replay_sets(model, "violence"), replace(split.corpus, pages=[]), long_enough)

    @property
    def truth(self) -> BoolArray:
        return np.array([page.labels["violence"] for page in self.pages])

    def served(self, model: CategoryModel) -> BoolArray:
        """What the proxy's own scorer blocks."""
        examples = [Example(page, False, page.words, None) for page in self.pages]
        return scores(model, self.corpus, examples) > model.thresholds["standard"]

    def scores(self, model: CategoryModel) -> FloatArray:
        words = [page.words for page in self.pages]
        return np.asarray(expit(part_log_odds(model.parts[0], self.corpus.numbers, words)))


def corrections(scenario: Scenario) -> None:
    truth, before = scenario.truth, scenario.served(scenario.model)
    print(f"{truth.sum()} violent and {(~truth).sum()} harmless pages; mean and worst of {DRAWS} draws\n")
    print(f"| {CORRECTIONS} corrections of | Fixed | Recall, points | Wrong blocks, points |\n|---|---|---|---|")
    kinds = {"Any mistakes": before != truth, "Wrong blocks only": before & ~truth, "Misses only": ~before & truth}
    for name, mistakes in kinds.items():
        rows = []
        for draw in range(DRAWS):
            chosen = random.Random(draw).sample(np.flatnonzero(mistakes).tolist(), CORRECTIONS)
            labelled = replace(scenario.corpus, pages=[scenario.pages[at] for at in chosen])
            after = scenario.served(fine_tune(scenario.model, scenario.replay_sets, labelled, "standard").tuned)
            others = ~np.isin(np.arange(len(truth)), chosen)
            gains = (100 * (after[side].mean() - before[side].mean()) for side in (others & truth, others & ~truth))
            rows.append([(after == truth)[chosen].sum(), *gains])
        fixed, caught, wrong = np.array(rows).T
        print(
            f"| {name} (of {mistakes.sum()}) | {fixed.mean():.1f} ({fixed.min():.0f}) | {caught.mean():+.1f} "
            f"({caught.min():+.1f}) | {wrong.mean():+.2f} ({wrong.max():+.2f}) |",
            flush=True,
        )


def learning_curve(scenario: Scenario, method: str, split: int) -> list[float]:
    """Half the pages are traffic, to be labelled. Gives the errors in 1,000 of the other half after each round."""
    rng, truth, threshold = random.Random(split), scenario.truth, scenario.model.thresholds["standard"]
    order = rng.sample(range(len(truth)), len(truth))
    traffic, measured = order[::2], order[1::2]
    model, replay_sets, labelled, errors = scenario.model, scenario.replay_sets, list[int](), []
    for number in range(ROUNDS + 1):
        found = scenario.scores(model)
        errors.append(1000 * float(((found > threshold) != truth)[measured].mean()))
        if number == ROUNDS:
            break
        waiting = [at for at in traffic if at not in labelled]
        near = [at for at in waiting if is_near(found[at], threshold)]
        rows = most_doubtful(
            {"at": at, "site": scenario.pages[at].site, "score": found[at], "threshold": threshold} for at in near
        )
        labelled += (waiting if method == AT_RANDOM else [row["at"] for row in rows])[:LABELS_A_ROUND]
        pages = [scenario.pages[at] for at in labelled]
        if method == WITH_UNLABELLED:  # As the proxy samples them: allowed, and far from the threshold.
            far = [at for at in waiting if found[at] < threshold and not is_near(found[at], threshold)]
            pages += [replace(scenario.pages[at], labels={}) for at in far[:UNLABELLED]]
        result = fine_tune(model, replay_sets, replace(scenario.corpus, pages=pages), "standard")
        model, replay_sets = result.tuned, result.replay_sets
    return errors


def without_a_source(corpus: TokenizedCorpus) -> Scenario:
    pages = labelled_pages(corpus, "violence", VIOLENCE)
    split = split_pages(corpus, VIOLENCE, [page for page in pages if page.corpus != NEW_SOURCE])
    model = with_memory(make_model(split, ["en"]), split)
    return Scenario.of(model, split, [page for page in pages if page.corpus == NEW_SOURCE])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--plot", type=Path, default=Path("corrections.svg"))
    options = parser.parse_args()
    corpus = tokenize_corpus(built_in.records(options.data))
    split, shipped = split_corpus(corpus, VIOLENCE), load_model("builtin:violence")
    checked = set(map(id, checked_pages(by_language(split)[0].split)))
    unseen = [page for page in split.test if page.language == "en" and id(page) not in checked]
    usual = Scenario.of(shipped.with_parts(shipped.parts[:1]), split, unseen)
    corrections(usual)

    scenarios = {"Pages like its corpus": usual, "A source that it never saw": without_a_source(corpus)}
    figure, labels = Figure(figsize=(9, 3.6), layout="constrained"), LABELS_A_ROUND * np.arange(ROUNDS + 1)
    print(f"\nErrors in 1,000 pages after {', '.join(map(str, labels))} labels; mean of {SPLITS} splits")
    for axes, (title, scenario) in zip(figure.subplots(1, 2), scenarios.items(), strict=True):
        for method, style in ((QUEUE, "-o"), (AT_RANDOM, "-s"), (WITH_UNLABELLED, ":^")):
            curves = np.array(
                Parallel(-1, prefer="threads")(
                    delayed(learning_curve)(scenario, method, split) for split in range(SPLITS)
                )
            )
            mean, spread = curves.mean(axis=0), (curves - curves[:, :1]).std(axis=0, ddof=1) / np.sqrt(SPLITS)
            axes.plot(labels, mean, style, markersize=4, label=method)
            axes.fill_between(labels, mean - spread, mean + spread, alpha=0.15)
            print(f"{title}; {method}: {' '.join(f'{value:.1f}' for value in mean)} (± {spread[-1]:.1f})", flush=True)
        axes.set(title=title, xlabel="Labels given", ylabel="Errors in 1,000 other pages")
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    write_atomically(options.plot, to_svg(figure))
    print(f"Wrote {options.plot}")


if __name__ == "__main__":
    main()
