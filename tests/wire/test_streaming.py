"""Large and slow pages are judged as they come, and everything else flows untouched."""

import gzip
import hashlib
import http.client
import os
import socket
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import brotlicffi
import pytest

from model.text.codings import zstd
from tests.support.origin import HTML
from tests.support.proxy import H2Client, Proxy, read_head, wait_for
from tests.support.samples import BAD, BAD_PAGE, GOOD, GOOD_PAGE

VIOLENCE = "block; reason=content; category=violence"
MEGABYTE = os.urandom(1 << 20)
BINARY = {"Content-Type": "application/octet-stream"}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads memory use from /proc")


def in_steps(origin, first, *later, headers=HTML):
    """Serve `first`, then each later piece once the test has released the semaphore. The body never ends."""
    go = threading.Semaphore(0)

    def handler(request):
        request.head(200, headers, Transfer_Encoding="chunked")
        request.chunk(first)
        for piece in later:
            go.acquire(timeout=60)
            request.chunk(piece)
        request.sock.recv(1)
        return "close"

    return origin.route(handler), go


def test_a_page_that_never_ends_is_judged_on_what_has_come(proxy, origin):
    bad, _ = in_steps(origin, b"<p>" + BAD.encode())
    good, go = in_steps(origin, b"<p>" + GOOD.encode(), b" and more ", BAD.encode() * 3)
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(proxy.get, bad)
        response = proxy.open(good)
        assert blocked.result().verdict == VIOLENCE
    assert response.read(3 + len(GOOD.encode())) == b"<p>" + GOOD.encode()
    go.release()
    assert response.read(10) == b" and more "
    go.release()
    with pytest.raises(http.client.IncompleteRead) as cut:
        response.read()
    assert cut.value.partial == b""
    assert proxy.logged(good).startswith(VIOLENCE)


def test_a_large_page_is_cut_when_its_verdict_turns(proxy, any_origin):
    url = any_origin.serve(GOOD_PAGE + b" " * 6_000_000 + BAD_PAGE * 3)
    with pytest.raises(http.client.IncompleteRead) as cut:
        proxy.get(url)
    assert cut.value.partial.startswith(GOOD_PAGE) and b"homicide" not in cut.value.partial


def test_four_mebibytes_are_held(proxy, origin):
    assert proxy.get(origin.serve(BAD_PAGE.rjust(4 << 20))).verdict == VIOLENCE


def test_past_the_ceiling_the_rest_streams_and_the_verdict_says_so(proxy, origin):
    body = GOOD_PAGE + b" " * (33 << 20) + BAD_PAGE
    url = origin.serve(body)
    assert proxy.get(url).body == body
    assert proxy.logged(url) == "allow; reason=ceiling"


def test_a_page_whose_origin_hangs_up(proxy, any_origin):
    def cut_short(body):
        return any_origin.route(lambda r: r.head(Content_Length=99_999) or r.sock.sendall(body) or "close")

    assert proxy.get(cut_short(BAD_PAGE)).verdict == VIOLENCE
    with pytest.raises(http.client.IncompleteRead) as cut:
        proxy.get(cut_short(GOOD_PAGE))
    assert cut.value.partial == GOOD_PAGE


@pytest.mark.parametrize("content_type", ["text/event-stream", "application/x-ndjson", "video/mp4", "application/zip"])
def test_streams_are_not_held(proxy, any_origin, content_type):
    url, go = in_steps(any_origin, b"data: 1\n\n", b"data: 2\n\n", headers={"Content-Type": content_type})
    response = proxy.open(url, connection=proxy.connect(url, timeout=4))  # under the time that a page is held
    assert response.read(9) == b"data: 1\n\n"
    go.release()
    assert response.read(9) == b"data: 2\n\n"


