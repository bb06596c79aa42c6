"""The built-in models' error rates. Each page is judged by models that the same recipes built without its publisher."""

import argparse
import random
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import get_args

import numpy as np
from joblib import Parallel, delayed

from benchmarks.data import DEFAULT_DATA, records
from benchmarks.publishers import FOLDS, LANGUAGES, folds_of, kind_of, publisher_of, test_half
from benchmarks.verdict import HTML, judge_body
from model.catalogue import builtin_models
from model.category import CategoryModel, Strictness, load_model
from model.corpus import Record
from model.error_rates import BUILTIN_RATES, MEASURED_MODELS, ErrorRates, MeasuredModel, Share
from proxy_addon.rules.loader import load_rules
from proxy_addon.setup import preset
from training.corpora.reader import read_corpora
from training.dataset.config import TrainingConfig
from training.dataset.documents import Document, TokenizedCorpus, is_from, tokenize_corpus
from training.dataset.split import labelled, split_pages
from training.evaluation.metrics import interval
from training.pipeline import built_in
from training.pipeline.calibrated import make_model, page_scores, scores

_LESSONS = "law", "history", "literature", "help", "health"
_PADDING = 300
# Each is all the real news of its language. Leaving it out leaves only seed terms and written examples.
_ONLY_PUBLISHERS = "news_es_jornada", "news_it_modena", "news_de_berlin_police"
_POST_LABELS = {"hate": "hate", "threats": "violence"}


@dataclass(frozen=True)
class Judged:
    page: Document
    positive: bool
    blocked_at: frozenset[Strictness]
    blocked_in_a_lesson: bool | None
    """For a text that was caught."""

    @property
    def blocked(self) -> bool:
        return "standard" in self.blocked_at


Wanted = Callable[[Document], bool]


def of(*kinds: str, language: str | None = None) -> Wanted:
    """Pages of these kinds or files, or of any."""
    return lambda p: (not kinds or kind_of(p) in kinds or p.corpus in kinds) and language in (None, p.language)


CAUGHT: dict[str, dict[str, Wanted]] = {
    "violence": {
        "English": of("news", language="en"),
        "… local shootings": of("gun_violence_news"),
        "… national news, half of it politics": of("allsides_news"),
        "… radio transcripts of about 1990": of("muc4"),
        "… five-sentence excerpts": of("rams"),
        "Portuguese": of("news", language="pt"),
        "… from Portugal": of("pt_crime_news"),
        "… from Brazil": of("news_pt_jamildo", "pt_news"),
        **{LANGUAGES[code]: of("news", language=code) for code in ("es", "it", "de")},
    },
    "social_networks": {
        "pages of 50 words or more": lambda page: bool(page.frame) and len(page.words) >= 50,
        "API responses": lambda page: page.is_json,
    },
}
CAUGHT_OTHERWISE: dict[str, Wanted] = {
    "all": of(),
    "… pages from crawls": of("weborganizer", "weborganizer_topics", "hplt_multilingual"),
    "… sites kept on GitHub": of("hosted_sites"),
    "… catalogues": of("cannabis_catalogues"),
    "… talk on Reddit": of("reddit_topics"),
    **{
        f"… {name}": of(name) for name in "edos fanfiction_triggers gab_hate reddit_cad stormfront told_br tupy".split()
    },
}
WRONG: dict[str, dict[str, Wanted]] = {
    "violence": {
        "history, literature and help": of("history", "literature", "help", "health"),
        "law": of("law"),
        "headline lists": of("news_headline_lists"),
        **{f"calm news, {name}": of("news", language=code) for code, name in LANGUAGES.items()},
    },
    "social_networks": {
        "classroom tools": of("platform_wording"),
        "logins and forums": of("logins_and_forums"),
        "other APIs": lambda page: page.is_json,
    },
}
WRONG_OTHERWISE: dict[str, Wanted] = {
    "lessons": of("law", "history", "literature"),
    "health pages": of("health"),
    "news": of("news"),
}
ORDINARY: dict[str, Wanted] = {
    "ordinary pages, whole": lambda page: page.source == built_in.WHOLE_PAGES,
    "ordinary pages, without scripts": lambda page: page.corpus == "web_pages" and page.source != built_in.WHOLE_PAGES,
}


