"""mitmproxy logs an exception in a hook and delivers the page. Wherever ours fail, `on_unreadable` must decide."""

import sys

import pytest

from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

PROGRAM = """
import pathlib, pkgutil, sys
from proxy_addon.mitm import embedded
switch = pathlib.Path(sys.argv.pop(1))
def break_on_demand(name):
    module, _, path = name.partition(":")
    owner, _, attribute = path.rpartition(".")
    stock = pkgutil.resolve_name(name)
    def broken(*arguments, **options):
        if name in switch.read_text().split():
            raise KeyError(name)
        return stock(*arguments, **options)
    setattr(pkgutil.resolve_name(f"{module}:{owner}"), attribute, broken)
for name in sys.argv.pop(1).split():
    break_on_demand(name)
from lexgate.cli import main
main()
"""
HOOKS = "proxy_addon.mitm.http_hooks"
BEFORE_THE_DECISION = [
    f"{HOOKS}:client_state",
    f"{HOOKS}:request_info",
    f"{HOOKS}:_rewrite",
    "proxy_addon.services:Services.decide",
    "proxy_addon.services:Services.identify",
]
AT_THE_HEAD = [f"{HOOKS}:response_info", f"{HOOKS}:flow_state", "proxy_addon.filtering.caching:freshness_edits"]
IN_THE_BODY = "proxy_addon.filtering.memory_budget:MemoryBudget.charge"
IN_THE_HANDLER = f"{HOOKS}:bare_request_info"
ALL = [*BEFORE_THE_DECISION, *AT_THE_HEAD, IN_THE_BODY, IN_THE_HANDLER]


def faulty_proxy(folder, policy):
    (switch := folder / "broken").write_text("")
    program = [sys.executable, "-c", PROGRAM, switch, " ".join(ALL)]
    with Proxy(folder, settings=f'[proxy]\non_unreadable = "{policy}"', program=program) as proxy:
        proxy.break_ = lambda *names: switch.write_text(" ".join(names))
        yield proxy


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    yield from faulty_proxy(tmp_path_factory.mktemp("strict"), "block")


@pytest.fixture(scope="module")
def lenient(tmp_path_factory):
    yield from faulty_proxy(tmp_path_factory.mktemp("lenient"), "allow")


@pytest.mark.parametrize("name", [*BEFORE_THE_DECISION, *AT_THE_HEAD, IN_THE_BODY])
def test_a_fault_blocks_and_is_logged(strict, origin, name):
    strict.break_(name)
    assert strict.get(origin.serve(GOOD_PAGE)).verdict == "block; reason=unreadable"
    wait_for(lambda: f"KeyError: '{name}'" in strict.output)
    strict.break_()
    assert strict.get(origin.serve(GOOD_PAGE)).body == GOOD_PAGE


@pytest.mark.parametrize("name", [*BEFORE_THE_DECISION, *AT_THE_HEAD])
def test_or_allows_if_the_settings_say_so(lenient, origin, name):
    lenient.break_(name)
    assert lenient.get(origin.serve(GOOD_PAGE)).body == GOOD_PAGE


@pytest.mark.parametrize("name", BEFORE_THE_DECISION)
def test_a_page_that_can_be_read_after_a_fault_is_still_judged(lenient, origin, name):
    lenient.break_(name)
    assert lenient.get(origin.serve(BAD_PAGE), {"Proxy-Authorization": "Basic YTpi"}).status == 403
    assert "proxy-authorization" not in origin.requests[0].headers


@pytest.mark.parametrize("name", [f"{HOOKS}:client_state", f"{HOOKS}:request_info"])
def test_a_fault_refuses_a_tunnel(strict, tls_origin, name):
    strict.break_(name)
    sock, status = strict.tunnel(tls_origin.host, tls_origin.port)
    sock.close()
    assert status == 403


def test_a_fault_in_handling_a_fault_lets_nothing_through(lenient, origin):
    lenient.break_(f"{HOOKS}:request_info", IN_THE_HANDLER)
    assert lenient.get(origin.serve(BAD_PAGE)).status == 403 and not origin.requests