def test_responses_without_a_body_keep_the_connection_usable(proxy, any_origin):
    def hinted(request):
        request.sock.sendall(b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n")
        request.reply(GOOD_PAGE)

    connection = proxy.connect(any_origin.url)
    head = proxy.get(any_origin.serve(BAD_PAGE), method="HEAD", connection=connection)
    assert (head.status, head.headers["content-length"]) == (200, str(len(BAD_PAGE)))
    assert proxy.get("/".join([any_origin.url, "x"]), {"Host": "x.com"}, "HEAD", connection=connection).status == 403
    for status in (204, 304):
        url = any_origin.route(lambda request, status=status: request.head(status))
        assert proxy.get(url, connection=connection).status == status
        assert proxy.logged(url) == "allow; reason=no_body"
    assert proxy.get(any_origin.route(hinted), connection=connection).body == GOOD_PAGE


def checksum(pieces):
    digest = hashlib.sha1()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


@linux_only
def test_a_500_mb_download_leaves_memory_flat(proxy, origin):
    def download(request):
        request.head(200, BINARY, Content_Length=500 << 20)
        for _ in range(500):
            request.sock.sendall(MEGABYTE)

    before = proxy.peak_memory(reset=True)
    response = proxy.open(origin.route(download))
    assert checksum(iter(lambda: response.read(1 << 20), b"")) == checksum([MEGABYTE] * 500)
    assert proxy.peak_memory() - before < 30


@linux_only
@pytest.mark.parametrize("headers", [{"Content-Length": str(200 << 20)}, {}], ids=["length", "chunked"])
def test_a_200_mb_upload_leaves_memory_flat(proxy, origin, headers):
    url = origin.route(lambda request: request.reply(checksum(request.body()).encode()))
    before = proxy.peak_memory(reset=True)
    assert proxy.get(url, headers, "PUT", iter([MEGABYTE] * 200)).body.decode() == checksum([MEGABYTE] * 200)
    refused = proxy.get(url, {**headers, "Host": "x.com"}, "PUT", iter([MEGABYTE] * 200))
    assert (refused.status, len(origin.requests)) == (403, 1)
    assert proxy.peak_memory() - before < 30


def test_the_answer_to_a_streamed_upload_is_read(proxy, any_origin):
    url = any_origin.route(lambda request: checksum(request.body()) and request.reply(BAD_PAGE))
    assert proxy.get(url, method="POST", body=MEGABYTE).verdict == VIOLENCE


def test_a_websocket_echoes(proxy, any_origin):
    def echo(request):
        request.head(101, {"Upgrade": "websocket", "Connection": "Upgrade"})
        while frame := request.file.read(11):
            request.sock.sendall(b"\x81\x05" + frame[6:])
        return "close"

    path = any_origin.route(echo).removeprefix(any_origin.url)
    sock, _ = proxy.tunnel(any_origin.host, any_origin.port)
    if any_origin.url.startswith("https"):
        sock = proxy.context().wrap_socket(sock, server_hostname=any_origin.host)
    upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
    sock.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{upgrade}\r\n\r\n".encode())
    assert b" 101 " in read_head(sock)
    for message in (b"hello", b"again"):
        sock.sendall(b"\x81\x85\0\0\0\0" + message)
        assert sock.recv(7) == b"\x81\x05" + message


@pytest.mark.parametrize("kind", ["h2_origin", "tls_origin"])
def test_http2_streams_are_judged_apart(proxy, request, kind):
    origin = request.getfixturevalue(kind)
    client = H2Client(proxy, origin)
    late = GOOD_PAGE + b" " * 6_000_000 + BAD_PAGE * 3
    bodies = [BAD_PAGE, GOOD_PAGE, BAD_PAGE + b" " * 9_000_000, late, GOOD_PAGE]
    streams = [client.ask(origin.serve(body)) for body in bodies]
    answers = [client.answer(stream) for stream in streams]
    assert [answer.status for answer in answers] == [403, 200, 403, 200, 200]
    assert [client.ended[stream] for stream in streams] == ["whole", "whole", "whole", "reset", "whole"]
    assert answers[1].body == answers[4].body == GOOD_PAGE and b"homicide" not in answers[3].body
    assert client.answer(client.ask(origin.serve(GOOD_PAGE))).body == GOOD_PAGE


def test_a_range_over_http2_is_judged_as_the_whole(proxy, h2_origin):
    def sliced(body):
        part = (206, {**HTML, "Content-Range": f"bytes 0-9/{len(body)}"}, [body[:10]])
        return h2_origin.route(lambda asked: part if "range" in asked else (200, HTML, [body]))

    client = H2Client(proxy, h2_origin)
    bad, good = (client.ask(sliced(body), [("range", "bytes=0-9")]) for body in (BAD_PAGE, GOOD_PAGE))
    assert (client.answer(bad).status, client.answer(good).body) == (403, GOOD_PAGE)


def settles(measure):
    """The value of `measure` once it has stopped growing."""
    seen = []
    return wait_for(lambda: seen.append(measure()) or (len(seen) > 60 and seen[-60] == seen[-1] and seen[-1]))


@pytest.mark.parametrize("kind", ["h2_origin", "tls_origin"])
def test_an_http2_client_that_grants_no_window_pauses_only_that_download(proxy, request, kind):
    origin, sent = request.getfixturevalue(kind), []
    pieces = (sent.append(1) or MEGABYTE for _ in range(60))

    def over_http1(request):
        request.head(200, BINARY, Content_Length=60 << 20)
        for piece in pieces:
            request.sock.sendall(piece)

    client = H2Client(proxy, origin)
    download = client.ask(origin.route((lambda _: (200, BINARY, pieces)) if kind == "h2_origin" else over_http1))
    client.starved.add(download)
    client.receive()
    assert settles(lambda: len(sent)) < 25
    assert client.answer(client.ask(origin.serve(GOOD_PAGE))).body == GOOD_PAGE
    client.feed(download)
    assert client.answer(download).body == MEGABYTE * 60


def test_an_http2_upload_goes_at_the_origins_pace(proxy, h2_origin):
    url = h2_origin.serve(GOOD_PAGE)
    client = H2Client(proxy, h2_origin)
    stream = client.ask(url, method="POST", end=False)
    assert client.upload(stream, 20 << 20) == 20 << 20
    assert (client.answer(stream).body, h2_origin.received) == (GOOD_PAGE, 20 << 20)
    h2_origin.takes_uploads = False
    assert client.upload(client.ask(url, method="POST", end=False), 60 << 20) < 8 << 20


def test_an_http2_upload_of_unknown_length_reaches_an_http1_origin(proxy, tls_origin):
    url = tls_origin.route(lambda request: request.reply(b"%d" % sum(map(len, request.body()))))
    client = H2Client(proxy, tls_origin)
    stream = client.ask(url, method="POST", end=False)
    client.upload(stream, 300_000)
    assert client.answer(stream).body == b"300000"
    assert client.answer(client.ask(url)).body == b"0"
    assert "transfer-encoding" not in tls_origin.requests[-1].headers


def bomb(coding, start, filler):
    """A body that inflates to a gigabyte."""
    block = filler * ((1 << 20) // len(filler))
    if coding == "gzip":
        return gzip.compress(start) + gzip.compress(block) * 1024
    if coding == "zstd":
        return zstd.compress(start) + zstd.compress(block * 8) * 128
    if coding == "gzip, gzip":
        return gzip.compress(bomb("gzip", start, filler))
    compressor = brotlicffi.Compressor(quality=2, lgwin=24)
    return b"".join([compressor.process(start), *(compressor.process(block) for _ in range(1024)), compressor.finish()])


@linux_only
@pytest.mark.parametrize(
    ("coding", "start", "filler"),
    [
        ("gzip", b"", b" "),
        ("gzip, gzip", b"", b"q "),
        ("zstd", b"", b"<p>"),
        ("br", b"<script>", "😀<a".encode()),
        ("zstd", b"<!--", b"x"),
        ("zstd", b"<script type=application/json>", b'"a b c d e f g",'),
    ],
)
def test_a_bomb_costs_bounded_memory(proxy, origin, coding, start, filler):
    body = bomb(coding, GOOD_PAGE + start, filler)
    url = origin.serve(body, {**HTML, "Content-Encoding": coding})
    before = proxy.peak_memory(reset=True)
    assert proxy.get(url).body == body
    assert proxy.logged(url) == "allow; reason=ceiling"
    assert proxy.peak_memory() - before < 100


def test_a_costly_page_lets_others_through_meanwhile(proxy, origin):
    costly = origin.serve(zlib.compress(b"<p>" * 10_000_000), {**HTML, "Content-Encoding": "deflate"})
    quick, served = origin.serve(GOOD_PAGE), 0
    connection = proxy.connect(quick)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(proxy.get, costly)
        wait_for(lambda: origin.requests)
        while not slow.done():
            served += proxy.get(quick, connection=connection).status == 200
    assert served >= 3


@linux_only
def test_when_the_budget_is_full_held_pages_are_judged_early(tmp_path, origin):
    script = "from proxy_addon.filtering import response; response.HOLD_SECONDS = 600"
    script += "; from lexgate.cli import main; main()"
    urls = [in_steps(origin, start.ljust(4_000_000))[0] for start in (BAD_PAGE, GOOD_PAGE)] * 40
    with Proxy(tmp_path, program=[sys.executable, "-c", script]) as proxy:
        before = proxy.peak_memory(reset=True)
        clients = [socket.create_connection((proxy.host, proxy.port)) for _ in urls]
        for client, url in zip(clients, urls, strict=True):
            client.sendall(f"GET {url} HTTP/1.1\r\nHost: {origin.host}\r\n\r\n".encode())
            client.setblocking(False)

        def statuses():
            found = {}
            for number, client in enumerate(clients):
                try:
                    found[number] = int(client.recv(12, socket.MSG_PEEK)[9:])
                except BlockingIOError:
                    continue
            return found

        early = wait_for(lambda: len(statuses()) >= 50 and statuses())
        assert all(status == (200 if number % 2 else 403) for number, status in early.items())
        settles(proxy.peak_memory)
        assert proxy.peak_memory() - before < 170  # of the 320 MB on offer
        assert proxy.get(origin.serve(BAD_PAGE)).verdict == VIOLENCE
        for client in clients:
            client.close()


def test_pipelined_requests_are_answered_in_order(proxy, origin):
    urls = [origin.serve(GOOD_PAGE), origin.serve(BAD_PAGE), origin.serve(b"GIF89a", {"Content-Type": "image/gif"})] * 5
    urls += ["http://lexgate.test/blocked"] * 300
    with socket.create_connection((proxy.host, proxy.port), timeout=30) as client, client.makefile("rb") as file:
        client.sendall("".join(f"GET {url} HTTP/1.1\r\nHost: a\r\n\r\n" for url in urls).encode())
        statuses = []
        for _ in urls:
            statuses.append(int(file.readline().split()[1]))
            file.read(int(http.client.parse_headers(file)["content-length"]))
    assert statuses == [200, 403, 200] * 5 + [403] * 300
