"""An HTTP/2 origin retires a connection or refuses a stream. What it took is finished; the rest is sent again."""

import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from h2.errors import ErrorCodes

from tests.support.clients import Http1, Http2, is_error_page
from tests.support.nginx import nginx
from tests.support.samples import BAD_PAGE, GOOD_PAGE
from tests.support.scripted_http2 import ScriptedH2Origin

VIOLENCE = "block; reason=content; category=violence"
MEGABYTE = random.Random(0).randbytes(1 << 20)


@pytest.fixture
def front(tmp_path, certificates, origin):
    """nginx in front of `origin`. It retires each connection after five requests."""
    directives = f"keepalive_requests 5; location / {{ proxy_pass {origin.url}; proxy_buffering off; }}"
    with nginx(tmp_path, certificates, directives) as server:
        yield server


def behind(front, url):
    return f"https://127.0.0.1:{front.http2}/{url.split('/', 3)[3]}"


def mixed_requests(front, origin, count):
    """Pages, blocked pages and small POSTs, each with an address of its own, and with the right status and body."""

    def echo(request):
        request.reply(b"".join(request.body()), {"Content-Type": "application/octet-stream"})

    for number in range(count):
        body = b"%d" % number
        if number % 3 == 0:
            yield (behind(front, origin.route(echo)), "POST", body), (200, body)
        elif number % 3 == 1:
            yield (behind(front, origin.serve(GOOD_PAGE + body)),), (200, GOOD_PAGE + body)
        else:
            yield (behind(front, origin.serve(BAD_PAGE)),), (403, VIOLENCE)


def assert_right_and_sent_once(origin, answers, expected):
    assert [answer.status for answer in answers] == [status for status, _ in expected]
    assert [(x.status, x.verdict if x.status == 403 else x.body) for x in answers] == list(expected)
    assert sorted(request.path for request in origin.requests) == sorted(origin.routes)


@pytest.mark.parametrize("client_type", [Http1, Http2])
def test_requests_in_turn_outlast_nginxs_limit(proxy, origin, front, client_type):
    requests, expected = zip(*mixed_requests(front, origin, 18), strict=True)
    client = client_type(proxy, requests[0][0])
    assert_right_and_sent_once(origin, [client.get(*request) for request in requests], expected)


@pytest.mark.parametrize("at_once", [8, 30])
def test_concurrent_streams_outlast_nginxs_limit(proxy, origin, front, at_once):
    requests, expected = zip(*mixed_requests(front, origin, 2 * at_once), strict=True)
    client, answers = Http2(proxy, requests[0][0]), []
    for batch in (requests[:at_once], requests[at_once:]):
        answers += map(client.whole, [client.start(*request) for request in batch])
    assert_right_and_sent_once(origin, answers, expected)


def test_concurrent_http1_clients_outlast_nginxs_limit(proxy, origin, front):
    requests, expected = zip(*mixed_requests(front, origin, 48), strict=True)

    def browse(start):
        client = Http1(proxy, requests[0][0])
        return [client.get(*request) for request in requests[start : start + 12]]

    with ThreadPoolExecutor(4) as pool:
        answers = [answer for batch in pool.map(browse, range(0, 48, 12)) for answer in batch]
    assert_right_and_sent_once(origin, answers, expected)


@pytest.fixture
def download(origin, front):
    """Its address, and an event that lets go all but the first megabyte: more than one flow-control window."""
    go = threading.Event()

    def handler(request):
        request.head(200, {"Content-Type": "application/zip"}, Content_Length=12 << 20)
        request.sock.sendall(MEGABYTE)
        go.wait(60)
        request.sock.sendall(MEGABYTE * 11)

    yield behind(front, origin.route(handler)), go
    go.set()


def assert_whole(body):
    assert (len(body), hashlib.sha1(body).hexdigest()) == (12 << 20, hashlib.sha1(MEGABYTE * 12).hexdigest())


def test_an_http1_download_outlasts_a_reload(proxy, origin, front, download):
    url, go = download
    client = Http1(proxy, url)
    response = proxy.open(url, connection=client.connection)
    start = response.read(1000)
    front.reload()
    go.set()
    assert_whole(start + response.read())
    assert client.get(behind(front, origin.serve(GOOD_PAGE))).body == GOOD_PAGE


def test_an_http2_download_outlasts_a_reload_and_new_requests_are_served_beside_it(proxy, origin, front, download):
    url, go = download
    client = Http2(proxy, url)
    stream = client.start(url)
    client.read(stream, 1000)
    front.reload()
    assert client.get(behind(front, origin.serve(GOOD_PAGE))).body == GOOD_PAGE
    go.set()
    assert_whole(client.whole(stream).body)


