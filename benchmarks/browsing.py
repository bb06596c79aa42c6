"""Browsing over HTTPS through Lexgate, a Squid that decrypts and filters nothing, and e2guardian, in one run."""

import argparse
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.curl import Curl
from benchmarks.data import DEFAULT_DATA
from benchmarks.load import Route
from benchmarks.namespace import enter_namespace
from benchmarks.peers import Origin, Peer
from benchmarks.processes import cpu_seconds, proportional_megabytes
from benchmarks.proxies import Row, ratio
from benchmarks.squid import run_squid, squid_program
from benchmarks.web_site import DOWNLOAD, HOSTS, WebSite, make_site, serve
from proxy_addon.net.ca import ensure_ca, key_path

VIEW, RETURNING, VIDEO, PLAIN = "A page view", "A returning browser's view", "A megabyte of video", "A plain-HTTP page"
_PLAYERS, _SEGMENTS = 4, 100
_DOWNLOAD_RATE = 1_000_000
# For as long as the download lasts.
_SMALL_REQUESTS, _SMALL_RATE = 900, "100/s"
_DOWNLOADS = {
    "slow site": (f"{DOWNLOAD}?rate={_DOWNLOAD_RATE}",),
    "slow client": (DOWNLOAD, f"--limit-rate {_DOWNLOAD_RATE}"),
}


@dataclass
class Trial:
    """The loads on one proxy."""

    curl: Curl
    plain_port: int
    cpu: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """For each load, the milliseconds in each round."""
    delays: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    blocked: set[str] = field(default_factory=set)
    connections: int = 0
    full_handshakes: int = 0
    """Both count the returning browser's."""

    def check(self) -> None:
        """It also has the proxy make its certificates."""
        name, answers = self.curl.proxy.name, self.curl.view(["/violent.html", "/harmless.html"]).answers
        blocked = {answer.path for answer in answers if answer.is_blocked and answer.path.endswith(".html")}
        if blocked != (set() if name == "Squid" else {"/violent.html"}):
            sys.exit(f"{name} does not filter as it should. Blocked: {blocked}")
        if name.startswith("Lexgate") and not all(answer.is_http2 for answer in answers):
            sys.exit(f"{name} does not give the browser HTTP/2.")

    def view(self, pages: Sequence[str], *, resumes: bool = False) -> None:
        with self._measured(RETURNING if resumes else VIEW, len(pages)):
            answers, connections, full_handshakes = self.curl.view(pages, resumes=resumes)
        self.blocked |= {answer.path for answer in answers if answer.is_blocked}
        if resumes:
            self.connections += connections
            self.full_handshakes += full_handshakes
        elif min(connections, full_handshakes) < len(HOSTS) * len(pages):
            sys.exit(f"{self.curl.proxy.name}: only {full_handshakes} new TLS connections in {len(pages)} views.")

    def play(self) -> None:
        """Each player fetches a megabyte at a time, and keeps its connection."""
        with self._measured(VIDEO, _PLAYERS * _SEGMENTS), ThreadPoolExecutor(_PLAYERS) as pool:
            played = pool.map(lambda host: self.curl.fetch(host, [["/video.mp4"] * _SEGMENTS]), HOSTS[:_PLAYERS])
            if any(answer.is_blocked for fetched in played for answer in fetched.answers):
                sys.exit(f"{self.curl.proxy.name} blocks the video.")

    def read_plain_pages(self) -> None:
        proxy, site = self.curl.proxy, self.curl.site
        row = Row(proxy, PLAIN, Route(proxy.port, self.plain_port), site.pages)
        row.run(site.files)
        self.cpu[PLAIN] += row.cpu

    def time_small_requests(self, download: str = "") -> None:
        with ThreadPoolExecutor(1) as pool:
            path, *options = _DOWNLOADS.get(download, ("/image.png",))
            downloading = pool.submit(self.curl.fetch, HOSTS[1], [[path]], *options)
            fetched = self.curl.fetch(HOSTS[0], [["/image.png"] * _SMALL_REQUESTS], f"--rate {_SMALL_RATE}")
            downloading.result()
        self.delays[download] += [1000 * answer.seconds for answer in fetched.answers[1:]]  # The first connects.

    def p99(self, download: str = "") -> float:
        return statistics.quantiles(self.delays[download], n=100)[98]

    @contextmanager
    def _measured(self, load: str, units: int) -> Iterator[None]:
        before = cpu_seconds(self.curl.proxy.pid)
        yield
        time.sleep(0.5)  # The journal's last batch counts too.
        self.cpu[load].append(1000 * (cpu_seconds(self.curl.proxy.pid) - before) / units)


