"""Browsing over HTTPS through Lexgate, a Squid that decrypts and filters nothing, and e2guardian, in one run."""

import argparse
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks import peers
from benchmarks.curl import Curl
from benchmarks.data import DEFAULT_DATA
from benchmarks.peers import Origin, Peer
from benchmarks.processes import proportional_megabytes
from benchmarks.proxies import ratio
from benchmarks.squid import require_squid, run_squid
from benchmarks.trial import AT_ONCE, DOWNLOADS, PACED_VIDEO, PLAIN, RETURNING, VIDEO, VIEW, Trial
from benchmarks.web_site import HOSTS, served_site
from proxy_addon.net.ca import ensure_ca, key_path

LOADS = VIEW, RETURNING, AT_ONCE, VIDEO, PACED_VIDEO, PLAIN


@contextmanager
def bare_squid(folder: Path, origin: Origin) -> Iterator[Peer]:
    ca = ensure_ca(folder)
    with run_squid(key_path(folder), origin.ca, None, HOSTS) as squid:
        yield Peer("Squid", squid.pid, squid.port, ca)


def report_cpu(ours: Trial, squid: Trial, e2guardian: Trial, with_fewer_lists: Trial) -> None:
    print("| CPU ms | Lexgate | Squid | e2guardian | Against Squid | Against e2guardian |\n" + "|---" * 6 + "|")
    rows = [*((load, load, e2guardian) for load in LOADS), ("The same, with fewer lists", PLAIN, with_fewer_lists)]
    for title, load, rival in rows:
        times = (f"{statistics.median(trial.cpu[load]):.3g}" for trial in (ours, squid, rival))
        ratios = (ratio(ours.cpu[load], trial.cpu[load]) for trial in (squid, rival))
        print("|", " | ".join([title, *times, *ratios]), "|")


def report_delays(trials: Sequence[Trial]) -> None:
    print("\n| p99 ms of small requests | Alone |", " | ".join(f"Beside a {name}" for name in DOWNLOADS), "| Added |")
    print("|---" * 5 + "|")
    for trial in trials:
        alone, *beside = map(trial.p99, ("", *DOWNLOADS))
        cells = (f"{delay:.1f}" for delay in (alone, *beside, max(beside) - alone))
        print(f"| {trial.curl.proxy.name} |", " | ".join(cells), "|")


def report_the_rest(trial: Trial, views: int) -> None:
    proxy, pages = trial.curl.proxy, sum(path.endswith(".html") for path in trial.blocked)
    print(f"\n{proxy.name} holds {proportional_megabytes(proxy.pid):.0f} MB.", end=" ")
    print(f"It blocked {pages} pages and {len(trial.blocked) - pages} other files.")
    for load, connections in trial.connections.items():
        print(f"  {load}: {connections / views:.1f} connections, {trial.resumed[load] / connections:.0%} resumed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--views", type=int, default=12, help="in each round, each of another page")
    options = parser.parse_args()
    if options.rounds < 1 or not 2 <= options.views <= 200:
        parser.error("there must be a round, and from 2 to 200 views in each")
    require_squid()
    with served_site(options.data) as (site, origin, folder), ExitStack() as stack:
        proxies = (
            peers.lexgate(folder / "lexgate", origin, "Lexgate", settings=peers.school_preset()),
            bare_squid(folder / "squid", origin),
            peers.e2guardian(folder / "e2guardian", peers.SCHOOL_PHRASE_LISTS, decrypts=True),
            peers.e2guardian(folder / "fewer", decrypts=True),
        )
        *trials, fewer = (Trial(Curl(site, stack.enter_context(one), origin.http2), origin.plain) for one in proxies)
        ours, squid, e2guardian = trials
        for trial in (*trials, fewer):
            trial.check(filters=trial is not squid, has_http2=trial is ours)
        for start in range(0, options.rounds * options.views, options.views):
            pages = [site.pages[number % len(site.pages)] for number in range(start, start + options.views)]
            for load in LOADS:
                for trial in trials:  # They take turns, so that a busy moment is shared.
                    trial.run(load, pages)
            fewer.run(PLAIN, pages)
        report_cpu(ours, squid, e2guardian, fewer)
        for trial in (ours, squid):  # e2guardian waits 44 ms on each request, so it cannot keep their pace.
            for download in ("", *DOWNLOADS):
                trial.time_small_requests(download)
        report_delays([ours, squid])
        for trial in trials:
            report_the_rest(trial, options.rounds * options.views)


if __name__ == "__main__":
    main()
