"""Connections to HTTP/1.1 origins: kept for the next request, never in its way, and replaced if they have died."""

import socket
import struct
import threading
from contextlib import suppress

import pytest

from tests.support.clients import Http1, Http2, is_error_page
from tests.support.origin import HTML
from tests.support.proxy import wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

VIOLENCE = "block; reason=content; category=violence"


@pytest.fixture(params=[("origin", Http1), ("tls_origin", Http1), ("tls_origin", Http2)], ids=["plain", "tls", "http2"])
def used(request, proxy):
    """A client and an origin, with an idle connection between the proxy and the origin."""
    origin = request.getfixturevalue(request.param[0])
    client = request.param[1](proxy, origin.url)
    assert client.get(origin.serve(GOOD_PAGE)).body == GOOD_PAGE
    origin.requests.clear()
    return client, origin


def close(_):
    return "close"


def reset(request):
    request.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    return "close"


def failing_once(origin, failure, page=GOOD_PAGE):
    handlers = [failure]
    return origin.route(lambda request: handlers.pop()(request) if handlers else request.reply(page))


@pytest.mark.parametrize(("method", "failure"), [("GET", close), ("GET", reset), ("HEAD", close)])
def test_a_safe_request_is_sent_again_if_its_connection_had_died(used, method, failure):
    client, origin = used
    answer = client.get(failing_once(origin, failure), method)
    assert (answer.status, answer.body) == (200, GOOD_PAGE if method == "GET" else b"")
    first, second = origin.requests
    assert (second.method, second.path, second.headers) == (method, first.path, first.headers)


def test_the_answer_to_the_second_attempt_is_judged(used):
    client, origin = used
    answer = client.get(failing_once(origin, close, BAD_PAGE))
    assert (answer.status, answer.verdict) == (403, VIOLENCE)


def test_it_is_sent_again_only_once(used):
    client, origin = used
    answer = client.get(origin.route(close))
    assert len(origin.requests) == 2
    assert is_error_page(answer), answer


@pytest.mark.parametrize(("method", "body"), [("POST", b"order=1"), ("POST", None), ("PATCH", b"order=1")])
def test_an_unsafe_request_is_not_sent_again(used, method, body):
    client, origin = used
    answer = client.get(failing_once(origin, close), method, body)
    assert len(origin.requests) == 1
    assert is_error_page(answer), answer


def test_a_request_whose_answer_had_begun_is_not_sent_again(used):
    client, origin = used
    url = failing_once(origin, lambda r: r.head(Content_Length=99_999) or r.sock.sendall(BAD_PAGE) or "close")
    assert (client.get(url).verdict, len(origin.requests)) == (VIOLENCE, 1)


def test_a_post_after_the_origin_has_closed_takes_a_new_connection(proxy, used):
    client, origin = used
    assert client.get(origin.route(lambda request: request.reply(GOOD_PAGE) or "close")).body == GOOD_PAGE
    wait_for(lambda: origin.requests[0].sock.fileno() == -1)
    assert proxy.get(origin.serve(GOOD_PAGE)).status == 200  # By now the proxy has seen the connection end.
    assert client.get(origin.serve(GOOD_PAGE), "POST", b"order=1").status == 200


@pytest.mark.parametrize("at_once", [1, 6])
def test_an_http2_clients_requests_share_connections(proxy, tls_origin, at_once):
    client = Http2(proxy, tls_origin.url)
    for start in range(0, 60, at_once):
        pages = [GOOD_PAGE + b"%d" % number for number in range(start, start + at_once)]
        streams = [client.start(tls_origin.serve(page)) for page in pages]
        assert [client.whole(stream).body for stream in streams] == pages
    assert tls_origin.connections <= at_once + 1


def test_sixty_requests_at_once_each_get_their_own_answer(proxy, tls_origin):
    client = Http2(proxy, tls_origin.url)
    pages = [GOOD_PAGE + b"%d" % number for number in range(60)]
    for _ in range(2):
        streams = [client.start(tls_origin.serve(page)) for page in pages]
        assert [client.whole(stream).body for stream in streams] == pages
    assert tls_origin.connections < 120


