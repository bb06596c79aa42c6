"""The loads of browsing, put on one proxy, and what they cost it."""

import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from benchmarks.curl import Curl, Fetched
from benchmarks.load import Route
from benchmarks.processes import metered
from benchmarks.proxies import Row
from benchmarks.web_site import DOWNLOAD, HOSTS, VIDEO_FILE

VIEW, RETURNING, AT_ONCE = "A page view", "A view, returning", "A view, six files at a time"
VIDEO, PACED_VIDEO = "A megabyte of video", "A megabyte, at 20 Mbit/s a player"
PLAIN = "A plain-HTTP page"
# The players, the megabytes that each fetches, and the bytes a second at which the site sends them, if that is limited.
_VIDEOS = {VIDEO: (4, 60, 0), PACED_VIDEO: (12, 6, 2_500_000)}
_DOWNLOAD_RATE = 1_000_000
# Each is a path, and curl's options. A slow client takes its data in bursts.
DOWNLOADS = {
    "slow site": (f"{DOWNLOAD}?rate={_DOWNLOAD_RATE}",),
    "slow client": (DOWNLOAD, f"--limit-rate {_DOWNLOAD_RATE}"),
}
# They last about as long as the download.
_SMALL_REQUESTS, _SMALL_RATE = 900, "100/s"


@dataclass
class Trial:
    curl: Curl
    plain_port: int
    cpu: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """For each load, the milliseconds in each round."""
    delays: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    blocked: set[str] = field(default_factory=set)
    connections: Counter[str] = field(default_factory=Counter)
    resumed: Counter[str] = field(default_factory=Counter)

    def check(self, *, filters: bool = True, has_http2: bool = True) -> None:
        """It also has the proxy make its certificates."""
        name, answers = self.curl.proxy.name, self.curl.view(["/violent.html", "/harmless.html"]).answers
        blocked = {answer.path for answer in answers if answer.is_blocked and answer.path.endswith(".html")}
        if blocked != ({"/violent.html"} if filters else set()):
            sys.exit(f"{name} does not filter as it should. Blocked: {blocked}")
        if has_http2 and not all(answer.is_http2 for answer in answers):
            sys.exit(f"{name} does not give the browser HTTP/2.")

    def run(self, load: str, pages: Sequence[str]) -> None:
        """One round. `pages` are those of the views."""
        views: dict[str, Callable[[], Fetched]] = {
            VIEW: lambda: self.curl.view(pages),
            RETURNING: lambda: self.curl.view(pages, resumes=True),
            AT_ONCE: lambda: self.curl.view_at_once(pages),
        }
        if load in _VIDEOS:
            self._play(load)
        elif load == PLAIN:
            self._read_plain_pages()
        else:
            with metered(self.curl.proxy.pid, len(pages), self.cpu[load]):
                answers, connections, full_handshakes = views[load]()
            self.blocked |= {answer.path for answer in answers if answer.is_blocked}
            self.connections[load] += connections
            self.resumed[load] += connections - full_handshakes
            if (connections if load == RETURNING else full_handshakes) < len(HOSTS) * len(pages):
                sys.exit(f"{self.curl.proxy.name}: curl made too few new connections for {len(pages)} views.")

    def time_small_requests(self, download: str = "") -> None:
        """Beside one of `DOWNLOADS`, or else alone."""
        with ThreadPoolExecutor(1) as pool:
            path, *options = DOWNLOADS.get(download, ("/image.png",))
            downloading = pool.submit(self.curl.fetch, HOSTS[1], [[path]], *options)
            fetched = self.curl.fetch(HOSTS[0], [["/image.png"] * _SMALL_REQUESTS], f"--rate {_SMALL_RATE}")
            downloading.result()
        self.delays[download] += [1000 * answer.seconds for answer in fetched.answers[1:]]  # The first connects.

    def p99(self, download: str = "") -> float:
        return statistics.quantiles(self.delays[download], n=100)[98]

    def _play(self, load: str) -> None:
        """Each player fetches a megabyte at a time, and keeps its connection."""
        players, megabytes, rate = _VIDEOS[load]
        paths = [f"{VIDEO_FILE}?rate={rate}"] * megabytes
        with metered(self.curl.proxy.pid, players * megabytes, self.cpu[load]), ThreadPoolExecutor(players) as pool:
            played = pool.map(lambda number: self.curl.fetch(HOSTS[number % len(HOSTS)], [paths]), range(players))
            if any(answer.is_blocked for fetched in played for answer in fetched.answers):
                sys.exit(f"{self.curl.proxy.name} blocks the video.")

    def _read_plain_pages(self) -> None:
        proxy, site = self.curl.proxy, self.curl.site
        row = Row(proxy, PLAIN, Route(proxy.port, self.plain_port), site.pages)
        row.run(site.files)
        self.cpu[PLAIN] += row.cpu
