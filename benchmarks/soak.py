"""Mixed requests on many connections, with origins that stall and reset: wrong verdicts, crashes and memory."""

import argparse
import asyncio
import gzip
import json
import random
import socket
import struct
import sys
import tempfile
import time
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import brotlicffi

from benchmarks.data import DEFAULT_DATA, built_in_rules, raw_pages, records
from benchmarks.processes import cpu_seconds, free_port, lexgate_run, listening, peak_megabytes
from benchmarks.verdict import HTML, judge_body

STALL_SECONDS = 6
# The run ends by itself even if the proxy hangs.
REQUEST_TIMEOUT = 120


@dataclass(frozen=True)
class Case:
    kind: str
    body: bytes
    blocked: bool
    content_type: str = "text/html; charset=utf-8"
    coding: str = "identity"


def make_cases(data: Path) -> dict[str, tuple[float, list[Case]]]:
    """For each kind of request, its share in a hundred and its cases. The right verdict is that of the whole page."""
    rules = built_in_rules()
    articles = [f"<p>{record['text']}".encode() for record in records(data, "pages/gun_violence_news")[:60]]
    pages = [(body, judge_body(rules, body, HTML).blocked) for body in raw_pages(data)[:120] + articles]
    bad = next(body for body, blocked in pages[120:] if blocked)
    noise = random.Random(0).randbytes
    posts = json.dumps([{"id": n, "url": f"https://a.test/{n}"} for n in range(200)]).encode()
    as_json = [(posts, False), (json.dumps({"html": bad.decode()}).encode(), True)]

    def html(kind: str) -> list[Case]:
        return [Case(kind, body, blocked) for body, blocked in pages]

    large = [Case("large", body.ljust(6_000_000), blocked) for body, blocked in (pages[0], (bad, True))]
    return {
        "page": (20, html("page")),
        "gzip": (20, [Case("gzip", gzip.compress(b, 1), blocked, coding="gzip") for b, blocked in pages]),
        "brotli": (
            8,
            [Case("brotli", brotlicffi.compress(b, quality=3), blocked, coding="br") for b, blocked in pages],
        ),
        "json": (10, [Case("json", body, blocked, "application/json") for body, blocked in as_json]),
        "image": (36.6, [Case("image", noise(size), False, "image/png") for size in (2_000, 30_000)]),
        "download": (0.5, [Case("download", noise(5_000_000), False, "application/zip")]),
        "large": (0.8, large),
        "bomb": (0.1, [Case("bomb", zlib.compress(b"<p>" * 50_000_000), False, coding="deflate")]),
        "stall": (2, html("stall")),
        "reset": (2, html("reset")),
    }


async def serve(cases: list[Case], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            case = cases[int(head.split()[1][1:])]
            length = len(case.body) + (case.kind in ("stall", "reset"))
            fields = f"Content-Type: {case.content_type}\r\nContent-Encoding: {case.coding}\r\nContent-Length: {length}"
            writer.write(f"HTTP/1.1 200 OK\r\n{fields}\r\n\r\n".encode() + case.body)
            await writer.drain()
            if case.kind == "stall":
                await asyncio.sleep(STALL_SECONDS)
                writer.write(b" ")
            elif case.kind == "reset":
                await asyncio.sleep(1)
                writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                break
    writer.transport.abort()


async def outcome(case: Case, reader: asyncio.StreamReader) -> tuple[str, bool]:
    """What came of a request, and whether the connection can be used again."""
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    length = int(head.partition(b"content-length:")[2].split()[0])
    try:
        body = await reader.readexactly(length)
    except asyncio.IncompleteReadError as cut:
        # A reset can destroy data in flight. Then the page must have been cut short, and otherwise unchanged.
        whole = len(cut.partial) == len(case.body)
        fair = case.kind == "reset" and case.body.startswith(cut.partial) and not (case.blocked and whole)
        return "right" if fair else "WRONG", False
    if head.startswith(b"http/1.1 502") and case.kind == "reset":
        return "right", False
    if case.blocked:
        return "right" if b"x-lexgate-verdict: block; reason=content" in head else "WRONG", True
    return "right" if body == case.body + b" " * (case.kind == "stall") else "WRONG", True


async def drive(port: int, data: Path, requests: int, connections: int) -> Counter[tuple[str, str]]:
    kinds = make_cases(data).values()
    cases = [case for _, group in kinds for case in group]
    weights = [share / len(group) for share, group in kinds for _ in group]
    plan = random.Random(1).choices(range(len(cases)), weights, k=requests)
    origin = await asyncio.start_server(lambda r, w: serve(cases, r, w), "127.0.0.1", 0, backlog=1024)
    host = f"127.0.0.1:{origin.sockets[0].getsockname()[1]}"
    results: Counter[tuple[str, str]] = Counter()

    async def client() -> None:
        while plan:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            reusable = True
            while plan and reusable:
                number = plan.pop()
                writer.write(f"GET http://{host}/{number} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
                try:
                    result, reusable = await asyncio.wait_for(outcome(cases[number], reader), REQUEST_TIMEOUT)
                except (OSError, asyncio.IncompleteReadError):
                    result, reusable = "FAILED", False
                results[cases[number].kind, result] += 1
            writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    origin.close()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--requests", type=int, default=50_000)
    parser.add_argument("--connections", type=int, default=200)
    options, port = parser.parse_args(), free_port()
    with (
        tempfile.TemporaryDirectory() as name,
        listening(lexgate_run(port, Path(name)), port, Path(name, "log")) as proxy,
    ):
        start = time.monotonic()
        results = asyncio.run(drive(port, options.data, options.requests, options.connections))
        crashes = Path(name, "log").read_text().count("Traceback")
        peak = peak_megabytes(proxy.pid)
        for (kind, result), count in sorted(results.items()):
            print(f"{kind:9} {result:7} {count:6}")
        wrong = sum(count for (_, result), count in results.items() if result != "right")
        print(f"{results.total()} requests on {options.connections} connections in {time.monotonic() - start:.0f} s")
        print(f"{wrong} wrong, {crashes} crashes, peak {peak:.0f} MB, {cpu_seconds(proxy.pid):.0f} s of CPU")
    sys.exit(bool(wrong or crashes or peak > 300))


if __name__ == "__main__":
    main()
