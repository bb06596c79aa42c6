"""The proxy is not a way in. Every address here is on loopback or in a namespace that the test makes."""

import http.client
import socket
import ssl
import threading
from contextlib import closing, suppress

import pytest

from tests.support.namespaces import Host
from tests.support.origin import Origin, make_certificates
from tests.support.proxy import Proxy, read_head, wait_for
from tests.support.samples import GOOD_PAGE


def test_connect_goes_to_listed_ports_only(tmp_path, origin, tls_origin):
    with Proxy(tmp_path, settings=f"[proxy]\nconnect_ports = [{tls_origin.port}]") as proxy:
        assert proxy.tunnel(tls_origin.host, tls_origin.port)[1] == 200
        assert proxy.tunnel(origin.host, origin.port)[1] == 403
    assert "reason=port" in proxy.output and origin.connections == 0


@pytest.mark.parametrize("greeting", [b"SSH-2.0-client\r\n\r\n", b"\x00\x01\x02 binary\r\n\r\n"])
def test_no_raw_tcp_is_relayed(proxy, origin, greeting):
    sock, _ = proxy.tunnel(origin.host, origin.port)
    sock.sendall(greeting)
    assert b" 400 " in read_head(sock)
    assert origin.connections == 0


def test_only_websockets_can_be_switched_to(proxy, origin):
    received = []
    url = origin.route(lambda r: r.head(101, {"Upgrade": "other"}) or received.append(r.file.read(4)) or "close")
    with socket.create_connection((proxy.host, proxy.port), timeout=30) as sock:
        sock.sendall(f"GET {url} HTTP/1.1\r\nHost: {origin.host}\r\n\r\n".encode())
        assert b" 502 " in read_head(sock)
    assert wait_for(lambda: received) == [b""]


def test_origin_certificates_are_verified(proxy, tmp_path, certificates):
    with closing(Origin(make_certificates(tmp_path))) as stranger:
        answer = proxy.get(stranger.serve(GOOD_PAGE))
    with closing(Origin(certificates, socket.create_server(("127.0.0.2", 0)))) as misnamed:
        other = proxy.get(misnamed.serve(GOOD_PAGE))
    assert answer.status == other.status == 502
    assert b"could not prove" in answer.body and b"could not prove" in other.body
    assert not stranger.requests and not misnamed.requests


@pytest.mark.parametrize("body", [None, bytes(100_000)], ids=["get", "upload"])
def test_a_site_that_is_down_gets_a_page(proxy, body):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        connection = proxy.connect("http://")
        connection.putrequest("POST", f"http://127.0.0.1:{unused.getsockname()[1]}/")
        connection.putheader("Content-Length", len(body or b""))
        connection.endheaders()
        response = connection.getresponse()
    assert response.status == 502 and b"did not answer" in response.read()


def test_the_proxy_does_not_call_itself(proxy):
    assert proxy.get(f"{proxy.url}/").verdict == "block; reason=local_address"


def test_endless_headers_end_the_connection(proxy, origin):
    url = origin.route(lambda request: request.sock.sendall(b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2_000_000))
    assert proxy.get(url).status == 502
    with pytest.raises((ConnectionError, http.client.RemoteDisconnected)):
        proxy.get(origin.serve(GOOD_PAGE), {"A": "a" * 2_000_000})


@pytest.fixture(scope="module")
def network():
    with Host() as gateway, Host() as client:
        gateway.cable(
            "lan", ["10.9.0.1/24", "203.0.113.1/24", "169.254.7.1/24"], client, ["10.9.0.2/24", "203.0.113.2/24"]
        )
        yield gateway, client


def fetch(host, proxy_address, port, url):
    def ask():
        with socket.create_connection((proxy_address, port), timeout=20) as sock:
            try:
                sock.sendall(f"GET {url} HTTP/1.1\r\nHost: a.test\r\n\r\n".encode())
                return read_head(sock).decode()
            except ConnectionError:
                return ""

    return host.call(ask)


def test_other_hosts_cannot_reach_the_proxys_own_services(network, tmp_path):
    gateway, client = network
    with (
        closing(Origin(listener=gateway.listen("0.0.0.0"))) as service,
        Proxy(tmp_path, listen="0.0.0.0:0", prefix=gateway.prefix) as proxy,
    ):
        service.serve(GOOD_PAGE, path="/")
        for name in [
            "127.0.0.1",
            "localhost",
            "127.8.9.1",
            "127.1",
            "2130706433",
            "0x7f.1",
            "0.0.0.0",
            "0",
            "[::1]",
            "[::ffff:127.0.0.1]",
            "169.254.7.1",
        ]:
            assert "reason=local_address" in fetch(client, "10.9.0.1", proxy.port, f"http://{name}:{service.port}/"), (
                name
            )
        assert "reason=local_address" in fetch(client, "10.9.0.1", proxy.port, f"http://10.9.0.1:{proxy.port}/")
        assert "reason=port" in fetch(client, "10.9.0.1", proxy.port, "http://10.9.0.1:25/")
        assert service.connections == 0
        assert " 200 " in fetch(client, "10.9.0.1", proxy.port, f"http://10.9.0.1:{service.port}/")
        assert " 200 " in fetch(gateway, "127.0.0.1", proxy.port, f"http://localhost:{service.port}/")


@pytest.mark.parametrize(
    ("settings", "admitted"), [("", "10.9.0.1"), ('[proxy]\nallow_clients = ["203.0.113.0/24"]', "203.0.113.1")]
)
def test_only_private_networks_may_use_the_proxy_unless_others_are_named(network, tmp_path, settings, admitted):
    gateway, client = network
    with Proxy(tmp_path, listen="0.0.0.0:0", prefix=gateway.prefix, settings=settings) as proxy:
        answered = [a for a in ("10.9.0.1", "203.0.113.1") if fetch(client, a, proxy.port, "http://lexgate.test/")]
        assert answered == [admitted]
        wait_for(lambda: "add it to allow_clients" in proxy.output)


def test_a_site_that_sends_a_fatal_alert_and_stays_connected_gets_a_page(proxy, certificates):
    """In TLS 1.3, one that wants a client's certificate says so only after the handshake."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "server.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    kept_open = []

    def refuse(listener):
        with suppress(OSError):
            for _ in range(2):
                sock = listener.accept()[0]
                kept_open.append(sock.dup())
                with suppress(ssl.SSLError):
                    context.wrap_socket(sock, server_side=True)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, args=(listener,), daemon=True).start()
        assert proxy.get(f"https://127.0.0.1:{listener.getsockname()[1]}/").status == 502
    for sock in kept_open:
        sock.close()
