"""Reaching an origin when some of its addresses, or some other site's DNS, do not answer."""

import itertools
import socket
from contextlib import ExitStack, closing, contextmanager

import pytest

from benchmarks.processes import free_port, open_sockets
from tests.support.clients import Http1, Http2, is_error_page, send_get
from tests.support.dns import FakeDns
from tests.support.origin import H2Origin, Origin, make_certificates
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import GOOD_PAGE, need

_names = (f"host{number}.site.test" for number in itertools.count())


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("origin"), names=("*.site.test",))


@pytest.fixture(scope="module")
def dns(tmp_path_factory):
    return FakeDns(tmp_path_factory.mktemp("dns"))


@pytest.fixture(scope="module")
def tls_port():
    return free_port()


@pytest.fixture
def tls_origin(certificates, tls_port):
    with closing(Origin(certificates, socket.create_server(("127.0.0.1", tls_port)))) as origin:
        yield origin


@pytest.fixture
def h2_origin(certificates, tls_port):
    with closing(H2Origin(certificates, socket.create_server(("127.0.0.1", tls_port)))) as origin:
        yield origin


@pytest.fixture(scope="module")
def _named_proxy(tmp_path_factory, certificates, dns, tls_port):
    folder, settings = tmp_path_factory.mktemp("proxy"), f"[proxy]\nconnect_ports = [{tls_port}]"
    with Proxy(folder, "--upstream-ca", certificates / "ca.pem", settings=settings, program=dns.program) as proxy:
        proxy.get("http://lexgate.test/")  # By now it has opened the sockets that it keeps.
        yield proxy


@pytest.fixture
def proxy(_named_proxy):
    _named_proxy.lines.clear()
    yield _named_proxy
    assert "Traceback" not in _named_proxy.output, _named_proxy.output


@pytest.fixture
def silent_name(dns):
    """Makes names whose DNS does not answer while the test lasts."""
    made = []

    def make():
        made.append(next(_names))
        dns.silence(made[-1])
        return made[-1]

    yield make
    for name in made:
        dns.answer(name)


def named(dns, url, *addresses):
    """The address of the same page under a new name, which leads to `addresses`."""
    dns.answer(name := next(_names), *addresses)
    return url.replace("127.0.0.1", name)


