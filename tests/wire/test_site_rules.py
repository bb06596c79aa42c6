"""Rules on addresses, however they are spelt. Names are given in Host headers, and connections stay on loopback."""

import sys

import pytest

from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

LISTS = {
    "adblock.txt": "||all.test^$all\n||page.test^$document\n||*.d.test^\n||e.test/games\n||zip^\n",
    "table.csv": 'domain,note\r\nbad-site.test,"games, mostly"\r\n',
    "ut1/domains": "both.test\n",
    "ut1/usage": "black\nwhite\n",
}
SETTINGS = """
[proxy]
no_inspect = ["yahoo.com"]
[categories.games]
lists = ["adblock.txt", "table.csv", "ut1"]
[[groups]]
name = "pupils"
block_sites = ["127.0.8.0/24", "2001:db8::/32", "site.test/games"]
allow_sites = ["127.0.0.1/kids"]
"""
# No name resolves, and Yandex's address for filtered networks is replaced by one on loopback.
WITH_OUR_NAMES = """
import dataclasses, socket
stock = socket.getaddrinfo
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    return stock(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)
socket.getaddrinfo = getaddrinfo
from proxy_addon.rules import shipped
engines = shipped.search_engines().engines
engines[:] = [dataclasses.replace(e, resolve="127.0.0.1") if e.resolve == "213.180.193.56" else e for e in engines]
from lexgate.cli import main
main()
"""


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    (folder / "ut1").mkdir()
    for name, text in LISTS.items():
        (folder / name).write_text(text)
    with Proxy(folder, settings=SETTINGS, program=[sys.executable, "-c", WITH_OUR_NAMES]) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output


def verdict(proxy, origin, address):
    host, _, path = address.partition("/")
    return proxy.get(f"{origin.url}/{path}", {"Host": host}).verdict


def test_a_blocked_network(school, origin):
    for host in ("127.0.8.5", "0x7f.0.8.5", "2130708485", "[::ffff:127.0.8.5]"):
        assert school.get(f"http://{host}:{origin.port}/").verdict == "block; reason=blocked_site"
    assert verdict(school, origin, "[2001:db8::1]/") == "block; reason=blocked_site"
    assert school.get(origin.serve(GOOD_PAGE)).body == GOOD_PAGE


def test_a_blocked_path_in_disguise(school, origin):
    for address in ("site.test/x/..%2fgames", "m.site.test/games", r"site.test/x\..\GAMES", "site.test/x/..;/games"):
        assert verdict(school, origin, address) == "block; reason=blocked_site"
    assert not origin.requests and verdict(school, origin, "m.site.test/gamestop") == ""


def test_an_allowed_path_does_not_open_the_rest_of_its_site(school, origin):
    paths = ("/kids/a%2fb", "/kids/..%2fother", "/kids/%252e%252e/other")
    assert [school.get(origin.serve(BAD_PAGE, path=path)).status for path in paths] == [200, 403, 403]


def test_every_form_of_list(school, origin):
    blocked = "all.test page.test x.d.test e.test/games a.zip bad-site.test both.test".split()
    allowed = "d.test e.test/news zip.test".split()
    assert [address for address in blocked + allowed if verdict(school, origin, address)] == blocked


@pytest.mark.parametrize(
    "mirror",
    [
        "web.archive.org/web/2024/https://",
        "x.cdn.ampproject.org/c/s/",
        "web-archive-org.translate.goog/web/2024/https://www.google.com/amp/s/",
    ],
)
def test_a_listed_site_in_an_archive_or_a_cache(school, origin, mirror):
    assert verdict(school, origin, f"{mirror}bad-site.test/") == "block; reason=listed; category=games"
    assert verdict(school, origin, f"{mirror}notbad-site.test/") == ""


@pytest.mark.parametrize("host", ["yandex.co.il", "xn--d1acpjx3f.xn--p1ai"])
def test_yandex_is_reached_at_its_filtered_address(school, origin, host):
    origin.serve(GOOD_PAGE, path="/search")
    assert school.get(f"http://{host}:{origin.port}/search?text=x").body == GOOD_PAGE


def test_a_search_engine_that_is_not_decrypted_is_warned_of(school):
    wait_for(lambda: "SafeSearch is OFF on search.yahoo.com" in school.output)
    doctor = school.command("doctor", "--listen", f"{school.host}:{school.port}")
    assert "SafeSearch is OFF on search.yahoo.com" in doctor
