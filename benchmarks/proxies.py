"""Real pages and a small image from nginx, through Lexgate, bare mitmdump and e2guardian. Nothing caches a verdict."""

import argparse
import gzip
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks import peers, verdict
from benchmarks.data import DEFAULT_DATA, raw_pages
from benchmarks.load import CONNECTIONS, Answer, Route, drive
from benchmarks.peers import Origin, Peer
from benchmarks.processes import cpu_seconds, proportional_megabytes

VIOLENT = b"""<!doctype html><title>Massacre</title><p>The gunman killed his victims with a shotgun and a machine gun,
in a bloody massacre of murder and torture. Police found the mutilated corpse of a man who had been shot in the head,
stabbed to death and decapitated, and a severed head. The killer had a bomb, explosives, ammunition, a rifle and a
handgun, and said that he would kill and murder again. Blood and guts and gore covered the dead bodies."""
HARMLESS = b"<!doctype html><title>Bread</title><p>" + b"Mix the flour with the water, and bake it until golden. " * 9
IMAGES_A_ROUND = 1000
_BLOCK_PAGES = b"This page is blocked", b"E2Guardian"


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
        cpu, start = cpu_seconds(self.peer.pid), time.perf_counter()
        answers = drive(self.route, self.paths, self.connections)
        self.rates.append(len(answers) / (time.perf_counter() - start))
        time.sleep(0.5)  # The journal's last batch counts too.
        self.cpu.append(1000 * (cpu_seconds(self.peer.pid) - cpu) / len(answers))
        self.delays += [1000 * answer.seconds for answer in answers]
        self.blocked = len({answer.path for answer in answers if self.is_blocked(answer, files)})

    def is_blocked(self, answer: Answer, files: dict[str, bytes]) -> bool:
        """Any answer must be the origin's, byte for byte, or a block page."""
        is_packed = self.route.is_gzip and answer.status == 200
        if (gzip.decompress(answer.body) if is_packed else answer.body) == files[answer.path]:
            return False
        if not any(sign in answer.body for sign in _BLOCK_PAGES):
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


def plan(origin: Origin, ours: Peer, pair: Peer, others: list[Peer], pages: list[str]) -> list[Row]:
    images, plain = (
        ["/image.png"] * IMAGES_A_ROUND,
        {peer: Route(peer.port, origin.plain) for peer in (ours, pair, *others)},
    )
    secure = Route(ours.port, origin.http2, ours.ca, is_http2=True, is_gzip=True)
    return [
        *(Row(peer, "Pages", plain[peer], 2 * pages) for peer in (ours, *others, pair)),
        *(Row(peer, "Images", plain[peer], images) for peer in (ours, *others, pair)),
        Row(ours, "Pages, one connection", plain[ours], pages, connections=1),
        Row(ours, "Pages, gzip", Route(ours.port, origin.plain, is_gzip=True), 2 * pages),
        Row(ours, "Pages, TLS", Route(ours.port, origin.tls, ours.ca), 2 * pages),
        Row(ours, "Pages, TLS and HTTP/2", Route(ours.port, origin.http2, ours.ca, is_http2=True), 2 * pages),
        Row(ours, "Pages, gzip, TLS and HTTP/2", secure, 2 * pages),
        Row(ours, "Images, TLS and HTTP/2", secure, images),
        Row(ours, "Images, a new TLS connection each", replace(secure, is_kept=False), images[:200]),
        Row(ours, "1 MB of video, TLS and HTTP/2", replace(secure, is_gzip=False), ["/video.mp4"] * 100),
    ]


def report(rows: list[Row]) -> None:
    print(f"\n| Load, {CONNECTIONS} connections | Proxy | CPU ms a request | A second | p50 ms | p99 ms | Blocked |")
    print("|---" * 7 + "|", *rows, "", sep="\n")
    named = {(row.load, row.peer.name): row for row in rows}

    def ratio(ones: list[float], others: list[float]) -> str:
        ratios = [one / other for one, other in zip(ones, others, strict=True)]
        return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    pages = {f"/{number}.html": body for number, body in enumerate(raw_pages(options.data))}
    image = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(2000)
    files = pages | {"/image.png": image, "/violent.html": VIOLENT, "/harmless.html": HARMLESS}
    files["/video.mp4"] = random.Random(0).randbytes(1_000_000)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        origin = stack.enter_context(peers.nginx(folder / "nginx", files))
        ours, pair = (stack.enter_context(peers.lexgate(folder / f"lexgate{n}", origin, n)) for n in (1, 2))
        others = [stack.enter_context(start(folder / start.__name__)) for start in (peers.mitmdump, peers.e2guardian)]
        rows = plan(origin, ours, pair, others, list(pages))
        for row in rows:
            row.check_that_it_filters(files)
            drive(row.route, row.paths[:100])
        for _ in range(options.rounds):  # They take turns, so that a busy moment is shared.
            for row in rows:
                row.run(files)
        report(rows)
    print()
    verdict.report(options.data)


if __name__ == "__main__":
    main()
