"""A download is read in large pieces, and loses nothing by it."""

import random
import threading
from contextlib import closing

import pytest

from tests.support.clients import Http2
from tests.support.samples import BAD_PAGE, GOOD_PAGE
from tests.support.scripted_http2 import ScriptedH2Origin

FILM = random.Random(0).randbytes(3_000_000)
VIDEO = {"Content-Type": "video/mp4", "Content-Length": str(len(FILM))}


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


def test_a_stalled_download_holds_up_no_page_from_its_site(proxy, certificates):
    def stalling(stream):
        stream.peer.send_headers(stream.id, [(":status", "200"), *VIDEO.items()])
        for start in range(0, 64_000, 16_000):
            stream.peer.send_data(stream.id, FILM[start : start + 16_000])

    with closing(ScriptedH2Origin(certificates)) as origin:
        client = Http2(proxy, origin.url)
        assert client.read(client.start(origin.route(stalling)), 64_000) == FILM[:64_000]
        assert client.get(origin.route(lambda stream: stream.reply(GOOD_PAGE))).body == GOOD_PAGE
