"""The idle limit closes connections that carry nothing, and spares an exchange that is merely quiet."""

import socket
import sys
import threading

import pytest

from tests.support.clients import Http1, Http2, read_to_end
from tests.support.proxy import Proxy, read_head
from tests.support.samples import GOOD_PAGE

IDLE_AFTER_A_SECOND = """
from mitmproxy.proxy.server import TimeoutWatchdog
stock = TimeoutWatchdog.__init__
def __init__(self, *arguments, **options):
    stock(self, *arguments, **options)
    self.timeout = 1
TimeoutWatchdog.__init__ = __init__
from lexgate.cli import main
main()
"""
FIRST, SECOND = b"data: 1\n\n", b"data: 2\n\n"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, certificates):
    program = [sys.executable, "-c", IDLE_AFTER_A_SECOND]
    with Proxy(tmp_path_factory.mktemp("proxy"), "--upstream-ca", certificates / "ca.pem", program=program) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output, proxy.output


def outlast_the_idle_limit(proxy):
    """Returns when a connection that is opened now has been closed for saying nothing."""
    with socket.create_connection((proxy.host, proxy.port), timeout=20) as sock:
        assert read_to_end(sock) == b""


def event_stream(origin):
    """Its address, and an event that lets the second and last message go."""
    go = threading.Event()

    def handler(request):
        request.head(200, {"Content-Type": "text/event-stream"}, Transfer_Encoding="chunked")
        request.chunk(FIRST)
        go.wait(60)
        request.chunk(SECOND)
        request.chunk(b"")

    return origin.route(handler), go


def test_a_quiet_websocket_stays_open(proxy, any_origin):
    def echo(request):
        request.head(101, {"Upgrade": "websocket", "Connection": "Upgrade"})
        while frame := request.file.read(11):
            request.sock.sendall(b"\x81\x05" + frame[6:])
        return "close"

    path = any_origin.route(echo).removeprefix(any_origin.url)
    sock, _ = proxy.tunnel(any_origin.host, any_origin.port)
    if any_origin.url.startswith("https"):
        sock = proxy.context().wrap_socket(sock, server_hostname=any_origin.host)
    with sock:
        upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13"
        sock.sendall(f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{upgrade}\r\n\r\n".encode())
        assert b" 101 " in read_head(sock)
        for message in (b"hello", b"again"):
            outlast_the_idle_limit(proxy)
            sock.sendall(b"\x81\x85\0\0\0\0" + message)
            assert sock.recv(7) == b"\x81\x05" + message


def test_a_quiet_event_stream_stays_open_until_it_has_ended(proxy, any_origin):
    url, go = event_stream(any_origin)
    connection = proxy.connect(url)
    response = proxy.open(url, connection=connection)
    assert response.read(len(FIRST)) == FIRST
    outlast_the_idle_limit(proxy)
    go.set()
    assert response.read() == SECOND
    assert read_to_end(connection.sock) == b""


@pytest.mark.parametrize("ending", ["ends", "is cancelled"])
def test_a_quiet_event_stream_keeps_an_http2_connection_open_until_it(proxy, tls_origin, ending):
    url, go = event_stream(tls_origin)
    client = Http2(proxy, url)
    stream = client.start(url)
    assert client.read(stream, len(FIRST)) == FIRST
    assert client.get(tls_origin.serve(GOOD_PAGE)).body == GOOD_PAGE  # An exchange that ends leaves the other open.
    outlast_the_idle_limit(proxy)
    if ending == "ends":
        go.set()
        assert client.whole(stream).body == FIRST + SECOND
    else:
        assert client.get(tls_origin.serve(GOOD_PAGE)).body == GOOD_PAGE
        client.cancel(stream)
    read_to_end(client.sock)  # It times out if the connection stays open.
    go.set()


def test_connections_with_no_exchange_open_are_closed(proxy, origin, tls_origin, h2_origin):
    plain, tls, http2 = Http1(proxy, origin.url), Http1(proxy, tls_origin.url), Http2(proxy, h2_origin.url)
    for client, site in ((http2, h2_origin), (plain, origin), (tls, tls_origin)):
        assert client.get(site.serve(GOOD_PAGE)).body == GOOD_PAGE
    half_a_head = socket.create_connection((proxy.host, proxy.port), timeout=20)
    half_a_head.sendall(f"GET {origin.url}/ HTTP/1.1\r\n".encode())
    for sock in (plain.connection.sock, tls.connection.sock, http2.sock, half_a_head):
        with sock:
            assert b"HTTP/1.1 200" not in read_to_end(sock)  # It times out if the connection stays open.
