"""Groups, lists, SafeSearch and reloading. Names are given in Host headers, and every connection stays on loopback."""

import base64
import http.client
import re
import signal
import socket
import ssl
import threading

import pytest

from model.catalogue import BUILTIN_FOLDER
from tests.support.proxy import Proxy, lexgate, read_head, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

MIXED_LIST = "\ufeff0.0.0.0 a.test b.test #c.test\r\nd.test##.banner\r\n||e.test^\r\n@@||ok.e.test^\r\n"
MIXED_LIST += "||f.test^$third-party\r\n127.0.0.1 localhost\r\nbad-site.test\r\n127.0.0.9\r\n"
SETTINGS = """
[proxy]
no_inspect = ["localhost", "bank.test", "a.test"]
[categories.games]
lists = ["games.txt"]
[categories.adult]
lists = ["adult.txt"]
always_block = true
[users]
{user}
[[groups]]
name = "staff"
clients = ["127.0.0.2"]
log_only = true
safe_search = false
[[groups]]
name = "infants"
clients = ["127.0.0.3"]
allow_only = true
allow_sites = ["127.0.0.1", "school.test", "adult.test", "learn.news.test"]
block_sites = ["chat.school.test", "news.test"]
[[groups]]
name = "teachers"
clients = ["127.0.0.4"]
users = ["amy"]
block = ["games"]
[[groups]]
name = "timed"
clients = ["127.0.0.5"]
block = []
schedule = [{{ block = ["violence"], when = "daily" }}]
"""


@pytest.fixture(scope="module")
def school(tmp_path_factory, certificates):
    folder = tmp_path_factory.mktemp("school")
    (folder / "games.txt").write_bytes(MIXED_LIST.encode())
    (folder / "adult.txt").write_text("adult.test")
    settings = SETTINGS.format(user=lexgate("password", "amy", input="sésame: open\n").stdout)
    with Proxy(folder, "--upstream-ca", certificates / "ca.pem", settings=settings) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output


def ask(proxy, client, url, headers=None):
    connection = proxy.connect(url)
    connection.source_address = f"127.0.0.{client}", 0
    return proxy.get(url, headers, connection=connection)


def test_a_list_of_mixed_formats_and_every_spelling_of_a_name(school, origin):
    url = origin.serve(GOOD_PAGE)
    blocked = (
        "a.test b.test e.test x.e.test bad--site-test.translate.goog BAD-SITE.test. www.bad-site.test:8443".split()
    )
    allowed = "c.test d.test ok.e.test f.test localhost notbad-site.test".split()
    assert [name for name in blocked + allowed if school.get(url, {"Host": name}).status == 403] == blocked
    assert " 3 " in lexgate("lists", "--config", school.config, "--state-dir", school.state).stdout.splitlines()[1]


def test_a_listed_https_site_that_is_down_gets_the_block_page(school):
    answer = school.get("https://127.0.0.9:8443/<b>")
    assert answer.verdict == "block; reason=listed; category=games"
    assert b"Games" in answer.body and b"127.0.0.9:8443/&lt;b&gt;" in answer.body


def test_a_log_only_group_is_blocked_only_where_nothing_overrides(school, origin):
    url = origin.serve(BAD_PAGE)
    assert ask(school, 2, url).body == BAD_PAGE
    assert school.logged(url).startswith("log; reason=content; category=violence")
    assert ask(school, 2, url, {"Host": "a.test"}).status == 200
    assert ask(school, 2, url, {"Host": "adult.test"}).verdict == "block; reason=listed; category=adult"


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("www.school.test", ""),
        ("learn.news.test", ""),
        ("chat.school.test", "block; reason=blocked_site"),
        ("other.test", "block; reason=not_allowed"),
        ("adult.test", "block; reason=listed; category=adult"),
    ],
)
def test_an_allow_list(school, origin, name, verdict):
    assert ask(school, 3, origin.serve(BAD_PAGE), {"Host": name}).verdict == verdict


