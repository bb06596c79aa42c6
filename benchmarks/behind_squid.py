"""The CPU time of HTTPS page views through Squid alone, and through Squid with Lexgate by ICAP."""

import argparse
import sqlite3
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers
from benchmarks.curl import Curl
from benchmarks.data import DEFAULT_DATA
from benchmarks.peers import Origin, Peer
from benchmarks.processes import free_port, lexgate_run, listening, metered
from benchmarks.proxies import ratio
from benchmarks.squid import require_squid, run_squid
from benchmarks.web_site import HOSTS, WebSite, served_site
from proxy_addon.net.ca import ensure_ca, key_path

AIM = 1.5


@dataclass
class Row:
    curl: Curl
    cpu: dict[int, list[float]]
    """For each process, the milliseconds a view in each round."""

    @property
    def totals(self) -> list[float]:
        return [sum(parts) for parts in zip(*self.cpu.values(), strict=True)]

    def run(self, pages: list[str]) -> None:
        with ExitStack() as stack:
            for pid, rounds in self.cpu.items():
                stack.enter_context(metered(pid, len(pages), rounds))
            self.curl.view(pages)


def _start(stack: ExitStack, state: Path, site: WebSite, origin: Origin, *, asks_all: bool) -> tuple[Row, Row]:
    ca, settings, icap_port = ensure_ca(state), state / "lexgate.toml", free_port()
    settings.write_text(f'{peers.school_preset()}\n[icap]\nlisten = "127.0.0.1:{icap_port}"\n')
    peers.write_adult_list(state)
    command = lexgate_run(free_port(), state, "--config", settings, "--workers", 1)
    lexgate = stack.enter_context(listening(command, icap_port, state / "log"))
    bare, asking = (
        stack.enter_context(run_squid(key_path(state), origin.ca, icap, HOSTS, asks_all=asks_all))
        for icap in (None, icap_port)
    )
    alone, together = (
        Peer("Squid alone", bare.pid, bare.port, ca),
        Peer("Squid and Lexgate", asking.pid, asking.port, ca),
    )
    return (
        Row(Curl(site, alone, origin.http2), {bare.pid: []}),
        Row(Curl(site, together, origin.http2), {asking.pid: [], lexgate.pid: []}),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--views", type=int, default=30, help="in each round, each of another page")
    parser.add_argument("--ask-all", action="store_true", help="have Squid ask about every picture and script too")
    options = parser.parse_args()
    require_squid()
    with served_site(options.data) as (site, origin, folder), ExitStack() as stack:
        alone, together = _start(stack, folder / "state", site, origin, asks_all=options.ask_all)
        if [row.curl.view(["/violent.html"]).answers[0].is_blocked for row in (alone, together)] != [False, True]:
            sys.exit("Squid with Lexgate does not filter as it should.")
        with ThreadPoolExecutor(2) as pool:  # At the same time, so that both meet the same changes in speed.
            for _ in range(options.rounds):
                list(pool.map(lambda row: row.run(site.pages[: options.views]), (alone, together)))
        with closing(sqlite3.connect(folder / "state" / "journal.sqlite")) as journal:
            counts = dict(journal.execute("SELECT reason, sum(count) FROM counts GROUP BY reason"))
    print("| Proxy | CPU ms a view | Squid's | Lexgate's |", "|---" * 4 + "|", sep="\n")
    for row in (alone, together):
        parts = [f"{statistics.median(part):.0f}" for part in row.cpu.values()]
        print(f"| {row.curl.proxy.name} | {statistics.median(row.totals):.0f} | {' | '.join([*parts, ''][:2])} |")
    print(f"\nCPU against Squid alone: {ratio(together.totals, alone.totals)}; the aim is at most {AIM}")
    print(f"Exchanges in the journal, of {(options.rounds * options.views + 1) * (len(site.assets) + 1)}: {counts}")


if __name__ == "__main__":
    main()