@contextmanager
def dropping_packets(address, port):
    """Linux ignores a SYN while the listener's backlog is full."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family, backlog=0)
    except OSError:
        need(family == socket.AF_INET, "IPv6 on loopback")
        raise
    with listener, socket.create_connection((address, port)):
        with pytest.raises(TimeoutError):
            socket.create_connection((address, port), timeout=0.05)
        yield


@pytest.mark.parametrize(
    ("kind", "client_type", "dead"),
    [
        ("origin", Http1, ["127.0.0.2"]),
        ("origin", Http1, ["127.0.0.2", "127.0.0.3", "127.0.0.4"]),
        ("origin", Http1, ["::1"]),
        ("tls_origin", Http1, ["127.0.0.2"]),
        ("h2_origin", Http2, ["127.0.0.2"]),
    ],
    ids=["plain", "three", "ipv6", "tls", "http2"],
)
def test_the_next_address_is_tried_while_the_first_is_silent(request, proxy, dns, kind, client_type, dead):
    origin = request.getfixturevalue(kind)
    url, before = named(dns, origin.serve(GOOD_PAGE), *dead, origin.host), open_sockets(proxy.process.pid)
    with ExitStack() as stack:
        for address in dead:
            stack.enter_context(dropping_packets(address, origin.port))
        client = client_type(proxy, url, timeout=8)
        assert client.get(url).body == GOOD_PAGE
        # The attempts that lost are given up: only the client's socket and the origin's are left.
        wait_for(lambda: len(open_sockets(proxy.process.pid) - before) <= 2, 8)


def test_the_next_address_is_tried_if_the_first_refuses(proxy, dns, origin):
    assert proxy.get(named(dns, origin.serve(GOOD_PAGE), "127.0.0.2", origin.host)).body == GOOD_PAGE


def test_when_every_address_refuses_the_page_is_ours(proxy, dns, origin):
    answer = proxy.get(named(dns, origin.serve(GOOD_PAGE), "127.0.0.2", "127.0.0.3"))
    assert is_error_page(answer), answer


@pytest.mark.parametrize(("names", "each"), [(1, 6), (1, 60), (60, 1)])
def test_dns_that_never_answers_delays_no_other_name(proxy, dns, origin, silent_name, names, each):
    dead = [silent_name() for _ in range(names)]
    waiting = [send_get(proxy, f"http://{name}:{origin.port}/") for name in dead * each]
    wait_for(lambda: dns.look_ups(dead[0]))
    url = origin.serve(GOOD_PAGE)
    assert Http1(proxy, url, timeout=8).get(url).body == GOOD_PAGE  # By now the proxy has read those requests.
    assert Http1(proxy, url, timeout=8).get(named(dns, url, origin.host)).body == GOOD_PAGE
    for name in dead:
        dns.answer(name)
    assert [connection.getresponse().status for connection in waiting] == [502] * len(waiting)


@pytest.mark.parametrize("ports", [1, 2])
def test_equal_look_ups_are_merged(proxy, dns, origin, tls_origin, silent_name, ports):
    name, urls = silent_name(), [origin.serve(GOOD_PAGE), tls_origin.serve(GOOD_PAGE)][:ports] * 3
    waiting = [send_get(proxy, url.replace("127.0.0.1", name)) for url in urls]
    wait_for(lambda: dns.look_ups(name))
    assert proxy.get(urls[0]).status == 200  # By now the proxy has read those requests.
    dns.answer(name, origin.host)
    assert [connection.getresponse().read() for connection in waiting] == [GOOD_PAGE] * len(urls)
    assert dns.look_ups(name) == 1


def test_a_look_up_goes_on_for_others_when_its_first_client_leaves(proxy, dns, origin, silent_name):
    name, url = silent_name(), origin.serve(GOOD_PAGE)
    first = send_get(proxy, url.replace("127.0.0.1", name))
    wait_for(lambda: dns.look_ups(name))
    second = send_get(proxy, url.replace("127.0.0.1", name))
    assert proxy.get(url).status == 200
    first.close()
    assert proxy.get(url).status == 200
    dns.answer(name, origin.host)
    assert second.getresponse().read() == GOOD_PAGE


@pytest.mark.parametrize("origin_type", [Origin, H2Origin])
def test_an_http2_client_reaches_a_site_that_was_down_a_moment_ago(proxy, certificates, tls_port, origin_type):
    with socket.socket() as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("127.0.0.1", tls_port))
        site = f"https://127.0.0.1:{tls_port}"
        client = Http2(proxy, site)
        assert is_error_page(client.get(f"{site}/"))
        listener.listen()
        with closing(origin_type(certificates, listener)) as origin:
            answer = client.get(origin.serve(GOOD_PAGE))
    assert (answer.status, answer.body) == (200, GOOD_PAGE)


def test_an_http2_client_reaches_a_name_that_did_not_resolve_a_moment_ago(proxy, dns, h2_origin):
    name = next(_names)
    url = h2_origin.serve(GOOD_PAGE).replace("127.0.0.1", name)
    client = Http2(proxy, url)
    assert is_error_page(client.get(url))
    dns.answer(name, h2_origin.host)
    answer = client.get(url)
    assert (answer.status, answer.body) == (200, GOOD_PAGE)


def test_an_http2_client_reaches_a_site_whose_first_handshake_failed(proxy, certificates, tls_port):
    with socket.create_server(("127.0.0.1", tls_port)) as listener:
        listener.settimeout(20)
        site = f"https://127.0.0.1:{tls_port}"
        client = Http2(proxy, site)
        stream = client.start(f"{site}/")
        with listener.accept()[0] as sock:
            sock.recv(1 << 16)
            sock.sendall(b"HTTP/1.1 400 Not TLS\r\n\r\n")
        assert is_error_page(client.whole(stream))
        with closing(Origin(certificates, listener)) as origin:
            answer = client.get(origin.serve(GOOD_PAGE))
    assert (answer.status, answer.body) == (200, GOOD_PAGE)