def test_an_allowed_host_header_does_not_open_another_site(school):
    assert ask(school, 3, "http://127.0.0.7:8000/", {"Host": "school.test"}).verdict == "block; reason=not_allowed"


def test_a_schedule(school, origin):
    assert ask(school, 5, origin.serve(BAD_PAGE)).status == 403
    assert ask(school, 5, origin.serve(GOOD_PAGE), {"Host": "a.test"}).status == 200


def test_proxy_users(school, origin, tls_origin):
    right, wrong = (
        {"Proxy-Authorization": f"Basic {base64.b64encode(c.encode()).decode()}"} for c in ("amy:sésame: open", "amy:x")
    )
    url = origin.serve(BAD_PAGE)
    for headers in (None, wrong, {"Proxy-Authorization": "Basic ?"}):
        answer = ask(school, 4, url, headers)
        assert (answer.status, answer.headers["proxy-authenticate"][:5]) == (407, "Basic")
    assert ask(school, 4, url, right).body == BAD_PAGE
    assert "proxy-authorization" not in origin.requests[-1].headers
    tunnel = http.client.HTTPSConnection(
        school.host, school.port, source_address=("127.0.0.4", 0), context=school.context()
    )
    tunnel.set_tunnel(tls_origin.host, tls_origin.port, right)
    assert school.get(tls_origin.serve(BAD_PAGE), connection=tunnel).body == BAD_PAGE


@pytest.mark.parametrize(
    ("host", "asked", "sent"),
    [
        ("www.google.com", "/search?q=x&safe=off&SAFE=off", "/search?q=x&safe=active&ssui=on"),
        ("www.google.co.uk", "/?q=a%20b+c", "/?q=a%20b+c&safe=active&ssui=on"),
        ("duckduckgo.com", "/i.js?p=-2&q=x", "/i.js?q=x&p=1"),
        ("cn.bing.com", "/images/search?q=x&adlt=off", "/images/search?q=x&adlt=strict"),
        ("google.com.other.test", "/search?safe=off", "/search?safe=off"),
    ],
)
def test_safesearch(school, origin, host, asked, sent):
    school.get(origin.url + asked, {"Host": host})
    ask(school, 2, origin.url + asked, {"Host": host})
    assert [request.path for request in origin.requests] == [sent, asked]


def test_youtube_restriction_overwrites_the_clients_own(school, origin):
    school.get(origin.url + "/", {"Host": "m.youtube.com", "youtube-restrict": "None"})
    assert origin.requests[0].headers["youtube-restrict"] == "Strict"


def test_dns_over_https_is_refused(school, tls_origin):
    kind = {"Content-Type": "application/dns-message"}
    url = tls_origin.serve(GOOD_PAGE)
    assert school.get(url, kind, "POST", bytes(12)).verdict == "block; reason=dns_over_https"
    assert school.get(tls_origin.url + "/dns-query?dns=AAAB").status == 403 and not tls_origin.requests
    assert school.get(tls_origin.serve(bytes(12), kind)).status == 403


def test_a_hello_with_the_ech_extension_is_answered_as_usual(school, tls_origin):
    outgoing = ssl.MemoryBIO()
    client = school.context().wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="site.test")
    with pytest.raises(ssl.SSLWantReadError):
        client.do_handshake()
    hello, ech = (
        bytearray(outgoing.read()),
        b"\xfe\x0d\x00\x3a\x00\x00\x01\x00\x01\x07\x00\x20" + bytes(32) + b"\x00\x10" + bytes(16),
    )
    suites = 44 + hello[43]
    for at in (3, 7, suites + 2 + int.from_bytes(hello[suites : suites + 2]) + 2):  # record, handshake, extensions
        hello[at : at + 2] = (int.from_bytes(hello[at : at + 2]) + len(ech)).to_bytes(2)
    sock, _ = school.tunnel(tls_origin.host, tls_origin.port)
    sock.sendall(hello + ech)
    assert sock.recv(6)[::5] == b"\x16\x02"  # a ServerHello
    assert tls_origin.connections == 0  # so it is ours