def run_fold(
    corpus: TokenizedCorpus, config: TrainingConfig, left_out: set[str], measured: set[str]
) -> tuple[CategoryModel, list[Judged]]:
    """Train without the pages that are `left_out`, and judge those of them that are `measured`."""
    pages = labelled(corpus, config.category, config)
    split = split_pages(corpus, config, [page for page in pages if _name(page) not in left_out])
    model, unseen = make_model(split), [page for page in pages if _name(page) in left_out]
    found = page_scores(model, corpus, split.framed([page for page in unseen if _name(page) in measured]))
    examples, blocked = [example for example, _ in found], [score > model.thresholds["standard"] for _, score in found]

    lessons, rng = defaultdict[str, list[Document]](list), random.Random(0)
    for page in unseen:
        if kind_of(page) in _LESSONS and len(page.words) >= _PADDING:
            lessons[page.language].append(page)
    padded = {}
    for row, example in enumerate(examples):
        if example.positive and blocked[row] and not example.page.is_json and lessons:
            before, after = np.split(rng.choice(lessons[example.page.language] or lessons["en"]).words[:_PADDING], 2)
            padded[row] = replace(example, text=np.concatenate([before, example.text, after]))
    still = dict(zip(padded, scores(model, corpus, list(padded.values())) > model.thresholds["standard"], strict=True))

    levels = [frozenset(name for name, at in model.thresholds.items() if score > at) for _, score in found]
    return model, [Judged(one.page, one.positive, levels[row], still.get(row)) for row, one in enumerate(examples)]


def _name(page: Document) -> str:
    return f"{page.name} {page.fingerprint}"


def row(title: str, blocked: Sequence[bool]) -> Iterator[str]:
    if blocked:
        low, high = interval(int(sum(blocked)), len(blocked))
        yield f"| {title} | {len(blocked):,} | {100 * np.mean(blocked):.1f} ({100 * low:.1f}-{100 * high:.1f}) |"


def category_rows(category: str, judged: list[Judged]) -> Iterator[str]:
    for title, wanted in CAUGHT.get(category, CAUGHT_OTHERWISE).items():
        title = title if title.startswith("…") else f"Caught: {title}"
        yield from row(title, [one.blocked for one in judged if one.positive and wanted(one.page)])
    padded = [one.blocked_in_a_lesson for one in judged if one.blocked_in_a_lesson is not None]
    yield from row(f"Still caught inside {_PADDING} words of a lesson", padded)
    for title, wanted in (WRONG.get(category, WRONG_OTHERWISE) | ORDINARY).items():
        yield from row(f"Blocked: {title}", [one.blocked for one in judged if not one.positive and wanted(one.page)])


def measured_model(category: str, judged: list[Judged]) -> MeasuredModel:
    """What the console shows. Caught is the first row of the category's table, and ordinary pages are both kinds."""

    def share(strictness: Strictness, wanted: Wanted, *, positive: bool = False) -> Share:
        blocked = [strictness in one.blocked_at for one in judged if one.positive == positive and wanted(one.page)]
        return Share(sum(blocked), len(blocked))

    headline = next(iter(CAUGHT.get(category, CAUGHT_OTHERWISE).values()))
    rates = {
        strictness: ErrorRates(
            caught=share(strictness, headline, positive=True),
            ordinary=share(strictness, lambda page: any(is_it(page) for is_it in ORDINARY.values())),
            lessons=share(strictness, of(*_LESSONS)),
        )
        for strictness in get_args(Strictness)
    }
    return MeasuredModel(version=load_model(f"builtin:{category}").version, rates=rates)


def posts(data: Path, categories: list[str]) -> Iterator[Record]:
    """For the categories that are tried on single posts. Only their positives: the rest are often abusive too."""
    for category, label in _POST_LABELS.items():
        for post in read_corpora([data / "posts"] if category in categories else [], [label], iter):
            if post.labels.get(label):
                yield replace(post, labels={category: True})


