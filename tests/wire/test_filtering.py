"""The main job, as curl and a browser see it."""

import re
import shutil
import socket
import stat
import subprocess

import pytest

from tests.support.browser import chromium
from tests.support.proxy import Mitmdump, Proxy, lexgate
from tests.support.samples import BAD_PAGE, BAD_PT, GOOD_PAGE, need, page, shared_records

VIOLENCE = "block; reason=content; category=violence"


def test_a_violent_page_gets_the_block_page(proxy, any_origin):
    url = any_origin.serve(BAD_PAGE)
    answer = proxy.get(url + "?token=abc")
    assert (answer.status, answer.verdict, answer.headers["cache-control"]) == (403, VIOLENCE, "no-store")
    reference = re.fullmatch(r".*; ref=(\w{6})", answer.headers["x-lexgate-verdict"])[1]
    text = answer.body.decode()
    assert "Violence" in text and reference in text and reference in proxy.logged(url)
    assert not re.search("gunman|shooting|token", text, re.IGNORECASE)


def test_an_ordinary_page_arrives_byte_for_byte(proxy, any_origin):
    url = any_origin.serve(GOOD_PAGE)
    answer = proxy.get(url)
    assert (answer.status, answer.body) == (200, GOOD_PAGE)
    assert proxy.logged(url) == "allow; reason=content"


@pytest.mark.parametrize(
    ("wanted", "title"),
    [
        ("pt-BR,pt;q=0.9,en;q=0.8", "Esta página está bloqueada"),
        ("de, en;q=0.3, pt;q=0.7", "Esta página está bloqueada"),
        ("pt;q=0, de", "This page is blocked"),
        (";;q=,", "This page is blocked"),
    ],
)
def test_the_block_page_speaks_the_browsers_language(proxy, origin, wanted, title):
    answer = proxy.get(origin.serve(page(BAD_PT).encode()), {"Accept-Language": wanted})
    assert f"<h1>{title}</h1>" in answer.body.decode()


def test_an_address_stays_text_on_the_block_page(proxy, origin):
    answer = proxy.get(origin.serve(BAD_PAGE, path="/<script>alert(1)</script>"))
    assert answer.status == 403
    assert b"<script>" not in answer.body and b"&lt;script&gt;" in answer.body


def test_a_listed_site_is_blocked_without_being_contacted(proxy, origin):
    answer = proxy.get(origin.serve(GOOD_PAGE), {"Host": "M.Facebook.com.:80"})
    assert answer.verdict == "block; reason=listed; category=social_networks"
    assert origin.connections == 0
    assert proxy.get(origin.serve(GOOD_PAGE), {"Host": "notfacebook.com"}).status == 200


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_status_page_offers_the_ca_and_a_test_block(proxy, scheme):
    home = proxy.get(f"{scheme}://lexgate.test/").body.decode()
    assert "Filtering is on" in home and 'href="/ca.crt"' in home and 'href="/blocked"' in home
    assert proxy.get(f"{scheme}://lexgate.test/ca.crt").body == proxy.ca.read_bytes()
    assert proxy.get(f"{scheme}://lexgate.test/blocked").verdict == "block; reason=test_page"


def test_each_install_has_its_own_ca_with_a_private_key(proxy, tmp_path):
    assert lexgate("ca", "--pem", "--state-dir", proxy.state).stdout == proxy.ca.read_text()
    assert lexgate("ca", "--pem", "--state-dir", tmp_path).stdout.split()[2:] != proxy.ca.read_text().split()[2:]
    secret = [file for file in proxy.ca.parent.iterdir() if b"PRIVATE" in file.read_bytes() or file.suffix == ".p12"]
    assert [stat.S_IMODE(file.stat().st_mode) for file in secret] == [0o600]


def test_start_and_stop(tmp_path):
    with Proxy(tmp_path) as proxy:
        idle = socket.create_connection((proxy.host, proxy.port))
        assert proxy.get("http://lexgate.test/").status == 200
    idle.close()
    assert f"port {proxy.port}" in proxy.output and str(proxy.ca) in proxy.output
    assert proxy.process.returncode == 0 and "Traceback" not in proxy.output


def test_a_port_in_use_is_one_line(proxy, tmp_path):
    result = lexgate("run", "--listen", f"127.0.0.1:{proxy.port}", "--state-dir", tmp_path)
    assert result.returncode == 2
    assert re.fullmatch(
        r"(Warning: Python 3.11.*\n)?lexgate: 127.0.0.1:\d+: the port is in use\. .*--listen.*\n", result.stderr
    )


def test_check_agrees_with_the_proxy_about_an_address(any_origin, certificates):
    bad = any_origin.serve(BAD_PAGE)
    moved = any_origin.serve(b"", {"Location": bad}, status=302)
    result = lexgate("check", moved, any_origin.serve(GOOD_PAGE), "--upstream-ca", certificates / "ca.pem")
    assert (result.returncode, re.findall("^[A-Z]+", result.stdout, re.MULTILINE)) == (1, ["BLOCK", "ALLOW"])


def test_the_addon_loads_in_stock_mitmdump(tmp_path, origin, tls_origin, certificates):
    settings = tmp_path / "lexgate.toml"
    settings.write_text('[proxy]\non_unreadable = "allow"')
    options = [
        f"ssl_verify_upstream_trusted_ca={certificates / 'ca.pem'}",
        f"lexgate_config={settings}",
        "stream_large_bodies=1",
    ]
    with Mitmdump(tmp_path, *(f"--set={option}" for option in options)) as proxy:
        for site in (origin, tls_origin):
            assert proxy.get(site.serve(BAD_PAGE)).verdict == VIOLENCE
            assert proxy.get(site.serve(GOOD_PAGE)).body == GOOD_PAGE
        assert proxy.get(origin.serve(b"?", {"Content-Encoding": "dcb"})).status == 200
    assert "Traceback" not in proxy.output


@pytest.fixture(scope="module")
def real_pages():
    article = shared_records("pages/gun_violence_news")[0]["text"]
    return page(article).encode(), shared_records("raw/web_pages")[0]["html"].encode()


def test_curl_on_real_pages(proxy, any_origin, real_pages):
    need(shutil.which("curl"), "curl")
    curl = ["curl", "-sS", "--noproxy", "", "-x", proxy.url, "--cacert", proxy.ca, "-w", "%{http_code}"]
    violent, ordinary = (subprocess.run([*curl, any_origin.serve(p)], capture_output=True).stdout for p in real_pages)
    assert violent.endswith(b"403")
    assert ordinary == real_pages[1] + b"200"


def test_chromium_on_real_pages(proxy, origin, tls_origin, real_pages, tmp_path):
    # The real page links to other sites, which this policy keeps the browser from asking for.
    headers = {"Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": "default-src 'none'; sandbox"}
    with chromium(proxy, tmp_path) as tab:
        for site in (origin, tls_origin):
            assert tab.goto(site.serve(real_pages[0])).status == 403
            assert tab.inner_text("h1") == "This page is blocked"
            assert tab.goto(site.serve(real_pages[1], headers)).body() == real_pages[1]
        tab.goto("http://lexgate.test/")
        tab.click("text=always blocked")
        assert "the filter works" in tab.inner_text("main")