def issuer(proxy, host, port, name, certificates):
    context = proxy.context()
    context.load_verify_locations(certificates / "ca.pem")
    with context.wrap_socket(proxy.tunnel(host, port)[0], server_hostname=name) as sock:
        return sock.getpeercert()["issuer"][0][0][1].partition(" ")[0]


def test_no_inspect_passes_only_the_host_itself(school, tls_origin, certificates):
    assert issuer(school, "localhost", tls_origin.port, "localhost", certificates) == "Origin"
    assert issuer(school, "127.0.0.1", tls_origin.port, "bank.test", certificates) == "Lexgate"
    assert issuer(school, "localhost", tls_origin.port, "other.test", certificates) == "Lexgate"
    assert issuer(school, "a.test", 443, "a.test", certificates) == "Lexgate"  # listed, so it gets the block page


def test_refusing_our_certificate_is_reported_and_exempts_nothing(school, tls_origin, certificates):
    for _ in range(3):
        with pytest.raises(ssl.SSLCertVerificationError):
            sock, _ = school.tunnel(tls_origin.host, tls_origin.port)
            ssl.create_default_context().wrap_socket(sock, server_hostname="pinned.test")
    wait_for(lambda: "127.0.0.1 refused our certificate for pinned.test" in school.output)
    wait_for(
        lambda: re.search(r"127.0.0.1 +pinned.test +3", lexgate("log", "--summary", "--state-dir", school.state).stdout)
    )
    assert issuer(school, tls_origin.host, tls_origin.port, "pinned.test", certificates) == "Lexgate"


def test_reloading_drops_nothing_and_survives_broken_files(tmp_path, origin):
    games, model, go = tmp_path / "games.txt", tmp_path / "m.json", threading.Event()
    games.write_text("a.test")
    model.write_bytes((BUILTIN_FOLDER / "violence.json").read_bytes())
    settings = '[categories.violence]\nmodel = "m.json"\n[categories.games]\nlists = ["games.txt"]\n'

    def download(request):
        request.head(200, {"Content-Type": "application/zip"}, Content_Length=8)
        request.sock.sendall(b"half")
        go.wait(60)
        request.sock.sendall(b"done")

    good, bad = origin.serve(GOOD_PAGE), origin.serve(BAD_PAGE)
    with Proxy(tmp_path, settings=settings) as proxy, socket.create_connection((proxy.host, proxy.port)) as idle:
        response, connection = proxy.open(origin.route(download)), proxy.connect(good)

        def status(name, url=good):
            return proxy.get(url, {"Host": name}, connection=connection).status

        assert status("b.test") == 200
        games.write_text("a.test\nb.test")
        wait_for(lambda: status("b.test") == 403)
        settings += '[[groups]]\nname = "all"\nblock_sites = ["c.test"]\n'
        proxy.config.write_text(settings)
        wait_for(lambda: status("c.test") == 403)

        proxy.config.write_text(settings + "blok = []")
        wait_for(lambda: 'lexgate.toml: groups[0].blok: unknown key. Did you mean "block"?' in proxy.output)
        model.write_bytes(model.read_bytes()[:5000])
        proxy.config.write_text(settings)
        wait_for(lambda: "m.json: line" in proxy.output)
        assert [status("b.test"), status("c.test"), status("d.test", bad), status("d.test")] == [403, 403, 403, 200]

        complaints = proxy.output.count("Not reloaded")
        proxy.process.send_signal(signal.SIGHUP)
        wait_for(lambda: proxy.output.count("Not reloaded") > complaints)
        go.set()
        assert response.read() == b"halfdone"
        idle.sendall(b"GET http://lexgate.test/ HTTP/1.1\r\n\r\n")
        assert b" 200 " in read_head(idle)
