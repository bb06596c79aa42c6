"""Where a name leads. The proxy's resolver is replaced by one that knows a few names, all on loopback."""

import socket
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.origin import Origin
from tests.support.proxy import Proxy
from tests.support.samples import GOOD_PAGE

WITH_OUR_NAMES = """
import itertools, socket
answers = {
    "www.bing.com": itertools.repeat("127.0.0.3"),
    "strict.bing.com": itertools.repeat("127.0.0.2"),
    "rebinding.test": itertools.chain(["127.0.0.2"], itertools.repeat("127.0.0.3")),
}
stock = socket.getaddrinfo
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    host = next(answers[host]) if host in answers and not flags & socket.AI_NUMERICHOST else host
    return stock(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)
socket.getaddrinfo = getaddrinfo
from lexgate.cli import main
main()
"""
PROGRAM = [sys.executable, "-c", WITH_OUR_NAMES]


@pytest.fixture
def checked():
    with closing(Origin(listener=socket.create_server(("127.0.0.2", 0)))) as origin:
        origin.serve(GOOD_PAGE, path="/search")
        yield origin


def test_the_proxy_connects_to_the_address_that_it_checked(tmp_path, checked):
    with Proxy(tmp_path, program=PROGRAM) as proxy:
        assert proxy.get(f"http://rebinding.test:{checked.port}/search").body == GOOD_PAGE


def test_safesearch_by_address_in_the_proxy_and_in_check(tmp_path, checked):
    url = f"http://www.bing.com:{checked.port}/search?q=x"
    with Proxy(tmp_path, program=PROGRAM) as proxy:
        assert proxy.get(url).body == GOOD_PAGE
    assert subprocess.run([*PROGRAM, "check", url], capture_output=True).returncode == 0
    seen = [(request.path, request.headers["host"]) for request in checked.requests]
    assert seen == [("/search?q=x&adlt=strict", f"www.bing.com:{checked.port}")] * 2
