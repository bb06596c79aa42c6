"""Tunnels to addresses and networks, and tunnels that carry neither TLS nor HTTP."""

import random
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from benchmarks.processes import free_port
from tests.support.clients import read_to_end
from tests.support.dns import FakeDns
from tests.support.origin import Origin, make_certificates
from tests.support.proxy import Proxy
from tests.support.samples import BAD_PAGE, GOOD_PAGE

EXEMPT, IN_EXEMPT_NETWORK, EXEMPT_NAME = "127.0.0.2", "127.0.1.7", "mail.site.test"
ORDINARY, EXEMPT_BUT_BLOCKED, IN_BLOCKED_NETWORK = "127.0.0.3", "127.0.0.5", "127.0.2.7"
NAMES = {
    EXEMPT_NAME: ["127.0.0.4"],
    "ordinary.site.test": [ORDINARY],
    "inside.site.test": [IN_BLOCKED_NETWORK],
    "exempt-inside.site.test": [IN_BLOCKED_NETWORK],
    "partly-inside.site.test": ["127.0.0.6", IN_BLOCKED_NETWORK],
    "mapped.site.test": [f"::ffff:{IN_BLOCKED_NETWORK}"],
}
SETTINGS = """
[proxy]
connect_ports = [{port}]
no_inspect = ["127.0.0.2", "127.0.1.0/24", "127.0.0.5", "mail.site.test", "exempt-inside.site.test"]
[[groups]]
name = "everyone"
block_sites = ["127.0.2.0/24", "127.0.0.5"]
"""
BANNER = b"220 mail.site.test ready\r\n"
GREETINGS = {"ssh": b"SSH-2.0-client\r\n", "mqtt": b"\x10\x0c\x00\x04MQTT\x04\x02\x00\x3c\x00\x00", "one byte": b"\x05"}
exempt_hosts = pytest.mark.parametrize("host", [EXEMPT, IN_EXEMPT_NETWORK, EXEMPT_NAME])


class Echo(Origin):
    """Sends its banner, then whatever it receives, and a last word when the client has no more to say."""

    banner = b""

    def _talk(self, sock):
        sock.sendall(self.banner)
        while data := sock.recv(1 << 16):
            sock.sendall(data)
        sock.sendall(b"bye")


class Mail(Echo):
    banner = BANNER


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    addresses = EXEMPT, IN_EXEMPT_NETWORK, ORDINARY, "127.0.3.7"
    return make_certificates(tmp_path_factory.mktemp("origin"), ("*.site.test",), addresses)


@pytest.fixture(scope="module")
def _school(tmp_path_factory, certificates, port):
    dns, folder = FakeDns(tmp_path_factory.mktemp("dns")), tmp_path_factory.mktemp("school")
    for name, addresses in NAMES.items():
        dns.answer(name, *addresses)
    settings = SETTINGS.format(port=port)
    with Proxy(folder, "--upstream-ca", certificates / "ca.pem", settings=settings, program=dns.program) as proxy:
        yield proxy


@pytest.fixture
def proxy(_school):
    _school.lines.clear()
    yield _school
    assert "Traceback" not in _school.output, _school.output


@pytest.fixture
def start(port):
    """Starts a server where a host leads, on the port that tunnels may use."""
    with ExitStack() as stack:

        def start(host, server_type=Origin, certificates=None):
            listener = socket.create_server((NAMES.get(host, [host])[-1], port))
            return stack.enter_context(closing(server_type(certificates, listener)))

        yield start


def open_tunnel(proxy, host, port):
    sock, status = proxy.tunnel(host, port)
    assert status == 200
    sock.settimeout(10)
    return sock


def fetch_without_sni(proxy, certificates, origin):
    """The first word of the certificate's issuer, and the response to a request for a page that a model blocks."""
    context = proxy.context()
    context.load_verify_locations(certificates / "ca.pem")
    origin.serve(BAD_PAGE, path="/")
    # Python, like browsers, sends no SNI for an address.
    with context.wrap_socket(open_tunnel(proxy, origin.host, origin.port), server_hostname=origin.host) as sock:
        sock.sendall(f"GET / HTTP/1.1\r\nHost: {origin.host}:{origin.port}\r\n\r\n".encode())
        return sock.getpeercert()["issuer"][0][0][1].split()[0], sock.recv(12)


@pytest.mark.parametrize("address", [EXEMPT, IN_EXEMPT_NETWORK])
def test_tls_without_sni_passes_through_to_an_exempt_address(proxy, certificates, start, address):
    origin = start(address, certificates=certificates)
    assert fetch_without_sni(proxy, certificates, origin) == ("Origin", b"HTTP/1.1 200")


@pytest.mark.parametrize("address", [ORDINARY, "127.0.3.7", EXEMPT_BUT_BLOCKED])
def test_tls_without_sni_is_decrypted_for_other_addresses(proxy, certificates, start, address):
    origin = start(address, certificates=certificates)
    assert fetch_without_sni(proxy, certificates, origin) == ("Lexgate", b"HTTP/1.1 403")


