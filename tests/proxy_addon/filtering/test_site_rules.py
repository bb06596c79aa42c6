"""What `allow_sites` and `block_sites` cover: addresses, networks and paths."""

import ipaddress
import json
import posixpath
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.filtering import policy
from proxy_addon.lists.site_set import SiteSet
from proxy_addon.net.addresses import parse_address
from proxy_addon.net.paths import ANY_PATH, normal_path, readings
from proxy_addon.net.site_patterns import parse_allowed_site, parse_site
from proxy_addon.rules.loader import load_rules
from tests.support.filtering import MONDAY_MORNING, summary

BLOCKED = [
    *("203.0.113.0/24", "203.0.113.130", "2001:db8::/32", "198.51.100.7/games"),
    *("site.test/games", "www.whole.test", "chat.school.test"),
]
ALLOWED = [
    *("203.0.113.128/25", "203.0.0.0/16", "2001:db8::5"),
    *("site.test/games/chess", "learn.site.test", "whole.test/a", "school.test/kids/long/path"),
    *("other.test/kids", "other.test/C%23", "other.test/page;id=3", "other.test/bücher"),
]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    sites = f"block_sites = {json.dumps(BLOCKED)}\nallow_sites = {json.dumps(ALLOWED)}\n"
    (folder / "lexgate.toml").write_text(
        f'[[groups]]\nname = "a"\nclients = ["10.0.0.1"]\n{sites}[[groups]]\nname = "b"\nlog_only = true\n{sites}'
    )
    return load_rules(folder / "lexgate.toml", folder)


def action(rules, address):
    host, _, path = address.partition("/")
    destination = policy.Destination(frozenset({host}), f"/{path}")
    verdict = policy.decide(rules, rules.groups[0], destination, MONDAY_MORNING).verdict
    return verdict.action if verdict else "read"


@pytest.mark.parametrize(
    ("entry", "covered", "others"),
    [
        (
            "203.0.113.0/24",
            "203.0.113.5 203.0.113.5. 3405803781 0xcb007105 0313.0.0161.5 203.28933 0XCB.0.113.5 ２０３.0.113.5 "
            "::ffff:203.0.113.5 [::FFFF:cb00:7105]:443",
            "203.0.114.5 203.0.113.5.test 203.0.113.256 ::cb00:7105 5.113.0.203",
        ),
        ("203.0.113.9/24", "203.0.113.5", "203.0.112.9"),
        ("203.0.113.0/255.255.255.0", "203.0.113.5", "203.0.112.9"),
        ("::ffff:203.0.113.0/120", "203.0.113.5", "203.0.112.5"),
        ("203.0.113.5", "203.0.113.5 0xcb007105", "203.0.113.50 x.203.0.113.5"),
        ("0xcb007105", "203.0.113.5", "203.0.113.4"),
        ("2001:DB8::/32", "2001:db8::1 [2001:0db8:ffff:0:0:0:0:1] 2001:db8::1%eth0", "2001:db9::1 32.1.13.184"),
        ("[2001:db8:0::1]:443", "2001:db8::1", "2001:db8::2"),
        ("::1", "[::1] 0:0:0:0:0:0:0:1", "0.0.0.1"),
        ("0.0.0.0/0", "0.0.0.0 255.255.255.255", "a.test ::1"),
        ("203.0.113.5/2", "", "203.0.113.5 203.0.113.6"),
        ("http://203.0.113.0/24", "", "203.0.113.5"),
    ],
)
def test_addresses_and_networks(entry, covered, others):
    sites = SiteSet.of([parse_site(entry)])
    assert [host for host in f"{covered} {others}".split() if sites.find(host)] == covered.split()


@given(st.ip_addresses(), st.integers(8, 32), st.data())
def test_a_network_covers_exactly_its_addresses(inside, length, data):
    network = ipaddress.ip_network((parse_address(str(inside)), length), strict=False)
    address = network.network_address
    address = type(address)(int(address) ^ 1 << data.draw(st.integers(0, address.max_prefixlen - 1)))
    assert bool(SiteSet.of([parse_site(str(network))]).find(str(address))) == (address in network)


