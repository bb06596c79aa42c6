"""A download is read in large pieces, and loses nothing by it."""

import http.client
import itertools
import random
import signal
import socket
import sys
import threading
from contextlib import closing

import pytest

from tests.support.clients import Http2
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE
from tests.support.scripted_http2 import ScriptedH2Origin

FILM = random.Random(0).randbytes(3_000_000)
VIDEO = {"Content-Type": "video/mp4", "Content-Length": str(len(FILM))}
# It sets how long the kernel may gather a download, and says at SIGUSR1 whether any buffer is charged to the budget.
PROBED = """
import gc, signal
from lexgate.cli import main
from proxy_addon.filtering.memory_budget import MemoryBudget
from proxy_addon.mitm.patches import large_reads
def report(*_):
    print("charged:", any(one.is_watching for one in gc.get_objects() if type(one) is MemoryBudget), flush=True)
signal.signal(signal.SIGUSR1, report)
large_reads._PATIENCE_SECONDS = {patience}
main()
"""


@pytest.mark.parametrize("site", ["tls_origin", "h2_origin"])
def test_films_and_pages_on_one_connection_arrive_byte_for_byte(proxy, request, site):
    origin = request.getfixturevalue(site)
    film = origin.serve(FILM, {"Content-Type": "video/mp4"} if site == "tls_origin" else VIDEO)
    client = Http2(proxy, film)
    assert client.get(film).body == FILM
    streams = [client.start(url) for url in (film, origin.serve(GOOD_PAGE), film, origin.serve(BAD_PAGE))]
    *allowed, blocked = map(client.whole, streams)
    assert [answer.body for answer in allowed] == [FILM, GOOD_PAGE, FILM] and blocked.status == 403


def test_the_last_bytes_before_a_stall_are_not_left_in_the_kernel(proxy, any_origin):
    """The site sends each part only once the client has the one before."""
    parts, is_taken = [FILM[:100_000], FILM[100_000:100_010], FILM[100_010:]], threading.Semaphore(0)

    def stalling(request):
        request.head(200, VIDEO)
        for part in parts:
            request.sock.sendall(part)
            is_taken.acquire(timeout=60)

    response = proxy.open(any_origin.route(stalling))
    for part in parts:
        assert response.read(len(part)) == part
        is_taken.release()


def test_a_stalled_download_holds_up_no_page_from_its_site(tmp_path, certificates):
    def stalling(stream):
        stream.peer.send_headers(stream.id, [(":status", "200"), *VIDEO.items()])
        for start in range(0, 24_000, 8000):  # The first TLS record is full, and has the whole of the first frame.
            stream.peer.send_data(stream.id, FILM[start : start + 8000])

    with probed(tmp_path, certificates, patience=600) as proxy, closing(ScriptedH2Origin(certificates)) as origin:
        client = Http2(proxy, origin.url)
        assert client.read(client.start(origin.route(stalling)), 8000).startswith(FILM[:8000])
        assert client.get(origin.route(lambda stream: stream.reply(GOOD_PAGE))).body == GOOD_PAGE
        client.sock.close()


def test_no_more_is_awaited_than_an_origin_has_window_for(tmp_path, certificates, h2_origin):
    has_begun = threading.Event()

    def film():
        yield FILM[: 1 << 14]
        has_begun.wait(60)
        yield FILM[1 << 14 :]

    with probed(tmp_path, certificates, patience=600) as proxy:
        client = Http2(proxy, h2_origin.url)
        for _ in range(5):
            has_begun.clear()
            client.read(stream := client.start(h2_origin.route(lambda _: (200, VIDEO, film()))), 1 << 14)
            has_begun.set()
            assert client.whole(stream).body == FILM


def test_an_answer_that_keeps_step_with_its_upload_is_not_gathered(tmp_path, certificates):
    fields = "".join(f"{name}: {value}\r\n" for name, value in VIDEO.items())
    parts = [FILM[start : start + 50_000] for start in range(0, len(FILM), 50_000)]
    with probed(tmp_path, certificates, patience=600) as proxy, socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        listener.settimeout(20)
        with socket.create_connection((proxy.host, proxy.port), 20) as client:
            client.sendall(f"PUT {url} HTTP/1.1\r\nHost: 127.0.0.1\r\n{fields}\r\n".encode() + parts[0])
            with listener.accept()[0] as origin, closing(http.client.HTTPResponse(client)) as response:
                origin.sendall(f"HTTP/1.1 200 OK\r\n{fields}\r\n".encode() + parts[0])
                response.begin()
                for part, following in itertools.pairwise(parts[:5]):
                    assert response.read(len(part)) == part
                    client.sendall(following)
                    origin.sendall(following)


@pytest.mark.parametrize("site", ["tls_origin", "h2_origin"])
def test_an_idle_connection_keeps_none_of_the_budget(tmp_path, certificates, request, site):
    def is_free():
        proxy.lines.clear()
        proxy.process.send_signal(signal.SIGUSR1)
        return proxy.said("charged") == "False"

    film = request.getfixturevalue(site).serve(FILM, {"Content-Type": "video/mp4"} if site == "tls_origin" else VIDEO)
    with probed(tmp_path, certificates, patience=0.05) as proxy:
        client = Http2(proxy, film)
        assert client.get(film).body == FILM
        wait_for(is_free)


def probed(folder, certificates, patience):
    program = [sys.executable, "-c", PROBED.format(patience=patience)]
    return Proxy(folder, "--upstream-ca", certificates / "ca.pem", program=program)
