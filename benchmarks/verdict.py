"""Bytes to verdict with every built-in model, against the last release and against the usual libraries."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bs4 import BeautifulSoup
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from benchmarks import release
from benchmarks.data import DEFAULT_DATA, built_in_rules, raw_pages, records
from model.text.media import Kind, MediaType
from model.text.reader import MAX_BYTES, read_markup
from proxy_addon.filtering.content import ContentScan
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Verdict

Judge = Callable[[bytes], object]
HTML = MediaType(Kind.HTML, "utf-8")
ROUNDS = 3
_TURN = 8
_THEIRS = "from proxy_addon.inspection import judge_body"
_TIMER = """
import pathlib, sys, time
sys.path[:0] = {paths!r}
{judge}
from benchmarks.data import built_in_rules, raw_pages
from benchmarks.verdict import HTML
from model.text import fast
assert fast.IS_COMPILED and fast._chosen.__file__.startswith(sys.path[0])
rules, pages = built_in_rules(), raw_pages(pathlib.Path(sys.argv[1]))
for line in sys.stdin:
    start = time.process_time()
    for page in pages[slice(*map(int, line.split()))]:
        judge_body(rules, page, HTML)
    print(time.process_time() - start, flush=True)
"""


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


def against_the_release(data: Path, pages: int) -> list[float]:
    """For each round, our CPU time over the release's. They take turns every few pages, in a process each."""
    ours = "from benchmarks.verdict import judge_body"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        installed = release.install(release.LAST_RELEASE, Path(folder))
        # The release's own benchmarks are not installed, so they come from its source.
        trees = {ours: [Path(__file__).parents[1]], _THEIRS: [installed, Path(folder, "source")]}
        timers = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-P", "-c", _TIMER.format(paths=list(map(str, paths)), judge=judge), data],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    bufsize=1,
                )
            )
            for judge, paths in trees.items()
        ]

        def seconds(timer: "subprocess.Popen[str]", first: int) -> float:
            assert timer.stdin and timer.stdout
            timer.stdin.write(f"{first} {first + _TURN}\n")
            return float(timer.stdout.readline())

        rounds = [
            [[seconds(t, first) for t in timers] for first in range(0, pages, _TURN)] for _ in range(1 + 2 * ROUNDS)
        ]
    return [sum(new for new, _ in turns) / sum(old for _, old in turns) for turns in rounds[1:]]


def report(data: Path) -> None:
    pages, rules = raw_pages(data), built_in_rules()
    sample = [page for page in pages if 10 * len(page) < MAX_BYTES // 2][::4]
    times = milliseconds(
        {
            "baseline": (baseline(data), pages),
            "all": (lexgate(rules), pages),
            "small": (lexgate(rules), sample * 10),
            "large": (lexgate(rules), [page * 10 for page in sample]),
        }
    )
    print(f"Bytes to verdict on {len(pages)} pages, mean {sum(map(len, pages)) / len(pages) / 1000:.0f} KB")
    print(f"BeautifulSoup, CountVectorizer, LinearSVC  {times['baseline']:6.2f} ms a page")
    print(f"Lexgate                                    {times['all']:6.2f} ms a page")
    print(f"Lexgate is {times['baseline'] / times['all']:.1f} times as fast; the aim is 35")
    print(f"A page ten times the size takes {times['large'] / times['small']:.1f} times as long; the aim is at most 12")
    ratios = against_the_release(data, len(pages))
    print(
        f"{len(rules.scorer.models)} models take {statistics.median(ratios):.2f} times ({min(ratios):.2f} to "
        f"{max(ratios):.2f}) what {release.LAST_RELEASE} takes with two; the aim is at most 1.3"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    report(parser.parse_args().data)


if __name__ == "__main__":
    main()
