"""Rules on addresses, however they are spelt. Names are given in Host headers, and connections stay on loopback."""

import pytest

from tests.support.proxy import Proxy
from tests.support.samples import BAD_PAGE, GOOD_PAGE

SETTINGS = """
[[groups]]
name = "pupils"
block_sites = ["127.0.8.0/24", "2001:db8::/32", "site.test/games"]
allow_sites = ["127.0.0.1/kids"]
"""


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    with Proxy(folder, settings=SETTINGS) as proxy:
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
