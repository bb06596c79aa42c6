"""The built-in models' error rates on sites not trained on, beside the lexicographic ranker and a linear SVM."""

import argparse
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from benchmarks.data import DEFAULT_DATA, records
from model.category import Ranker, load_model
from model.corpus import Record
from model.support.arrays import BoolArray
from model.text.words import split_words
from training.corpora.reader import read_corpora
from training.dataset.augmentation import Example
from training.dataset.config import Limit, TrainingConfig
from training.dataset.documents import Document, TokenizedCorpus, is_from, text_of, tokenize_corpus
from training.dataset.split import DataSplit, split_corpus
from training.evaluation.metrics import interval
from training.features.bag_of_words import word_counts
from training.fit.thresholds import calibrate
from training.pipeline.train import make_model, scores

NEWS = frozenset({"allsides_news", "bbc_news", "pt_news", "rams"})
WEB, SCHOOL, LOGINS = (frozenset({name}) for name in ("web_pages", "wikipedia_schools", "logins_and_forums"))
# The same as in the Makefile. `main` checks that they give the shipped models.
VIOLENCE = TrainingConfig("violence", limits=(Limit(WEB, 0.005), Limit(SCHOOL, 0.03), Limit(NEWS, 0.03)), frames=WEB)
SOCIAL = TrainingConfig(
    "social_networks", limits=(Limit(WEB, 0.005), Limit(SCHOOL, 0.005), Limit(LOGINS, 0.02)), frames=WEB
)
# Locale files name the product where pages name the site.
SAME_SITE = {"bluesky": "bsky.app", "reddit": "reddit.com", "lemmy": "startrek.website"}
METHODS = ("weighted", "lexicographic", "svm")

Blocks = Callable[[Sequence[Example]], BoolArray]
Rows = dict[str, BoolArray]


def make_filter(split: DataSplit, method: str) -> Blocks:
    """Train and calibrate at standard strictness."""
    if method != "svm":
        ranker: Ranker = "weighted" if method == "weighted" else "lexicographic"
        model = make_model(replace(split, config=replace(split.config, ranker=ranker)))
        return lambda examples: scores(model, split.corpus, examples) > model.thresholds["standard"]

    counts = partial(word_counts, width=len(split.corpus.numbers))
    examples, weighting = split.framed(split.train), TfidfTransformer(sublinear_tf=True)
    machine = LinearSVC(class_weight="balanced", random_state=0)
    machine.fit(weighting.fit_transform(counts(examples)), [example.positive for example in examples])

    def score(examples: Sequence[Example]) -> "np.typing.NDArray[np.float64]":
        return np.asarray(0.5 + np.tanh(machine.decision_function(weighting.transform(counts(examples)))) / 2)

    harmless = [page for page in split.calibration if not page.labels[split.config.category]]
    cuts = calibrate(harmless, score(split.framed(harmless)), split.config.limits, are_odds=False)
    return lambda examples: score(examples) > cuts["standard"]


def on_test_pages(split: DataSplit, method: str, raw: list[Example]) -> Rows:
    blocks, examples = make_filter(split, method), split.framed(split.test)
    blocked, positive = blocks(examples), np.array([example.positive for example in examples])

    def of(sources: frozenset[str]) -> BoolArray:
        return np.array([is_from(page, sources) for page in split.test])

    rows = {}
    if split.config is VIOLENCE:
        rows["Caught"] = blocked[positive]
        for corpus in sorted({page.corpus for page, yes in zip(split.test, positive, strict=True) if yes}):
            rows[f"Caught: {corpus}"] = blocked[positive & of(frozenset({corpus}))]
        rows["Caught in Portuguese"] = blocked[positive & [page.language == "pt" for page in split.test]]
        rows |= padded(split, blocks, [e for e, yes in zip(examples, positive & blocked, strict=True) if yes])
    groups = {"Ordinary pages": WEB, "School articles": SCHOOL, "Non-violent news": NEWS, "Logins and forums": LOGINS}
    groups["News: allsides_news alone"] = frozenset({"allsides_news"})
    rows |= {f"{name} blocked": blocked[~positive & of(sources)] for name, sources in groups.items()}
    test_sites = {page.site for page in split.test}
    rows["Ordinary pages with their JSON blocks"] = blocks(
        [example for example in raw if example.page.site in test_sites]
    )
    return rows


