"""When a client leaves, the proxy lets go of its origin at once, whatever the exchange was waiting for."""

import socket
import sys
import time
from contextlib import closing

import pytest

from benchmarks.processes import open_sockets
from tests.support.clients import Http2, send_get
from tests.support.origin import HTML, Origin
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import GOOD_PAGE
from tests.support.scripted_http2 import ScriptedH2Origin

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads open sockets from /proc")

# Otherwise releasing a held page would show that its client had gone.
HOLDING_FOR_LONG = """
from proxy_addon.filtering import response
assert response.HOLD_SECONDS
response.HOLD_SECONDS = 600
from lexgate.cli import main
main()
"""
SPACES = b" " * (1 << 16)


@pytest.fixture(scope="module")
def _patient_proxy(tmp_path_factory, certificates):
    program = [sys.executable, "-c", HOLDING_FOR_LONG]
    with Proxy(tmp_path_factory.mktemp("proxy"), "--upstream-ca", certificates / "ca.pem", program=program) as proxy:
        proxy.get("http://lexgate.test/")  # By now it has opened the sockets that it keeps.
        yield proxy


@pytest.fixture
def proxy(_patient_proxy):
    _patient_proxy.lines.clear()
    yield _patient_proxy
    assert "Traceback" not in _patient_proxy.output, _patient_proxy.output


class Unfinished:
    """A route whose responses never end."""

    def __init__(self, state):
        self._state, self._started, self._last_sent = state, [], time.monotonic()

    def __call__(self, request):
        if self._state != "no head":
            headers = {"Content-Type": "video/mp4"} if self._state == "unread download" else HTML
            request.head(200, headers, Content_Length=1 << 40)
            request.sock.sendall(GOOD_PAGE)
        self._started.append(request)
        self._last_sent = time.monotonic()
        request.sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, len(SPACES))
        while self._state.startswith("unread"):
            request.sock.sendall(SPACES)
            self._last_sent = time.monotonic()
        request.sock.recv(1)
        return "close"

    def wait_until_stuck(self, count):
        wait_for(lambda: len(self._started) == count and time.monotonic() - self._last_sent > 0.3, 60)


@pytest.fixture
def site(certificates, kind):
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    with closing(Origin(None if kind == "plain" else certificates, listener)) as origin:
        yield origin


def assert_sockets_close(proxy, before, but=0):
    deadline = time.monotonic() + 8
    while (left := len(open_sockets(proxy.process.pid) - before)) > but and time.monotonic() < deadline:
        time.sleep(0.02)
    assert left <= but, f"{left} sockets are open"


STATES = ["no head", "held page", "unread download", "unread page"]


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize(("kind", "count"), [("plain", 300), ("tls", 20)])
def test_an_http1_client_hangs_up(proxy, site, state, count):
    count = 10 if state == "unread page" else count  # Each is read up to the limit of a hold.
    before, route = open_sockets(proxy.process.pid), Unfinished(state)
    url = site.route(route)
    clients = [send_get(proxy, url) for _ in range(count)]
    route.wait_until_stuck(count)
    assert len(open_sockets(proxy.process.pid) - before) == 2 * count
    for client in clients:
        client.close()
    assert_sockets_close(proxy, before)


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("way", ["hangs up", "stops reading, then hangs up", "cancels its streams"])
@pytest.mark.parametrize("kind", ["tls"])
def test_an_http2_client_leaves_an_http1_origin(proxy, site, state, way):
    before, route = open_sockets(proxy.process.pid), Unfinished(state)
    url, client = site.route(route), Http2(proxy, site.url)
    with client.sock:
        streams = [client.start(url) for _ in range(6)]
        wait_for(lambda: len(site.requests) == 6)
        client.starved.update(streams)
        if way == "stops reading, then hangs up":  # With windows to spare, it is the socket that fills.
            for stream in streams:
                client.feed(stream)
        route.wait_until_stuck(6)
        if way == "cancels its streams":
            for stream in streams:
                client.cancel(stream)
            assert_sockets_close(proxy, before, but=1)
        elif way == "hangs up":
            client.receive_until_quiet(0.1)  # Closing a socket with unread data would reset it.
    assert_sockets_close(proxy, before)


@pytest.mark.parametrize("state", ["no head", "held page"])
def test_an_http2_client_leaves_an_http2_origin(proxy, certificates, state):
    before = open_sockets(proxy.process.pid)
    with closing(ScriptedH2Origin(certificates)) as origin:
        url = origin.route(lambda stream: state == "held page" and (stream.head() or stream.send(GOOD_PAGE)))
        client = Http2(proxy, url)
        client.start(url)
        wait_for(lambda: origin.requests)
        client.sock.close()
        assert_sockets_close(proxy, before)


@pytest.mark.parametrize("kind", ["plain", "tls"])
def test_a_client_hangs_up_in_the_middle_of_its_upload(proxy, site):
    before, url = open_sockets(proxy.process.pid), site.route(lambda request: list(request.body()) and "close")
    with closing(proxy.connect(url)) as client:
        target = url if url.startswith("http:") else url.removeprefix(site.url)
        client.request("POST", target, bytes(1 << 20), {"Content-Length": str(2 << 20)})
        wait_for(lambda: site.requests)
    assert_sockets_close(proxy, before)