def test_a_connection_is_reused_after_any_complete_exchange(proxy, tls_origin):
    def chunked(request):
        request.head(Transfer_Encoding="chunked")
        request.chunk(GOOD_PAGE)
        request.chunk(b"")

    client, page = Http2(proxy, tls_origin.url), tls_origin.serve(GOOD_PAGE)
    echo = tls_origin.route(lambda request: request.reply(b"".join(request.body())))
    assert client.get(tls_origin.route(chunked)).body == GOOD_PAGE
    assert client.get(page, "HEAD").status == 200
    assert client.get(tls_origin.route(lambda request: request.head(304))).status == 304
    assert client.get(echo, "POST", b"order=1").body == b"order=1"
    assert client.get(page).body == GOOD_PAGE
    assert tls_origin.connections == 1


def test_a_connection_that_the_origin_will_close_is_not_reused(proxy, tls_origin):
    client = Http2(proxy, tls_origin.url)
    last = tls_origin.serve(GOOD_PAGE, {**HTML, "Connection": "close"})
    assert [client.get(last).body, client.get(last).body] == [GOOD_PAGE] * 2
    assert tls_origin.connections == 2


def test_the_rest_of_an_abandoned_answer_reaches_no_other_request(proxy, tls_origin):
    go, rest = threading.Event(), b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstale"

    def abandoned(request):
        request.head(200, {"Content-Type": "application/zip"}, Content_Length=5 + len(rest))
        request.sock.sendall(b"start")
        go.wait(60)
        request.sock.sendall(rest)

    client = Http2(proxy, tls_origin.url)
    stream = client.start(tls_origin.route(abandoned))
    client.read(stream, 5)
    client.cancel(stream)
    following = client.start(tls_origin.serve(GOOD_PAGE))
    go.set()
    assert client.whole(following).body == GOOD_PAGE


def test_requests_are_answered_beside_an_upload_that_the_client_has_paused(proxy, tls_origin):
    client = Http2(proxy, tls_origin.url)
    url = tls_origin.route(lambda request: request.reply(b"%d" % sum(map(len, request.body()))))
    upload = client.ask(url, [("content-length", "20000")], "POST", end=False)
    client.peer.send_data(upload, bytes(10_000))
    assert client.get(tls_origin.serve(GOOD_PAGE)).body == GOOD_PAGE
    client.upload(upload, 10_000)
    assert client.whole(upload).body == b"20000"


def test_requests_are_answered_beside_an_upload_that_the_origin_does_not_read(proxy, tls_origin):
    client, done, size = Http2(proxy, tls_origin.url), threading.Event(), 100 << 20
    upload = client.ask(tls_origin.route(lambda _: done.wait(60)), [("content-length", str(size))], "POST", end=False)
    echo = tls_origin.route(lambda request: request.reply(b"".join(request.body())))
    try:
        assert client.upload(upload, size) < size
        assert client.get(tls_origin.serve(GOOD_PAGE)).body == GOOD_PAGE
        assert client.get(echo, "POST", b"order=1").body == b"order=1"
    finally:
        done.set()
        client.sock.close()


@pytest.mark.parametrize("count", [40, 90])
def test_a_request_is_answered_beside_many_event_streams(proxy, tls_origin, count):
    def events(request):
        request.head(200, {"Content-Type": "text/event-stream"}, Transfer_Encoding="chunked")
        request.chunk(b"data: 1\n\n")
        with suppress(OSError):
            request.sock.recv(1)
        return "close"

    client, url = Http2(proxy, tls_origin.url), tls_origin.route(events)
    with client.sock:
        streams = [client.start(url) for _ in range(count)]
        assert client.get(tls_origin.serve(GOOD_PAGE)).body == GOOD_PAGE
        assert [client.read(stream, 9) for stream in streams] == [b"data: 1\n\n"] * count


def test_an_answer_in_the_middle_of_an_upload_arrives_though_the_origin_hangs_up(proxy, origin):
    url = origin.route(lambda request: request.reply(b"Too large", status=413) or "close")
    for _ in range(10):
        answer = proxy.get(url, method="POST", body=bytes(3 << 20))
        assert (answer.status, answer.body) == (413, b"Too large")
