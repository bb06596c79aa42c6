"""Real pages and a small image from nginx, through Lexgate, its last release, bare mitmdump and e2guardian."""

import argparse
import gzip
import operator
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from benchmarks import peers, release, verdict
from benchmarks.data import DEFAULT_DATA, raw_pages
from benchmarks.load import CONNECTIONS, Answer, Route, drive
from benchmarks.peers import Origin, Peer
from benchmarks.processes import metered, proportional_megabytes, set_cores

VIOLENT = b"""<!doctype html><title>Massacre</title><p>The gunman killed his victims with a shotgun and a machine gun,
in a bloody massacre of murder and torture. Police found the mutilated corpse of a man who had been shot in the head,
stabbed to death and decapitated, and a severed head. The killer had a bomb, explosives, ammunition, a rifle and a
handgun, and said that he would kill and murder again. Blood and guts and gore covered the dead bodies."""
HARMLESS = b"<!doctype html><title>Bread</title><p>" + b"Mix the flour with the water, and bake it until golden. " * 9
IMAGES_A_ROUND = 1000
BLOCK_PAGES = b"This page is blocked", b"E2Guardian"


@dataclass
class Row:
    peer: Peer
    load: str
    route: Route
    paths: list[str]
    connections: int = CONNECTIONS
    cpu: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    """Milliseconds a request, and requests a second, in each round."""
    delays: list[float] = field(default_factory=list)
    blocked: int = 0

    def run(self, files: dict[str, bytes]) -> None:
        with metered(self.peer.pid, len(self.paths), self.cpu):
            start = time.perf_counter()
            answers = drive(self.route, self.paths, self.connections)
            self.rates.append(len(answers) / (time.perf_counter() - start))
        self.delays += [1000 * answer.seconds for answer in answers]
        self.blocked = len({answer.path for answer in answers if self.is_blocked(answer, files)})

    def is_blocked(self, answer: Answer, files: dict[str, bytes]) -> bool:
        """Any answer must be the origin's, byte for byte, or a block page."""
        is_packed = self.route.is_gzip and answer.status == 200
        if (gzip.decompress(answer.body) if is_packed else answer.body) == files[answer.path]:
            return False
        if not any(sign in answer.body for sign in BLOCK_PAGES):
            sys.exit(
                f"{self.peer.name}: {answer.path} came with status {answer.status}, and was neither it nor a block."
            )
        return True

    def check_that_it_filters(self, files: dict[str, bytes]) -> None:
        found = {a.path: self.is_blocked(a, files) for a in drive(self.route, ["/violent.html", "/harmless.html"], 1)}
        if found != {"/violent.html": self.peer.name != "mitmdump", "/harmless.html": False}:
            sys.exit(f"{self.peer.name} does not filter as it should. Blocked: {found}")

    def __str__(self) -> str:
        cuts = statistics.quantiles(self.delays, n=100)
        figures = (
            f"{statistics.median(self.cpu):.2f} | {statistics.median(self.rates):.0f} | {cuts[49]:.1f} | {cuts[98]:.1f}"
        )
        return f"| {self.load} | {self.peer.name} | {figures} | {self.blocked} |"


def side_by_side(proxies: Sequence[Peer], loads: Sequence[Callable[[], None]]) -> None:
    """Put a load on each, at the same time and on the same core. Only their CPU times mean anything.

    A machine's speed can drift by a fifth from one turn to the next, which would hide a difference of 5%.
    """
    cores = os.sched_getaffinity(0)
    for proxy in proxies:
        set_cores(proxy.pid, {min(cores)})
    with ThreadPoolExecutor(len(loads)) as pool:
        list(pool.map(operator.call, loads))
    for proxy in proxies:
        set_cores(proxy.pid, cores)