@pytest.fixture
def scripted(certificates):
    """Only HTTP/2 clients reach it: the proxy offers an origin the protocols that its client offered."""
    with closing(ScriptedH2Origin(certificates)) as origin:
        yield origin


def failing_once(origin, failure, page=GOOD_PAGE):
    handlers = [failure]
    return origin.route(lambda stream: handlers.pop()(stream) if handlers else stream.reply(page))


def goaway_before_it(stream):
    stream.go_away(max(stream.id - 2, 0))


def goaway_before_it_and_close(stream):
    goaway_before_it(stream)
    return "close"


def goaway_in_two_steps(stream):
    stream.go_away(2**31 - 1)
    goaway_before_it(stream)


def refused_stream(stream):
    stream.reset(ErrorCodes.REFUSED_STREAM)


@pytest.mark.parametrize("is_first", [True, False], ids=["new connection", "used connection"])
@pytest.mark.parametrize("refusal", [goaway_before_it, goaway_before_it_and_close, goaway_in_two_steps, refused_stream])
def test_a_post_that_was_not_taken_is_sent_again(proxy, scripted, refusal, is_first):
    client = Http2(proxy, scripted.url)
    if not is_first:
        assert client.get(scripted.route(lambda stream: stream.reply(GOOD_PAGE))).status == 200
        scripted.requests.clear()
    answer = client.get(failing_once(scripted, refusal), "POST", b"order=1")
    assert (answer.status, answer.body) == (200, GOOD_PAGE)
    assert [(stream.method, stream.upload) for stream in scripted.requests] == [("POST", b"order=1")] * 2


@pytest.mark.parametrize("refusal", [goaway_before_it, refused_stream])
def test_the_answer_to_a_repeated_request_is_judged(proxy, scripted, refusal):
    answer = Http2(proxy, scripted.url).get(failing_once(scripted, refusal, BAD_PAGE))
    assert (answer.status, answer.verdict) == (403, VIOLENCE)


def test_a_large_upload_that_was_not_taken_is_handed_back_to_the_client(proxy, scripted):
    """It was streamed, so only the client still has it. Browsers repeat a request whose stream is refused."""
    client, url = Http2(proxy, scripted.url), failing_once(scripted, refused_stream)
    stream = client.start(url, "POST", MEGABYTE * 3)
    while stream not in client.ended:
        client.receive()
    assert client.reset_codes == {stream: ErrorCodes.REFUSED_STREAM}
    assert client.get(url, "POST", MEGABYTE * 3).status == 200
    assert [stream.upload == MEGABYTE * 3 for stream in scripted.requests] == [True, True]


def goaway_after_it_and_close(stream):
    stream.go_away(stream.id)
    return "close"


def internal_error(stream):
    stream.reset(ErrorCodes.INTERNAL_ERROR)


def close_without_goaway(_):
    return "close"


@pytest.mark.parametrize("failure", [goaway_after_it_and_close, internal_error, close_without_goaway])
def test_a_post_that_may_have_been_taken_is_not_sent_again(proxy, scripted, failure):
    client = Http2(proxy, scripted.url)
    assert client.get(scripted.route(lambda stream: stream.reply(GOOD_PAGE))).status == 200
    answer = client.get(failing_once(scripted, failure), "POST", b"order=1")
    assert [stream.method for stream in scripted.requests] == ["GET", "POST"]
    assert is_error_page(answer), answer


def test_a_get_is_sent_again_if_a_used_connection_closes_without_goaway(proxy, scripted):
    client = Http2(proxy, scripted.url)
    assert client.get(scripted.route(lambda stream: stream.reply(GOOD_PAGE))).status == 200
    assert client.get(failing_once(scripted, close_without_goaway)).status == 200


@pytest.mark.parametrize("refusal", [goaway_before_it, refused_stream])
def test_an_origin_that_refuses_everything_is_given_up_on(proxy, scripted, refusal):
    answer = Http2(proxy, scripted.url).get(scripted.route(refusal))
    assert is_error_page(answer), answer
    assert 1 < len(scripted.requests) <= 30


@pytest.mark.parametrize("moment", ["before the head", "in the body"])
def test_a_stream_that_was_taken_is_finished_and_judged(proxy, scripted, moment):
    def retiring(page):
        def handler(stream):
            if moment == "before the head":
                stream.go_away(stream.id)
            stream.head()
            stream.send(page[:20])
            stream.go_away(stream.id)
            stream.send(page[20:], end=True)

        return scripted.route(handler)

    client = Http2(proxy, scripted.url)
    good = client.get(retiring(GOOD_PAGE))
    assert (good.status, good.body) == (200, GOOD_PAGE)
    assert client.get(retiring(BAD_PAGE)).verdict == VIOLENCE
    assert (len(scripted.requests), scripted.connections) == (2, 2)
