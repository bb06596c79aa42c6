"""Mixed requests over plain HTTP, TLS and HTTP/2, while origins stall, reset and reload, and clients dawdle and leave.

It fails on a wrong verdict, an altered body, a 502 or a cut that the origin did not cause, a traceback, a socket left
open, or too much memory.
"""

import argparse
import asyncio
import itertools
import random
import ssl
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.data import DEFAULT_DATA
from benchmarks.nginx import Nginx
from benchmarks.peers import certified_nginx
from benchmarks.processes import cpu_seconds, free_port, lexgate_run, listening, open_sockets, peak_megabytes
from benchmarks.soak_cases import ABANDONED, RIGHT, Case, grade, make_cases, serve
from benchmarks.soak_clients import Client, Http1Client, Route, client_for
from proxy_addon.net.ca import ensure_ca

MAX_MEGABYTES = 350
# The run ends by itself even if the proxy hangs.
REQUEST_TIMEOUT = 120
SLOW_READER_SECONDS = 3
RELOAD_SECONDS = 5
CLOSING_SECONDS = 10
STREAMS_PER_CONNECTION = 4
SITE, DEAD_NAME = "site.test", "dead.test"
# No look-up leaves the proxy's process. The dead name fails as late as it does with glibc's default time-outs.
WITH_OUR_NAMES = f"""
import socket, time
stock = socket.getaddrinfo
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    if host == "{DEAD_NAME}" and not flags & socket.AI_NUMERICHOST:
        time.sleep(10)
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
    if host == "{SITE}" and not flags & socket.AI_NUMERICHOST:
        host = "127.0.0.1"
    return stock(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)
socket.getaddrinfo = getaddrinfo
from lexgate.cli import main
main()
"""
# nginx gives up on nothing, so a cut is never its doing, and it closes no socket that the proxy has forgotten.
NGINX_DIRECTIVES = """
    keepalive_requests 100; keepalive_timeout 1h; send_timeout 1h; lingering_timeout 2m; lingering_time 2m;
    location / {{ proxy_pass http://127.0.0.1:{port}; proxy_buffering off; proxy_buffer_size 64k;
        proxy_buffers 4 64k; proxy_read_timeout 1h; }}
"""

Results = Counter[tuple[str, str, str]]
"""By route, kind of request and grade."""


def make_routes(proxy_port: int, ca: Path, origin_port: int, nginx: Nginx) -> list[Route]:
    http1, http2 = ssl.create_default_context(cafile=ca), ssl.create_default_context(cafile=ca)
    http1.set_alpn_protocols(["http/1.1"])
    http2.set_alpn_protocols(["h2", "http/1.1"])
    return [
        Route("plain, no nginx", proxy_port, "127.0.0.1", origin_port),  # The origin's resets reach the proxy itself.
        Route("plain", proxy_port, SITE, nginx.plain),
        Route("TLS", proxy_port, SITE, nginx.tls, http1),
        Route("HTTP/2", proxy_port, SITE, nginx.http2, http2, is_http2=True),
        Route("HTTP/2 to 1.1", proxy_port, SITE, nginx.tls, http2, is_http2=True),
    ]


async def abandon(client: Client, path: str, chance: random.Random) -> None:
    """Leave by closing a connection, by resetting it, or in HTTP/2 by cancelling a stream beside others."""
    way = chance.choice(["close", "reset", "cancel"][: 2 + client.route.is_http2])
    leaver = client if way == "cancel" else client_for(client.route)
    fetching = asyncio.create_task(leaver.fetch(path, pause=REQUEST_TIMEOUT))
    await asyncio.sleep(chance.uniform(0, 4))
    if way != "cancel":
        leaver.close(with_reset=way == "reset")
    fetching.cancel()
    await asyncio.wait([fetching])
    if not fetching.cancelled():
        fetching.result()


async def attempt(client: Client, path: str, case: Case, chance: random.Random) -> str:
    if case.kind in ABANDONED:
        await abandon(client, path, chance)
        return RIGHT  # These are judged by the sockets left at the end.
    if case.kind == "dead name":
        stranger = client_for(replace(client.route, host=DEAD_NAME))
        try:
            return grade(case, await stranger.fetch(path))
        finally:
            stranger.close()
    return grade(case, await client.fetch(path, SLOW_READER_SECONDS if case.kind == "slow" else 0))


