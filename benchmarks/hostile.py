"""CPU time to reach a verdict on bodies made to be costly. The endless ones are fed until reading stops."""

import itertools
import random
import time
import zlib
from collections.abc import Iterable, Iterator

from benchmarks.data import built_in_rules
from model.text.codings import PIECE
from model.text.media import parse_content_type
from proxy_addon.filtering.content import ContentScan
from proxy_addon.filtering.rules import Rules

HTML, JSON = "text/html; charset=utf-8", "application/json"
SCRIPT, EVENTS = "text/javascript", "text/event-stream"


def endless(unit: str | bytes, start: str = "") -> Iterable[bytes]:
    data = unit.encode() if isinstance(unit, str) else unit
    return itertools.chain([start.encode()], itertools.repeat(data * max(1, PIECE // len(data))))


def ever_new(pattern: str, letters: str) -> Iterator[bytes]:
    """Made beforehand, and too varied for any cache."""
    rng = random.Random(0)
    words = ["".join(rng.choices(letters, k=5)) for _ in range(60_000)]
    return itertools.cycle(["".join(map(pattern.format, words)).encode()])


def bodies() -> dict[str, tuple[str, Iterable[bytes]]]:
    return {
        "100,000 nested divs": (HTML, [b"<div>" * 100_000]),
        "3,000 open <b>, 3,000 <p>": (HTML, [b"<b>" * 3000 + b"<p>" * 3000]),
        "50,000 attributes": (HTML, [b"<p " + b" ".join(b"a%d=1" % n for n in range(50_000)) + b">"]),
        "endless spaces": (HTML, endless(" ")),
        "endless tags": (HTML, endless("<p>")),
        "endless inputs": (HTML, endless("<input placeholder=a>")),
        "endless <noscript>": (HTML, endless("<noscript>a</noscript>")),
        "endless frames": (HTML, endless("<iframe srcdoc=a></iframe>")),
        "endless <meta": ("text/html", endless("<meta ")),
        "endless '<'": (HTML, endless("< ")),
        "endless entities": (HTML, endless("&amp")),
        "endless script": (HTML, endless("a<b;", "<script>")),
        "endless comment": (HTML, endless("x", "<!--")),
        "endless short words": (HTML, endless("a ")),
        "endless selected words": (HTML, endless("gun shot ")),
        "endless accented words": (HTML, ever_new("{} ", "áéíóúàèìòùâêîôûäëïö")),
        "endless combining marks": (HTML, endless("\u0301\u0323", "a")),
        "endless ligatures": (HTML, endless("\ufdfa")),
        "endless invalid bytes": ("text/html", endless(b"\xff", " " * 40_000)),
        "endless XML tags": ("text/xml", endless("<script ")),
        "endless JSON strings": (JSON, ever_new('"a b c d {}",', "abcdefghijklmnop")),
        "endless JSON markup": (JSON, ever_new('"<b>a b c {}",', "abcdefghijklmnop")),
        "endless JSON string": (JSON, endless("aaaaaaaa", '"')),
        "endless JSON escapes": (JSON, endless("\\x ", '"')),
        "endless data in a script": (
            HTML,
            itertools.chain([b"<script>a=["], ever_new('"a b c d {}",', "abcdefghijklmnop")),
        ),
        "endless scripts with data": (HTML, ever_new('<script>["a b c d {}"]</script>', "abcdefghijklmnop")),
        "endless string in a script": (SCRIPT, endless("\\x41 ", '["')),
        "endless events": (EVENTS, ever_new("data: {}\n\n", "abcdefghijklmnop")),
        "endless fields in events": (EVENTS, ever_new('data: {{"{0}":"a b c {0}"}}\n\n', "abcdefghijklmnop")),
        "endless blank lines": (EVENTS, endless("\n")),
    }


# Each is a type, a start, and a small piece that takes a number.
DRIPS = {
    "a chatbot's words": (EVENTS, "", 'data: {{"id":"a1","delta":" w{}"}}\n\n'),
    "heartbeats": (EVENTS, "", ": {}\n\n"),
    "JSON lines": ("application/x-ndjson", "", '{{"n":{0},"response":" w{0}"}}\n'),
    "a line of JSON": ("application/x-ndjson", '{"a":"', "{}}}"),
    "a JSON string": (JSON, '{"a":"', '\\"{}'),
    "a page's words": (HTML, "<p>", "w{} "),
    "a page near a threshold": (HTML, "<p>police said a man was injured in a shooting ", "w{} "),
    "a tag": (HTML, "<p ", "a{} "),
    "a string in a script": (SCRIPT, '["', "w{} "),
}


def drip(rules: Rules, name: str, pieces: int) -> float:
    """CPU time a piece, for a body that is judged after each, as a released one is."""
    content_type, first, piece = DRIPS[name]
    scan = ContentScan(rules, rules.everyone_else.thresholds, parse_content_type(content_type), None)
    start = time.process_time()
    for text in itertools.chain([first], map(piece.format, range(pieces))):
        for _ in scan.feed(text.encode()):
            pass
        scan.judge(ended=False)
    return (time.process_time() - start) / pieces


def main() -> None:
    rules = built_in_rules()
    for name, (content_type, pieces) in bodies().items():
        scan, packer, spent = (
            ContentScan(rules, rules.everyone_else.thresholds, parse_content_type(content_type), ["deflate"]),
            zlib.compressobj(1),
            0.0,
        )
        for piece in pieces:
            data = packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
            start = time.process_time()
            for _ in scan.feed(data):
                pass
            spent += time.process_time() - start
            if scan.reader.stopped:
                break
        start = time.process_time()
        reason = scan.judge(ended=True).reason
        spent += time.process_time() - start
        print(f"{name:28} {spent:5.2f} s  {scan.reader.size / 2**20:5.1f} MiB read  {reason}")
    counts = 500, 5000, 50_000
    print(f"\nMicroseconds a piece, in {', '.join(map(str, counts))} pieces")
    for name in DRIPS:
        print(f"{name:28}", *(f"{drip(rules, name, count) * 1e6:5.0f}" for count in counts))


if __name__ == "__main__":
    main()