@contextmanager
def bare_squid(folder: Path, origin: Origin) -> Iterator[Peer]:
    ca = ensure_ca(folder)
    with run_squid(key_path(folder), origin.ca, None, HOSTS) as squid:
        yield Peer("Squid", squid.pid, squid.port, ca)


def run_rounds(trials: Sequence[Trial], site: WebSite, rounds: int, views: int) -> None:
    for number in range(rounds):
        pages = [site.pages[n % len(site.pages)] for n in range(number * views, (number + 1) * views)]
        loads: list[Callable[[Trial], None]] = [
            partial(Trial.view, pages=pages),
            partial(Trial.view, pages=pages, resumes=True),
            Trial.play,
            Trial.read_plain_pages,
        ]
        for load in loads:
            for trial in trials:  # They take turns, so that a busy moment is shared.
                load(trial)


def report(ours: Trial, squid: Trial, e2guardian: Trial) -> None:
    trials = ours, squid, e2guardian
    print("| CPU ms | Lexgate | Squid | e2guardian | Lexgate against Squid | against e2guardian |\n" + "|---" * 6 + "|")
    for load in (VIEW, RETURNING, VIDEO, PLAIN):
        times = (f"{statistics.median(trial.cpu[load]):.3g}" for trial in trials)
        ratios = (ratio(ours.cpu[load], other.cpu[load]) for other in (squid, e2guardian))
        print("|", " | ".join([load, *times, *ratios]), "|")
    print(
        "\n| p99 ms of small requests | Alone |", " | ".join(f"Beside a download, {name}" for name in _DOWNLOADS), "|"
    )
    print("|---" * 4 + "|")
    for trial in trials:
        print(f"| {trial.curl.proxy.name} |", " | ".join(f"{trial.p99(name):.1f}" for name in ("", *_DOWNLOADS)), "|")
    print(f"\nThe download adds {max(map(ours.p99, _DOWNLOADS)) - ours.p99():.1f} ms in Lexgate.")
    for trial in trials:
        proxy, resumed = trial.curl.proxy, trial.connections - trial.full_handshakes
        pages = sum(path.endswith(".html") for path in trial.blocked)
        print(
            f"{proxy.name}: {proportional_megabytes(proxy.pid):.0f} MB; blocked {pages} pages and "
            f"{len(trial.blocked) - pages} other files; resumed {resumed} of {trial.connections} connections"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--views", type=int, default=36, help="in each round, each of another page")
    options = parser.parse_args()
    if not squid_program():
        sys.exit("Squid is not installed. On Debian: sudo apt install squid-openssl")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        enter_namespace(folder, HOSTS)
        site = make_site(options.data)
        origin = stack.enter_context(serve(site, folder / "web", 443))  # e2guardian decrypts no other port.
        proxies = (
            peers.lexgate(folder / "lexgate", origin, "Lexgate", settings=peers.school_preset()),
            bare_squid(folder / "squid", origin),
            peers.e2guardian(folder / "e2guardian", peers.SCHOOL_PHRASE_LISTS, decrypts=True),
        )
        trials = [Trial(Curl(site, stack.enter_context(proxy), origin.http2), origin.plain) for proxy in proxies]
        for trial in trials:
            trial.check()
        run_rounds(trials, site, options.rounds, options.views)
        for download in ("", *_DOWNLOADS):
            for trial in trials:
                trial.time_small_requests(download)
        report(*trials)


if __name__ == "__main__":
    main()
