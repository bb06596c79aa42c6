"""Bytes to verdict for both categories, against BeautifulSoup, CountVectorizer and LinearSVC."""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path

from bs4 import BeautifulSoup
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from benchmarks.data import DEFAULT_DATA, built_in_rules, raw_pages, records
from model.text.media import Kind, MediaType
from model.text.reader import MAX_BYTES, read_markup
from proxy_addon.filtering.content import ContentScan
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Verdict
from proxy_addon.rules.loader import load_rules

Judge = Callable[[bytes], object]
HTML = MediaType(Kind.HTML, "utf-8")
ROUNDS = 3


def judge_body(rules: Rules, body: bytes, media: MediaType) -> Verdict:
    scan = ContentScan(rules, rules.everyone_else.thresholds, media, None)
    for _ in scan.feed(body):
        pass
    return scan.judge(ended=True)


def baseline(data: Path) -> Judge:
    """The usual pipeline, given every advantage: a known charset, one shared vocabulary and no JSON blocks."""
    pages = [page for name in ("allsides_news", "social_and_other_sites") for page in records(data, f"pages/{name}")]
    vectoriser = CountVectorizer(min_df=2)
    counts = vectoriser.fit_transform(page.get("text") or read_markup(page["html"]) for page in pages)
    machines = [
        LinearSVC().fit(counts.sign(), [page["labels"].get(category, False) for page in pages])
        for category in ("violence", "social_networks")
    ]

    def judge(body: bytes) -> object:
        row = vectoriser.transform([BeautifulSoup(body.decode(), "html.parser").get_text(" ")]).sign()
        return [machine.predict(row) for machine in machines]

    return judge


def lexgate(rules: Rules) -> Judge:
    return lambda body: judge_body(rules, body, HTML)


def milliseconds(contestants: dict[str, tuple[Judge, list[bytes]]]) -> dict[str, float]:
    """CPU time a page, the best of a few rounds. They take turns, so that a busy moment is shared."""
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(ROUNDS):
        for name, (judge, pages) in contestants.items():
            start = time.process_time()
            for page in pages:
                judge(page)
            best[name] = min(best[name], (time.process_time() - start) * 1000 / len(pages))
    return best


def ten_categories(rules: Rules) -> Rules:
    """Eight more models, as large as the real two and as often hit. Each has a random half of their attributes."""
    rng, models = random.Random(0), list(rules.scorer.models)
    attributes = [attribute for model in models for attribute in model.attributes]
    for number in range(8):
        own = tuple(rng.sample(attributes, len(attributes) // 2))
        models.append(models[number % 2].changed(category=f"category{number}", attributes=own))
    return load_rules(only=models)


def report(data: Path) -> None:
    pages, rules = raw_pages(data), built_in_rules()
    sample = [page for page in pages if 10 * len(page) < MAX_BYTES // 2][::4]
    times = milliseconds(
        {
            "baseline": (baseline(data), pages),
            "two": (lexgate(rules), pages),
            "ten": (lexgate(ten_categories(rules)), pages),
            "small": (lexgate(rules), sample * 10),
            "large": (lexgate(rules), [page * 10 for page in sample]),
        }
    )
    print(f"Bytes to verdict on {len(pages)} pages, mean {sum(map(len, pages)) / len(pages) / 1000:.0f} KB")
    print(f"BeautifulSoup, CountVectorizer, LinearSVC  {times['baseline']:6.2f} ms a page")
    print(f"Lexgate                                    {times['two']:6.2f} ms a page")
    print(f"Lexgate is {times['baseline'] / times['two']:.1f} times as fast; the aim is 35")
    print(f"Ten categories take {times['ten'] / times['two']:.2f} times as long as two; the aim is at most 1.3")
    print(f"A page ten times the size takes {times['large'] / times['small']:.1f} times as long; the aim is at most 12")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    report(parser.parse_args().data)


if __name__ == "__main__":
    main()
