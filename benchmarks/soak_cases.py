"""What the soak asks for, how the origin answers each kind of request, and what the client should then get."""

import asyncio
import gzip
import json
import random
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import brotlicffi

from benchmarks.data import built_in_rules, raw_pages, records
from benchmarks.soak_clients import Reply, reset
from benchmarks.verdict import HTML, judge_body

STALL_SECONDS = 6
# The client leaves, and the origin never finishes: only the proxy can end these.
ABANDONED = "vanish", "no head"
RIGHT = "right"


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
    download = Case("download", noise(5_000_000), False, "application/zip")
    return {
        "page": (20, html("page")),
        "gzip": (20, [Case("gzip", gzip.compress(b, 1), blocked, coding="gzip") for b, blocked in pages]),
        "brotli": (
            8,
            [Case("brotli", brotlicffi.compress(b, quality=3), blocked, coding="br") for b, blocked in pages],
        ),
        "json": (10, [Case("json", body, blocked, "application/json") for body, blocked in as_json]),
        "image": (35, [Case("image", noise(size), False, "image/png") for size in (2_000, 30_000)]),
        "download": (0.5, [download]),
        "large": (0.8, large),
        "bomb": (0.1, [Case("bomb", zlib.compress(b"<p>" * 50_000_000), False, coding="deflate")]),
        "stall": (2, html("stall")),
        "reset": (2, html("reset")),
        "slow": (0.4, [replace(case, kind="slow") for case in (download, *large, *html("page")[:2])]),
        "vanish": (0.7, [replace(case, kind="vanish") for case in (download, *html("page")[:2])]),
        "no head": (0.3, [Case("no head", b"", False)]),
        "dead name": (0.2, [Case("dead name", b"", False)]),
    }


async def serve(cases: list[Case], reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            case = cases[int(head.split()[1][1:])]
            length = len(case.body) + (case.kind in ("stall", "reset", "vanish"))
            fields = f"Content-Type: {case.content_type}\r\nContent-Encoding: {case.coding}\r\nContent-Length: {length}"
            if case.kind != "no head":
                writer.write(f"HTTP/1.1 200 OK\r\n{fields}\r\n\r\n".encode() + case.body)
                await writer.drain()
            if case.kind == "stall":
                await asyncio.sleep(STALL_SECONDS)
                writer.write(b" ")
            elif case.kind == "reset":
                await asyncio.sleep(1)
                reset(writer)
                break
            elif case.kind in ABANDONED:
                await reader.read()
    writer.transport.abort()


def grade(case: Case, reply: Reply) -> str:
    """`RIGHT`, or what went wrong."""
    if case.kind == "dead name":
        return RIGHT if reply.status == 502 and b"Lexgate" in reply.body else "NO ERROR PAGE"
    if reply.status == 502:
        return RIGHT if case.kind == "reset" else "502 BY NGINX" if b"<center>nginx" in reply.body else "502"
    if reply.verdict.startswith("block"):
        if not (case.blocked and reply.verdict.startswith("block; reason=content")):
            return "WRONG VERDICT"
        return RIGHT if reply.is_whole else "CUT"
    if case.blocked and len(reply.body) >= len(case.body):
        return "WRONG VERDICT"
    sent = case.body + b" " * (case.kind == "stall")
    if reply.is_whole:
        return RIGHT if reply.status == 200 and reply.body == sent and case.kind != "reset" else "ALTERED"
    if not sent.startswith(reply.body):
        return "ALTERED"
    # A reset can destroy data in flight, and with it the words that would have blocked the page.
    return RIGHT if case.kind == "reset" else "CUT"
