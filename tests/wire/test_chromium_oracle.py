"""Chromium is the oracle: what it opens directly opens through Lexgate and is judged, and what it refuses is refused.

The table is in tests/support/oracle. Each row also says what Chromium does directly, so that a row whose origin is
not as odd as was meant, or a Chromium that has changed its mind, shows as a failure.

`make test` takes every sixth row, and CI takes all.
"""

import socket
import sys
import zlib
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.chromium import proxied_context
from tests.support.browser import launch
from tests.support.oracle import connection_rows, http1_rows, http2_rows, strict, tls_rows
from tests.support.oracle.origin import ScriptedOrigin
from tests.support.oracle.pki import AIA_HOST, Pki
from tests.support.oracle.rows import Cut, Opens, Refused, Stays
from tests.support.oracle.visit import ARGUMENTS, Visitor
from tests.support.proxy import Proxy
from tests.support.samples import BAD, GOOD, need, page

ROWS = [*http1_rows.ROWS, *http2_rows.ROWS, *tls_rows.ROWS, *connection_rows.ROWS]
NAMES = sorted({AIA_HOST, *(row.host for row in ROWS if not row.host.endswith(".invalid"))} - {"127.0.0.1", "[::1]"})
GOOD_PAGE, BAD_PAGE = (
    page(text, '<meta charset="utf-8"><link rel="icon" href="data:,">').encode() for text in (GOOD, BAD)
)

WITH_OUR_NAMES = f"""
import socket
stock = socket.getaddrinfo
def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    name = host.encode("idna") if isinstance(host, str) else host  # as the stock function does, errors included
    if name and name.decode().lower() in {NAMES} and not flags & socket.AI_NUMERICHOST:
        host = "127.0.0.1"
    return stock(host, port, family, type, proto, flags | socket.AI_NUMERICHOST)
socket.getaddrinfo = getaddrinfo
from lexgate.cli import main
main()
"""


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    with closing(Pki(tmp_path_factory.mktemp("pki"))) as pki:
        yield pki


@pytest.fixture(scope="module")
def lexgate(tmp_path_factory, pki):
    folder = tmp_path_factory.mktemp("proxy")
    (folder / "roots.pem").write_bytes(b"".join(file.read_bytes() for file in pki.trusted))
    settings = f"[proxy]\nconnect_ports = {list(range(1024, 65536))}\n"
    program = [sys.executable, "-c", WITH_OUR_NAMES]
    with Proxy(folder, "--upstream-ca", folder / "roots.pem", settings=settings, program=program) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output, proxy.output


@pytest.fixture(scope="module")
def driver():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def direct(tmp_path_factory, driver, pki):
    home, arguments = tmp_path_factory.mktemp("direct"), [*ARGUMENTS, "--no-proxy-server"]
    with launch(driver, home, pki.trusted, loopback_names=NAMES, arguments=arguments) as browser:
        yield Visitor(browser.new_context())


@pytest.fixture(scope="module")
def proxied(tmp_path_factory, driver, lexgate):
    with launch(driver, tmp_path_factory.mktemp("proxied"), [lexgate.ca], arguments=ARGUMENTS) as browser:
        yield Visitor(proxied_context(browser, lexgate.url, locale="en"))


@pytest.fixture
def proxy(lexgate):
    yield lexgate
    said = "".join(lexgate.lines.pop(0) for _ in range(len(lexgate.lines)))
    print(said)
    assert "Traceback" not in said


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, id=row.id, marks=[pytest.mark.exhaustive] * bool(number % 6))
        for number, row in enumerate(ROWS)
    ],
)
def test_lexgate_does_as_chromium_does(row, pki, direct, proxied, proxy):
    need(row.host != "[::1]" or has_ipv6(), "IPv6 on loopback")

    def serving(body):
        return closing(ScriptedOrigin(row, body, pki))

    with serving(GOOD_PAGE) as origin:
        oracle = direct.visit(origin.url)
    assert described(oracle) == row.directly, f"the table is wrong about Chromium: {oracle}"
    assert row.requests in (None, origin.requests), "the table is wrong about Chromium's requests"

    with serving(GOOD_PAGE) as origin:
        good = proxied.visit(origin.url)
    if oracle.kind == "refused":
        assert is_our_error_page(good), good
    elif oracle.kind == "cut":
        assert (good.kind, good.status) == ("cut", oracle.status) or (not oracle.text and is_our_error_page(good)), good
        # When a body fails, Chromium drops whatever it has not yet parsed, so how much it shows is a matter of timing.
        assert good.kind != "cut" or "".join(GOOD.split()).startswith("".join(good.text.split())), good
    else:
        assert good == oracle

    if GOOD.splitlines()[0] in oracle.text:
        with serving(BAD_PAGE) as origin:
            bad = proxied.visit(origin.url)
        assert is_block_page(bad) or (bad.kind == "cut" and "gunman" not in bad.text.lower()), bad

    if oracle.kind in ("opens", "stays"):
        for protocol in row.protocols:
            with serving(GOOD_PAGE) as origin:
                answer = strict.fetch(proxy, origin.url, protocol)
            assert answer.status == row.directly.status, protocol
            if oracle.kind == "stays":
                assert not answer.body or answer.status == 205, protocol  # Only a 205 has room for one.
            elif row.directly.whole:
                assert unpacked(answer).strip() == GOOD_PAGE, protocol


def described(outcome):
    """In the table's terms."""
    return {
        "opens": Opens(outcome.status, whole=outcome.text.split() == GOOD.split()),
        "stays": Stays(),
        "cut": Cut(outcome.error),
        "refused": Refused(outcome.error),
    }.get(outcome.kind)


def is_our_error_page(outcome):
    is_ours = "This site cannot be reached" in outcome.text and "mitmproxy" not in outcome.text.lower()
    return (outcome.kind, outcome.status) == ("opens", 502) and is_ours


def is_block_page(outcome):
    # A page that is blocked only as unreadable was not judged.
    return (outcome.kind, outcome.status) == ("opens", 403) and "What it says falls in a category" in outcome.text


def unpacked(answer):
    is_packed = "gzip" in answer.headers.get("content-encoding", "")
    return zlib.decompressobj(wbits=31).decompress(answer.body) if is_packed else answer.body


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True