def padded(split: DataSplit, blocks: Blocks, caught: list[Example]) -> Rows:
    rng = random.Random(0)
    prose = [page.words for page in split.test if page.corpus == "weborganizer" and len(page.words) >= 200]

    def around(example: Example, padding: "np.typing.NDArray[np.int32]") -> Example:
        half = len(padding) // 2
        return replace(example, text=np.concatenate([padding[:half], example.text, padding[half:]]))

    menus = np.concatenate([part for frame in split.frames for part in frame])
    starts = [rng.randrange(len(menus) - 2000) for _ in caught]
    return {
        "Still caught inside 200 harmless words": blocks([around(e, rng.choice(prose)[:200]) for e in caught]),
        "Still caught inside 2,000 words of menus": blocks(
            [around(e, menus[s : s + 2000]) for e, s in zip(caught, starts, strict=True)]
        ),
    }


def without_source(split: DataSplit, method: str, corpus: str) -> Rows:
    pages = [p for p in split.train + split.calibration + split.test if p.corpus == corpus and p.labels["violence"]]
    blocks = make_filter(split.without(lambda page: page.corpus == corpus), method)
    return {f"Caught, left out of training: {corpus}": blocks(split.framed(pages))}


def without_site(split: DataSplit, method: str, site: str) -> Rows:
    blocks = make_filter(split.without(lambda page: SAME_SITE.get(page.site, page.site) == site), method)
    return {
        "Caught, leaving out one site at a time": blocks(
            split.framed([p for p in social_pages(split) if p.site == site])
        )
    }


def social_pages(split: DataSplit) -> list[Document]:
    return [page for page in split.train if page.labels["social_networks"] and page.frame and len(page.words) >= 50]


def raw_examples(tokenized: TokenizedCorpus, data: Path) -> list[Example]:
    examples = []
    for record in records(data, "raw/web_pages"):
        words = tokenized.number(split_words(text_of(Record(html=record["html"]))))
        examples.append(
            Example(Document(words, {}, record["site"], "raw", "raw", "en", record["url"]), False, words, None)
        )
    return examples


def cell(blocked: BoolArray) -> str:
    low, high = interval(int(blocked.sum()), len(blocked))
    return f"{100 * blocked.mean():.1f} ({100 * low:.1f}-{100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    data = parser.parse_args().data
    corpora = [data / "pages", Path(__file__).parents[1] / "corpora"]
    tokenized = tokenize_corpus(read_corpora(corpora, ["violence", "social_networks"], iter))
    raw = raw_examples(tokenized, data)
    for config in (VIOLENCE, SOCIAL):
        split = split_corpus(tokenized, config)
        tasks: list[Callable[[DataSplit, str], Rows]] = [partial(on_test_pages, raw=raw)]
        if config is VIOLENCE:
            tasks += [partial(without_source, corpus=name) for name in ("gun_violence_news", "muc4", "allsides_news")]
        else:
            tasks += [partial(without_site, site=site) for site in sorted({p.site for p in social_pages(split)})]
        jobs = [(method, task) for method in METHODS for task in tasks]
        results = Parallel(-1, prefer="threads")(delayed(task)(split, method) for method, task in jobs)
        table: dict[str, dict[str, list[bool]]] = {}
        for (method, _), rows in zip(jobs, results, strict=True):
            for name, blocked in rows.items():
                table.setdefault(name, {}).setdefault(method, []).extend(blocked)
        is_shipped = make_model(split).version == load_model(f"builtin:{config.category}").version
        print(f"\n{config.category}: the weighted model is {'the' if is_shipped else 'NOT the'} shipped one\n")
        print("| % (95% interval) | Pages | Weighted | Lexicographic | Linear SVM |\n|---|---|---|---|---|")
        for name, columns in table.items():
            print(
                f"| {name} | {len(columns['weighted'])} | {' | '.join(cell(np.array(columns[m])) for m in METHODS)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
