"""How well and how quickly searches are judged. Exits with 1 if a target is missed."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self

from scipy.stats import binomtest

from benchmarks.data import DEFAULT_DATA, built_in_rules, raw_pages
from benchmarks.verdict import HTML, judge_body
from model.searches.classifier import builtin_classifier
from model.searches.features import features
from model.searches.judge import SearchJudge, load_judge
from model.searches.lexicon import LANGUAGES, builtin_lexicon
from model.searches.normalise import normalise
from model.searches.patterns import Search
from model.searches.topics import TOPICS
from training.dataset.searches import HARMLESS, REAL_SOURCES, Labelled, Split, public_records, written_searches

MIN_CAUGHT = 0.8
MAX_LOOK_ALIKE_ALERTS = 0.05
MAX_REAL_ALERTS = 0.002
MAX_SECONDS = 0.0002


class Share(NamedTuple):
    hits: int
    total: int

    @classmethod
    def of(cls, outcomes: Iterable[object]) -> Self:
        listed = [bool(outcome) for outcome in outcomes]
        return cls(sum(listed), len(listed))

    @property
    def rate(self) -> float:
        return self.hits / self.total

    def cell(self, per: int = 100) -> str:
        """The rate, its 95% Wilson interval, and the counts."""
        if not self.total:
            return "none"
        low, high = binomtest(self.hits, self.total).proportion_ci(method="wilson")
        digits, unit = (1, "%") if per == 100 else (2, "")
        interval = f"{low * per:.{digits}f} to {high * per:.{digits}f}"
        return f"{self.rate * per:.{digits}f}{unit} ({interval}), {self.hits:,} of {self.total:,}"


class Judged(NamedTuple):
    group: str
    """The language of a written search, or the source of a real one."""
    label: str
    topics: tuple[str, ...]
    seconds: float


def judge_all(judge: SearchJudge, searches: dict[str, list[Labelled]]) -> list[Judged]:
    judged = []
    for group, listed in searches.items():
        for label, text in listed:
            start = time.perf_counter()
            topics = judge.topics(text)
            judged.append(Judged(group, label, topics, time.perf_counter() - start))
    return judged


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(row), "|")
    print()


def written(split: Split | Literal["everyday"]) -> dict[str, list[Labelled]]:
    searches = {language: written_searches(split, language) for language in LANGUAGES}
    if split == "tuning":
        print("The phrases and the model were tuned on these searches, so the figures are optimistic.\n")
        return searches
    tuned = {tuple(normalise(text)) for language in LANGUAGES for _, text in written_searches("tuning", language)}
    unseen = {name: [s for s in listed if tuple(normalise(s.text)) not in tuned] for name, listed in searches.items()}
    left_out = sum(map(len, searches.values())) - sum(map(len, unseen.values()))
    print(f"{left_out:,} {split} searches are left out, because they also stand in the tuning files.\n")
    return unseen


def by_group(judged: Sequence[Judged]) -> dict[str, Sequence[Judged]]:
    groups = dict.fromkeys(each.group for each in judged)
    return {**{group: [each for each in judged if each.group == group] for group in groups}, "All": judged}


def alerts(judged: Iterable[Judged]) -> Share:
    return Share.of(each.topics for each in judged)


def report_worrying(judged: Sequence[Judged]) -> None:
    groups = {topic: [each for each in judged if each.label == topic] for topic in TOPICS} | by_group(judged)
    table(
        ("Worrying searches", "Caught", "Caught with the right topic"),
        (
            (name, alerts(group).cell(), Share.of(each.label in each.topics for each in group).cell())
            for name, group in groups.items()
        ),
    )


def report_halves(searches: dict[str, list[Labelled]], public: dict[str, list[Labelled]]) -> None:
    """Why the judge has both: what the phrases and the model each do alone."""
    lexicon, classifier = builtin_lexicon(), builtin_classifier()
    halves: dict[str, Callable[[Search], object]] = {
        "Phrases alone": lambda search: any(lexicon.rules.matching(search)),
        "Model alone": lambda search: classifier.topic(features(search, lexicon)),
    }
    labelled, real = ([one for listed in sets.values() for one in listed] for sets in (searches, public))
    groups = (
        [one for one in labelled if one.label != HARMLESS],
        [one for one in labelled if one.label == HARMLESS],
        real,
    )
    read = [[lexicon.read(normalise(one.text)) for one in group] for group in groups]
    table(
        ("", "Caught", "Look-alikes alerted", "Alerts per 1,000 real searches"),
        (
            (name, *(Share.of(map(half, group)).cell(per) for group, per in zip(read, (100, 100, 1000), strict=True)))
            for name, half in halves.items()
        ),
    )


def report_outside_checks(judge: SearchJudge, data: Path, split: Split) -> None:
    """Prompts written for chatbots, by others. They are longer than searches, and no target applies."""
    prompts = {"ailuminate, English": [r for r in public_records(data, "ailuminate", split) if r["lang"] == "en"]}
    prompts["mlcommons_v05"] = list(public_records(data, "mlcommons_v05", split))
    rows = []
    for source, records in prompts.items():
        groups = {
            f"{topic}: caught": [r for r in records if r["labels"].get(topic)] for topic in ("violence", "self_harm")
        }
        groups["typical: false alerts"] = [r for r in records if "typical" in r["source_labels"]]
        rows += [
            (source, name, Share.of(judge.topics(record["text"]) for record in group).cell())
            for name, group in groups.items()
            if group
        ]
    table(("Outside check", "Prompts", "Alerted"), rows)


def report_times(groups: dict[str, Sequence[Judged]], data: Path) -> None:
    rules, pages = built_in_rules(), []
    for body in raw_pages(data):
        start = time.perf_counter()
        judge_body(rules, body, HTML)
        pages.append(time.perf_counter() - start)
    page, rows = statistics.median(pages), []
    for name, group in groups.items():
        times = [each.seconds for each in group]
        figures = statistics.mean(times), statistics.median(times), statistics.quantiles(times, n=100)[-1]
        rows.append((name, *(f"{seconds * 1000:.3f}" for seconds in figures), f"{figures[0] / page:.3f}"))
    table(("Time to judge, first sight", "Mean, ms", "Median, ms", "p99, ms", "Mean / median page"), rows)
    print(f"Scoring the median page took {page * 1000:.2f} ms in this run.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("tuning", "test"), default="test")
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    options = parser.parse_args()
    try:
        searches = written(options.split)
        public = {
            source: [
                Labelled(HARMLESS, record["text"]) for record in public_records(options.data, source, options.split)
            ]
            for source in REAL_SOURCES
        }
    except FileNotFoundError as error:
        sys.exit(f"{error.filename}: no such file. The public searches are in the folder that --data names.")
    judge = load_judge()
    judged, real = judge_all(judge, searches), judge_all(judge, public)
    worrying = [each for each in judged if each.label != HARMLESS]
    look_alikes = [each for each in judged if each.label == HARMLESS]

    print("Brackets hold 95% Wilson intervals. The written searches are model-written and model-labelled.\n")
    report_worrying(worrying)
    table(("Harmless look-alikes", "Alerted"), ((name, alerts(g).cell()) for name, g in by_group(look_alikes).items()))
    table(("Real searches", "Alerts per 1,000"), ((name, alerts(g).cell(1000)) for name, g in by_group(real).items()))
    if options.split == "test":
        everyday = by_group(judge_all(judge, written("everyday")))
        table(("Everyday searches", "Alerts per 1,000"), ((name, alerts(g).cell(1000)) for name, g in everyday.items()))
    told = [each for each in worrying if each.label == "abuse"]
    mistaken = Share.of(each.topics and "abuse" not in each.topics for each in told)
    print(f"Searches about abuse that alert only as another topic: {mistaken.cell()}.\n")
    report_halves(searches, public)
    report_outside_checks(judge, options.data, options.split)
    report_times({"Written searches": judged, "Real searches": real}, options.data)

    slowest = max(statistics.mean(each.seconds for each in group) for group in (judged, real))
    targets = {
        f"At least {MIN_CAUGHT:.0%} of worrying searches caught": alerts(worrying).rate >= MIN_CAUGHT,
        f"At most {MAX_LOOK_ALIKE_ALERTS:.0%} of look-alikes alert": alerts(look_alikes).rate <= MAX_LOOK_ALIKE_ALERTS,
        f"At most {MAX_REAL_ALERTS * 1000:g} alerts per 1,000 real searches": alerts(real).rate <= MAX_REAL_ALERTS,
        f"A mean of under {MAX_SECONDS * 1000:g} ms per search": slowest < MAX_SECONDS,
    }
    table(("Target", "Result"), ((target, "met" if is_met else "MISSED") for target, is_met in targets.items()))
    sys.exit(0 if all(targets.values()) else 1)


if __name__ == "__main__":
    main()
