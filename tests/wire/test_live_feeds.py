"""A live feed flows at once and is still read. A document that merely pauses can still be replaced."""

import http.client
import json
import sys
import threading
import time

import pytest

from tests.support.proxy import Proxy
from tests.support.samples import BAD

AS_JSON = json.dumps({"text": BAD}).encode()


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """It would hold a page for ten minutes, so whatever comes through was taken for a feed."""
    script = "from proxy_addon.filtering import response; response.HOLD_SECONDS = 600"
    program = [sys.executable, "-c", f"{script}; from lexgate.cli import main; main()"]
    with Proxy(tmp_path_factory.mktemp("proxy"), program=program) as proxy:
        yield proxy


@pytest.mark.parametrize(
    ("media_type", "message", "bad"),
    [
        ("text/plain", b"tick\n", BAD.encode() + b"\n"),
        ("text/plain", b"tick ", BAD.encode() + b"\n"),
        ("application/json", b'{"tick": 1}\n', AS_JSON + b"\n"),
        ("application/json", b'{"tick": 1}', AS_JSON),
        ("text/x-component", b'1:["$","p",null,{}]\n', b"2:" + AS_JSON + b"\n"),
    ],
    ids=["lines", "words", "JSON lines", "JSON values", "React"],
)
def test_a_feed_flows_and_is_cut_when_it_turns_bad(proxy, origin, media_type, message, bad):
    has_arrived = threading.Event()

    def feed(request):
        request.head(200, {"Content-Type": media_type}, Transfer_Encoding="chunked")
        for _ in range(20):
            request.chunk(message)
            if has_arrived.wait(1):
                break
        request.chunk(bad)
        request.chunk(b"")

    response = proxy.open(origin.route(feed))
    assert (response.status, response.read(len(message))) == (200, message)
    has_arrived.set()
    with pytest.raises(http.client.IncompleteRead) as cut:
        response.read()
    assert b"gunman" not in cut.value.partial


@pytest.mark.parametrize(
    ("media_type", "start", "rest"),
    [
        ("text/html", b"<p>Loading</p>\n", BAD.encode()),
        ("text/plain", b"Today: ", BAD.encode()),
        ("application/json", b'{"items": [\n', AS_JSON + b"]}"),
    ],
    ids=["HTML", "text", "JSON"],
)
def test_a_document_that_pauses_gets_the_block_page(proxy, origin, media_type, start, rest):
    def pausing(request):
        request.head(200, {"Content-Type": media_type}, Transfer_Encoding="chunked")
        request.chunk(start)
        time.sleep(1.2)
        request.chunk(rest)
        request.chunk(b"")

    assert proxy.get(origin.route(pausing)).verdict == "block; reason=content; category=violence"
