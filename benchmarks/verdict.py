"""Bytes to verdict for both categories, against BeautifulSoup, CountVectorizer and LinearSVC."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from bs4 import BeautifulSoup
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from benchmarks.data import DEFAULT_DATA, raw_pages, records
from model.text.media import Kind, MediaType
from model.text.reader import read_markup
from proxy_addon.inspection import judge_body
from proxy_addon.rules import Rules, load_rules

Judge = Callable[[bytes], object]
HTML = MediaType(Kind.HTML, "utf-8")
ROUNDS = 3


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    data = parser.parse_args().data
    pages = raw_pages(data)
    times = milliseconds({"baseline": (baseline(data), pages), "lexgate": (lexgate(load_rules()), pages)})
    print(f"{len(pages)} pages, mean {sum(map(len, pages)) / len(pages) / 1000:.0f} KB")
    print(f"BeautifulSoup, CountVectorizer, LinearSVC  {times['baseline']:6.2f} ms a page")
    print(f"Lexgate                                    {times['lexgate']:6.2f} ms a page")
    print(f"Lexgate is {times['baseline'] / times['lexgate']:.1f} times as fast")


if __name__ == "__main__":
    main()