def preset_categories() -> Iterator[tuple[str, list[str]]]:
    """What the last group of each preset blocks, at its strictest hour."""
    for path in sorted((Path(preset.__file__).parent / "presets").glob("*.toml")):
        for group in tomllib.loads(path.read_text(encoding="utf-8")).get("groups", [])[-1:]:
            yield path.stem, group["block"] + [name for period in group.get("schedule", ()) for name in period["block"]]


def preset_rows(
    names: list[str], models: dict[str, list[CategoryModel]], judged: dict[str, list[Judged]], whole: list[list[bytes]]
) -> Iterator[str]:
    """`whole` has each fold's ordinary pages, which go from bytes to a verdict as in the proxy."""
    rules = [load_rules(only=[models[name][fold] for name in names]) for fold in range(FOLDS)]
    verdicts = [judge_body(rules[fold], body, HTML) for fold, bodies in enumerate(whole) for body in bodies]
    yield from row("Blocked: ordinary pages, whole", [verdict.blocked for verdict in verdicts])
    kinds = {"ordinary pages, without scripts": ORDINARY["ordinary pages, without scripts"]}
    kinds |= {"lessons, law, help and health": of(*_LESSONS), "search results": of("search_results")}
    for title, wanted in kinds.items():
        blocked = defaultdict[str, bool](bool)
        for one in chain.from_iterable(judged[name] for name in names):
            if wanted(one.page) and not any(one.page.labels.values()):
                blocked[_name(one.page)] |= one.blocked
        yield from row(f"Blocked: {title}", list(blocked.values()))


def print_table(title: str, rows: Iterator[str]) -> None:
    print(f"\n| {title} | Pages | % (95% interval) |\n|---|---|---|", *rows, sep="\n", flush=True)


def main() -> None:
    parser, recipes = argparse.ArgumentParser(description=__doc__), built_in.recipes()
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--category", action="append", choices=list(recipes), help="by default, those that ship")
    parser.add_argument("--development", action="store_true", help="measure the half of the pages that is for tuning")
    parser.add_argument("--write", action="store_true", help="save the rates at each strictness for the console")
    options = parser.parse_args()
    if options.write and (options.category or options.development):
        parser.error("--write takes the test half of every built-in model")
    names = options.category or builtin_models()

    corpus = tokenize_corpus(chain(built_in.records(options.data), posts(options.data, names)))
    real = [page for page in corpus.pages if not is_from(page, recipes[names[0]].fit_only)]
    folds, half = folds_of(real), test_half(real, development=options.development)
    left_out = [{_name(page) for page in real if folds[publisher_of(page)] == fold} for fold in range(FOLDS)]
    measured, runs = set(map(_name, half)), [(name, out) for name in names for out in left_out]
    if "violence" in names:
        runs.append(("violence", {_name(page) for page in half if page.corpus in _ONLY_PUBLISHERS}))
    jobs = (delayed(run_fold)(corpus, recipes[name], out, measured) for name, out in runs)
    results, models, judged = Parallel(-1, return_as="generator")(jobs), {}, {}
    for name in names:
        of_folds = [next(results) for _ in range(FOLDS)]
        models[name], judged[name] = [model for model, _ in of_folds], [one for _, some in of_folds for one in some]
        print_table(name, category_rows(name, judged[name]))
    for _, some in results:
        print_table("violence, trained on other pages of the same publisher", category_rows("violence", some))
    if options.write:
        rates = {name: measured_model(name, judged[name]) for name in names}
        BUILTIN_RATES.write_bytes(MEASURED_MODELS.dump_json(rates) + b"\n")

    bodies = {record["url"]: record["html"].encode() for record in records(options.data, "raw/web_pages")}
    pages = [page for page in half if page.source == built_in.WHOLE_PAGES and not any(page.labels.values())]
    whole = [[bodies[page.name] for page in pages if _name(page) in out] for out in left_out]
    for title, categories in preset_categories():
        if set(categories) <= set(names):
            print_table(f"{title} preset: {', '.join(categories)}", preset_rows(categories, models, judged, whole))


if __name__ == "__main__":
    main()
