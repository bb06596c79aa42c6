import socket
import ssl
from contextlib import closing

import pytest

from model.support import http_client
from tests.support.origin import Origin, make_certificates


@pytest.fixture
def origin():
    with closing(Origin()) as origin:
        yield origin


def get(url, tls=None, **options):
    tls = tls or http_client.browser_tls()
    with http_client.get(url, {}, tls=tls, timeout=10, max_redirects=3, **options) as response:
        return b"".join(http_client.read_body(response, 10))


def test_the_guard_sees_every_hop_before_it_is_dialled(origin):
    def refuse_the_second(address, port):
        if address == "127.0.0.2":
            raise LookupError

    with closing(Origin(listener=socket.create_server(("127.0.0.2", 0)))) as second:
        url = origin.serve(b"", {"Location": second.serve(b"there")}, 302)
        with pytest.raises(LookupError):
            get(url, guard=refuse_the_second)
        assert second.connections == 0 and get(url) == b"there"


def test_a_name_is_looked_up_once_so_it_cannot_change_after_the_guard(origin, monkeypatch):
    answers, stock = iter(["127.0.0.1", "127.0.0.3"]), socket.getaddrinfo

    def rebinding(host, *arguments, **options):
        return stock(next(answers) if host == "rebinding.test" else host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", rebinding)
    assert get(origin.serve(b"first").replace("127.0.0.1", "rebinding.test"), guard=lambda *_: None) == b"first"
    assert origin.requests[0].headers["host"] == f"rebinding.test:{origin.port}"


def test_the_certificate_is_checked_against_the_name_and_not_the_address(tmp_path):
    certificates = make_certificates(tmp_path, names=("localhost",), addresses=())
    tls = http_client.browser_tls((certificates / "ca.pem").read_text())
    with closing(Origin(certificates)) as origin:
        url = origin.serve(b"secure")
        assert get(url.replace("127.0.0.1", "localhost"), tls) == b"secure"
        for context in (tls, ssl.create_default_context()):
            with pytest.raises(http_client.CertificateError):
                get(url, context)


def test_a_redirects_body_is_not_waited_for(origin):
    def endless(request):
        request.head(302, {"Location": origin.serve(b"there")}, Content_Length=1 << 40)
        request.sock.recv(1)
        return "close"

    assert get(origin.route(endless)) == b"there"


@pytest.mark.parametrize(
    ("location", "kind"),
    [
        ("/loop", "too many redirects"),
        ("file:///etc/hosts", "not a web address"),
        ("http://[", "not a web address"),
        ("http://127.0.0.1:65537/", "not a web address"),
    ],
)
def test_a_bad_redirect_is_a_plain_error(origin, location, kind):
    with pytest.raises(http_client.FetchError) as error:
        get(origin.serve(b"", {"Location": location}, 302, "/loop"))
    assert error.value.kind == kind


@pytest.mark.parametrize(
    ("status", "headers"),
    [(200, {"Transfer-Encoding": "identity"}), (200, {"X-Loose ": "1"}), (302, {"Location": ""}), (404, {})],
)
def test_what_a_browser_would_show_is_given(origin, status, headers):
    url = origin.route(lambda request: request.head(status, headers) or request.sock.sendall(b"shown") or "close")
    assert get(url) == b"shown"


def test_credentials_in_an_address_are_not_sent(origin):
    assert get(origin.serve(b"page").replace("//", "//amy:secret@")) == b"page"
    assert not [value for value in origin.requests[0].headers.values() if "amy" in value or "Basic" in value]