def test_a_page_pasted_into_the_console_is_no_network():
    sites = SiteSet.of([parse_allowed_site("203.0.113.5/12", is_pasted=True)])
    assert (sites.find("203.0.113.5", "/12"), sites.find("203.0.113.6")) == ("203.0.113.5/12", None)


@pytest.mark.parametrize(
    ("address", "blocked"),
    [
        ("203.0.113.5", True),
        ("::ffff:203.0.113.5", True),
        ("203.0.113.129", False),
        ("203.0.113.130", True),
        ("2001:db8::4", True),
        ("2001:db8::5", False),
        ("198.51.100.7", False),
    ],
)
def test_a_resolved_address(rules, address, blocked):
    verdicts = [policy.decide_address(rules, group, ipaddress.ip_address(address)) for group in rules.groups]
    expected = ["block blocked_site", "log blocked_site"] if blocked else [None, None]
    assert [verdict and summary(verdict) for verdict in verdicts] == expected


TO_GAMES = r"""
    /games /GAMES /%67ames /%2567ames //games /./games /x/../games /x/..%2fgames /x/%2e%2e/games /x%2f..%2fgames
    /x/..%252fgames /x/%25%32%65./games /x\..\games /x/..%5cgames /%5cgames /;a/games /x/..;/games /games;a=1
    /x;a/../games /../games /x//../games /x//../../games /a%2fb/../games /games/../x /ga%09mes /x/..%20/games
    /x/../games#/../y /x/../games%3f/../y /x/../games%00/../y /games/chess/../poker /games/chess/..%2fpoker
"""


@pytest.mark.parametrize("host", ["site.test", "www.site.test", "m.site.test", "a.b.site.test"])
def test_a_path_is_blocked_if_any_reading_is(rules, host):
    assert [path for path in TO_GAMES.split() if action(rules, host + path) != "block"] == []


@pytest.mark.parametrize(
    ("expected", "addresses"),
    [
        ("read", "site.test/ site.test/gamestop site.test/x/games site.test/x?a=/../games notsite.test/games"),
        ("read", "site.test/x%2fgames site.test/.well-known/x 198.51.100.7/ m.other.test/kids"),
        ("read", r"other.test/kids/..%2fother other.test/kids/../other other.test/kids/..\x other.test/kids/..;/x"),
        ("read", "other.test/kids/%252e%252e/x other.test/x/../kids other.test/kids/.. other.test/kids/..;a"),
        ("allow", "other.test/kids www.other.test/Kids/a%20b other.test/kids/a/../b other.test/kids?to=../../x"),
        ("allow", "other.test/kids/a%2fb other.test/kids;id=1 other.test/c%23 other.test/page;id=3"),
        ("allow", "other.test/b%C3%BCcher site.test/games/chess/1 learn.site.test/games www.whole.test/a"),
        ("block", "chat.school.test/kids/long/path www.whole.test/b 0xc6336407/x/../games"),
    ],
)
def test_a_path_is_allowed_only_if_every_reading_is(rules, expected, addresses):
    assert {address: action(rules, address) for address in addresses.split()} == dict.fromkeys(
        addresses.split(), expected
    )


def test_a_path_too_tangled_to_follow_could_be_any(rules):
    tangle = "/kids/%" + "25" * 200 + "41"
    assert readings(tangle) == [ANY_PATH]
    hosts = ("site.test", "other.test", "learn.site.test", "unnamed.test")
    assert [action(rules, host + tangle) for host in hosts] == ["block", "read", "allow", "read"]


@given(st.lists(st.sampled_from(["/", "/", "a", "b", "..", ".", "%2f", "%2e", "\\", ";", "%25"]), max_size=9))
def test_the_readings_include_that_of_a_file_server(parts):
    path = "/x" + "".join(parts)
    found = [reading.rstrip("/") for reading in readings(path)]
    assert found == [ANY_PATH] or normal_path(posixpath.normpath(unquote(path))).rstrip("/") in found