async def browse(routes: list[Route], cases: list[Case], plan: list[int], at_once: int) -> Results:
    results, chance = Results(), random.Random(2)

    async def tab(client: Client) -> None:
        while plan:
            number = plan.pop()
            try:
                result = await asyncio.wait_for(attempt(client, f"/{number}", cases[number], chance), REQUEST_TIMEOUT)
            except (OSError, asyncio.IncompleteReadError) as error:
                result = "TIMED OUT" if isinstance(error, TimeoutError) else "NO CONNECTION"
                if not client.route.is_http2:  # There, only the stream is cancelled, and the others go on.
                    client.close()
            results[client.route.name, cases[number].kind, result] += 1

    def tabs(route: Route) -> list[Client]:
        if route.is_http2:
            return [client_for(route)] * STREAMS_PER_CONNECTION
        return [client_for(route) for _ in range(STREAMS_PER_CONNECTION)]

    clients = list(itertools.islice((client for route in itertools.cycle(routes) for client in tabs(route)), at_once))
    await asyncio.gather(*map(tab, clients))
    for client in clients:
        client.close()
    return results


async def keep_reloading(nginx: Nginx, until: "asyncio.Task[Results]") -> int:
    reloads = 0
    while not (await asyncio.wait([until], timeout=RELOAD_SECONDS))[0]:
        await asyncio.to_thread(nginx.reload)
        reloads += 1
    return reloads


async def sockets_at_rest(pid: int, route: Route) -> set[str]:
    client = Http1Client(replace(route, host="lexgate.test", port=80))
    await client.fetch("/")  # The port opens before the worker has made its own sockets.
    client.close()
    return open_sockets(pid)


async def sockets_left(pid: int, at_rest: set[str]) -> int:
    deadline = time.monotonic() + CLOSING_SECONDS
    while (left := open_sockets(pid) - at_rest) and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    return len(left)


async def soak(folder: Path, data: Path, requests: int, at_once: int) -> bool:
    """Print what happened. True if all was well."""
    kinds = make_cases(data).values()
    cases = [case for _, group in kinds for case in group]
    weights = [share / len(group) for share, group in kinds for _ in group]
    plan = random.Random(1).choices(range(len(cases)), weights, k=requests)
    origin = await asyncio.start_server(lambda r, w: serve(cases, r, w), "127.0.0.1", 0, backlog=1024)
    origin_port, port, state, log = origin.sockets[0].getsockname()[1], free_port(), folder / "state", folder / "log"
    with certified_nginx(folder / "nginx", SITE, NGINX_DIRECTIVES.format(port=origin_port)) as (nginx, origin_ca):
        (folder / "lexgate.toml").write_text(f"[proxy]\nconnect_ports = [{nginx.tls}, {nginx.http2}]\n")
        options = "--config", folder / "lexgate.toml", "--upstream-ca", origin_ca
        routes = make_routes(port, ensure_ca(state), origin_port, nginx)
        command = lexgate_run(port, state, *options, program=(sys.executable, "-c", WITH_OUR_NAMES))
        with listening(command, port, log) as proxy:
            at_rest, start = await sockets_at_rest(proxy.pid, routes[0]), time.monotonic()
            browsing = asyncio.create_task(browse(routes, cases, plan, at_once))
            reloads = await keep_reloading(nginx, until=browsing)
            results, seconds = browsing.result(), time.monotonic() - start
            wrong = print_results(results)
            if proxy.poll() is not None:
                sys.exit(f"The proxy stopped:\n{log.read_text()[-4000:]}")
            left, peak = await sockets_left(proxy.pid, at_rest), peak_megabytes(proxy.pid)
            _, *tracebacks = log.read_text().split("Traceback")
            print(f"{results.total()} requests, {at_once} at once, and {reloads} reloads of nginx in {seconds:.0f} s")
            print(f"{wrong} wrong, {len(tracebacks)} tracebacks, {left} sockets left open")
            print(f"peak {peak:.0f} MB of {MAX_MEGABYTES} allowed, {cpu_seconds(proxy.pid):.0f} s of CPU")
    origin.close()
    if tracebacks:
        print(f"\nTraceback{tracebacks[0][:4000]}")
    return not (wrong or tracebacks or left or peak > MAX_MEGABYTES)


def print_results(results: Results) -> int:
    """A row for each kind and grade, and a column for each route. Gives the number that went wrong."""
    routes = sorted({route for route, _, _ in results})
    print(" " * 24 + "".join(f"{route:>17}" for route in routes))
    for kind, result in sorted({key[1:] for key in results}):
        print(f"{kind:10}{result:14}" + "".join(f"{results[route, kind, result]:17}" for route in routes))
    return sum(count for (_, _, result), count in results.items() if result != RIGHT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--requests", type=int, default=50_000)
    parser.add_argument("--at-once", type=int, default=200, help="how many requests are open at a time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        is_well = asyncio.run(soak(Path(name), options.data, options.requests, options.at_once))
    sys.exit(not is_well)


if __name__ == "__main__":
    main()