@exempt_hosts
@pytest.mark.parametrize("greeting", GREETINGS.values(), ids=GREETINGS)
def test_an_exempt_host_gets_a_protocol_in_which_the_client_speaks_first(proxy, start, port, host, greeting):
    start(host, Echo)
    with open_tunnel(proxy, host, port) as sock, sock.makefile("rb") as file:
        for message in (greeting, b"and more"):
            sock.sendall(message)
            assert file.read(len(message)) == message


@exempt_hosts
def test_an_exempt_host_gets_a_protocol_in_which_the_server_speaks_first(proxy, start, port, host):
    start(host, Mail)
    with open_tunnel(proxy, host, port) as sock, sock.makefile("rb") as file:
        assert file.readline() == BANNER
        sock.sendall(b"EHLO pupil.test\r\n")
        assert file.readline() == b"EHLO pupil.test\r\n"


def test_a_relay_keeps_every_byte_and_passes_on_a_half_close(proxy, start, port):
    start(EXEMPT_NAME, Echo)
    data = b"\0" + random.Random(0).randbytes(5 << 20)
    with open_tunnel(proxy, EXEMPT_NAME, port) as sock, ThreadPoolExecutor() as pool:
        received = pool.submit(read_to_end, sock)
        sock.sendall(data)
        sock.shutdown(socket.SHUT_WR)
        is_intact = received.result() == data + b"bye"
    assert is_intact


def test_a_tunnel_to_an_exempt_host_that_is_down_is_closed(proxy, port):
    sock, status = proxy.tunnel(EXEMPT_NAME, port)
    with sock:
        sock.settimeout(10)
        sock.sendall(GREETINGS["ssh"])
        assert status == 502 or read_to_end(sock) == b""


def test_an_exempt_host_is_reached_only_on_the_listed_ports(proxy):
    with closing(Mail(listener=socket.create_server((EXEMPT, 0)))) as server:
        assert (proxy.tunnel(EXEMPT, server.port)[1], server.connections) == (403, 0)


@pytest.mark.parametrize(
    ("host", "greeting"),
    [*((ORDINARY, name) for name in GREETINGS), (EXEMPT_BUT_BLOCKED, "ssh"), ("exempt-inside.site.test", "ssh")],
)
def test_another_protocol_to_any_other_host_is_closed(proxy, start, port, host, greeting):
    server = start(host, Echo)
    sock, status = proxy.tunnel(host, port)
    with sock:
        sock.settimeout(10)
        if status == 200:
            sock.sendall(GREETINGS[greeting])
            assert read_to_end(sock)[:5] in (b"", b"HTTP/")
    assert server.connections == 0


def test_a_client_that_waits_for_any_other_host_to_speak_is_closed(proxy, start, port):
    server = start(ORDINARY, Mail)
    with open_tunnel(proxy, ORDINARY, port) as sock:
        sock.settimeout(30)
        assert BANNER not in read_to_end(sock)
    assert server.connections == 0


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize(
    "host", [IN_BLOCKED_NETWORK, "inside.site.test", "partly-inside.site.test", "mapped.site.test"]
)
def test_a_host_in_a_blocked_network_is_blocked(proxy, certificates, start, port, scheme, host):
    origin = start(IN_BLOCKED_NETWORK, certificates=certificates if scheme == "https" else None)
    origin.serve(GOOD_PAGE, path="/")
    answer = proxy.get(f"{scheme}://{host}:{port}/")
    assert (answer.status, answer.verdict.partition(";")[0], origin.connections) == (403, "block", 0)


def test_an_exempt_name_in_a_blocked_network_is_not_passed_through(proxy, certificates, start, port):
    origin = start(IN_BLOCKED_NETWORK, certificates=certificates)
    context = ssl.create_default_context(cafile=certificates / "ca.pem")
    with proxy.tunnel("exempt-inside.site.test", port)[0] as sock, pytest.raises((ssl.SSLError, ConnectionError)):
        context.wrap_socket(sock, server_hostname="exempt-inside.site.test")
    assert origin.connections == 0


def test_check_says_the_same_of_a_name_in_a_blocked_network(tmp_path):
    (tmp_path / "lexgate.toml").write_text(SETTINGS.format(port=443))
    (dns := FakeDns(tmp_path)).answer("inside.site.test", IN_BLOCKED_NETWORK)
    command = [*dns.program, "check", "--config", tmp_path / "lexgate.toml", "http://inside.site.test/"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and "block_sites has 127.0.2.0/24" in result.stdout


def test_a_name_outside_the_blocked_network_is_served(proxy, start, port):
    start(ORDINARY).serve(GOOD_PAGE, path="/")
    assert proxy.get(f"http://ordinary.site.test:{port}/").body == GOOD_PAGE