def ratio(ones: list[float], others: list[float]) -> str:
    """The median over the rounds, and the range."""
    ratios = [one / other for one, other in zip(ones, others, strict=True)]
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def compare_with_release(rows: list[Row], ours: Peer, released: Peer, files: dict[str, bytes], rounds: int) -> None:
    for load, wish in (("Pages", "; the aim is at most 1.1"), ("Images", "")):
        row = next(row for row in rows if (row.load, row.peer) == (load, ours))
        pair = [Row(peer, load, replace(row.route, proxy_port=peer.port), row.paths) for peer in (ours, released)]
        pair[1].check_that_it_filters(files)
        drive(pair[1].route, row.paths)
        for _ in range(rounds):
            side_by_side([ours, released], [partial(one.run, files) for one in pair])
        print(f"{load}: CPU against {released.name}'s, side by side: {ratio(pair[0].cpu, pair[1].cpu)}{wish}")


def plan(origin: Origin, ours: Peer, pair: Peer, others: list[Peer], pages: list[str]) -> list[Row]:
    images = ["/image.png"] * IMAGES_A_ROUND
    plain = {peer: Route(peer.port, origin.plain) for peer in (ours, pair, *others)}
    return [
        *(Row(peer, "Pages", plain[peer], 2 * pages) for peer in (ours, *others, pair)),
        *(Row(peer, "Images", plain[peer], images) for peer in (ours, *others, pair)),
        Row(ours, "Pages, one connection", plain[ours], pages, connections=1),
        Row(ours, "Pages, gzip", Route(ours.port, origin.plain, is_gzip=True), 2 * pages),
    ]


def report(rows: list[Row]) -> None:
    print(f"\n| Load, {CONNECTIONS} connections | Proxy | CPU ms a request | A second | p50 ms | p99 ms | Blocked |")
    print("|---" * 7 + "|", *rows, "", sep="\n")
    named = {(row.load, row.peer.name): row for row in rows}

    for load, other, aim in (
        ("Pages", "e2guardian", 0.5),
        ("Pages", "mitmdump", 2),
        ("Images", "mitmdump", 1.1),
        ("Images", "e2guardian", None),
    ):
        wish = f"; the aim is at most {aim}" if aim else ""
        print(f"{load}: CPU against {other}'s: {ratio(named[load, 'Lexgate'].cpu, named[load, other].cpu)}{wish}")
    for load in ("Pages", "Images"):
        two, one = named[load, "Lexgate, 2 workers"], named[load, "Lexgate"]
        print(f"{load}: requests a second, two workers against one: {ratio(two.rates, one.rates)}")
    for peer in dict.fromkeys(row.peer for row in rows):
        print(f"{peer.name}: {proportional_megabytes(peer.pid):.0f} MB")


def site_files(data: Path) -> tuple[dict[str, bytes], list[str]]:
    """What nginx serves, and the paths of the real pages among it."""
    pages = {f"/{number}.html": body for number, body in enumerate(raw_pages(data))}
    image = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(2000)
    return pages | {"/image.png": image, "/violent.html": VIOLENT, "/harmless.html": HARMLESS}, list(pages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--release", default=release.LAST_RELEASE, help="the commit to compare with")
    options = parser.parse_args()
    files, pages = site_files(options.data)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        old_lexgate = release.build(options.release, folder / "build")
        origin = stack.enter_context(peers.nginx(folder / "nginx", files))
        ours, pair, released, *others = map(
            stack.enter_context,
            [
                peers.lexgate(folder / "one", origin, "Lexgate"),
                peers.lexgate(folder / "two", origin, "Lexgate, 2 workers", workers=2),
                peers.lexgate(folder / "release", origin, f"Lexgate at {options.release}", program=old_lexgate),
                peers.mitmdump(folder / "mitmdump"),
                peers.e2guardian(folder / "e2guardian"),
            ],
        )
        rows = plan(origin, ours, pair, others, pages)
        for row in rows:
            row.check_that_it_filters(files)
            drive(row.route, row.paths[:100])
        for _ in range(options.rounds):  # They take turns, so that a busy moment is shared.
            for row in rows:
                row.run(files)
        report(rows)
        compare_with_release(rows, ours, released, files, options.rounds)
    print()
    verdict.report(options.data)


if __name__ == "__main__":
    main()
