"""Text is read where scripts carry it as data, and where it is streamed in pieces. Programs and streams still flow."""

import http.client
import json
import threading
import zlib
from contextlib import suppress

import pytest

from tests.support import streams
from tests.support.samples import BAD, GOOD, page
from tests.support.streams import EVENTS, LINES, SCRIPTS, SERVICES

VIOLENCE = "block; reason=content; category=violence"
JAVASCRIPT = {"Content-Type": "application/javascript"}


def in_step(origin, headers, pieces):
    """Serve each piece only once the client has had the one before. Gives the address, and a function to receive."""
    go = threading.Semaphore(1)

    def handler(request):
        request.head(200, headers, Transfer_Encoding="chunked")
        for piece in [*pieces, b""]:
            go.acquire(timeout=60)
            request.chunk(piece)

    def receive(proxy):
        """How many pieces came through."""
        response = proxy.open(url)
        for count, piece in enumerate(pieces):
            try:
                assert response.read(len(piece)) == piece
            except http.client.IncompleteRead:
                go.release(len(pieces))
                return count
            go.release()
        assert response.read() == b""
        return len(pieces)

    url = origin.route(handler)
    return url, receive


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_file_of_data_is_read(proxy, origin, name):
    assert proxy.get(origin.serve(SCRIPTS[name](BAD).encode(), JAVASCRIPT)).verdict == VIOLENCE
    good = SCRIPTS[name](GOOD).encode()
    assert proxy.get(origin.serve(good, JAVASCRIPT)).body == good


@pytest.mark.parametrize("name", [name for name in SCRIPTS if "guard" not in name])
def test_data_in_a_page_is_read(proxy, origin, name):
    for own_text in "Loading", GOOD, GOOD * 20:
        bad, good = (page(own_text, f"<script>{SCRIPTS[name](text)}</script>").encode() for text in (BAD, GOOD))
        assert proxy.get(origin.serve(bad)).verdict == VIOLENCE
        assert proxy.get(origin.serve(good)).body == good


def test_a_program_flows_unread(proxy, origin):
    pieces = [b"(function () {", f"show({json.dumps({'text': BAD})})".encode(), b"})()"]
    url, receive = in_step(origin, JAVASCRIPT, pieces)
    assert receive(proxy) == 3
    assert proxy.logged(url) == "allow; reason=not_text"


@pytest.mark.parametrize("name", [name for name, (kind, _) in SERVICES.items() if kind in (EVENTS, LINES)])
def test_an_answer_flows_event_by_event_until_it_turns_bad(proxy, origin, name):
    content_type, events = SERVICES[name]
    good, bad = ([event.encode() for event in events(streams.tokens(text))] for text in (GOOD, BAD))
    url, receive = in_step(origin, {"Content-Type": content_type}, good)
    assert receive(proxy) == len(good)
    assert proxy.logged(url).startswith("allow; reason=content")
    url, receive = in_step(origin, {"Content-Type": content_type}, bad)
    assert 0 < receive(proxy) < len(bad) / 2
    assert proxy.logged(url).startswith(VIOLENCE)


@pytest.mark.parametrize("name", [name for name, (kind, _) in SERVICES.items() if kind not in (EVENTS, LINES)])
def test_an_answer_under_another_type_is_read(proxy, origin, name):
    content_type, events = SERVICES[name]
    good, bad = ("".join(events(streams.tokens(text))).encode() for text in (GOOD, BAD))
    assert proxy.get(origin.serve(good, {"Content-Type": content_type})).body == good
    url = origin.serve(bad, {"Content-Type": content_type})
    with suppress(http.client.IncompleteRead):  # It is cut if its start was let through.
        assert proxy.get(url).verdict == VIOLENCE
    assert proxy.logged(url).startswith(VIOLENCE)


def test_a_compressed_answer_flows_and_is_read(proxy, tls_origin):
    packer = zlib.compressobj(wbits=31)
    events = streams.plain_data(f"{GOOD} {BAD}".split())
    pieces = [packer.compress(event.encode()) + packer.flush(zlib.Z_SYNC_FLUSH) for event in events]
    url, receive = in_step(tls_origin, {"Content-Type": EVENTS, "Content-Encoding": "gzip"}, pieces)
    assert len(GOOD.split()) < receive(proxy) < len(pieces)
    assert proxy.logged(url).startswith(VIOLENCE)


def test_heartbeats_past_the_ceiling_are_not_cut(proxy, origin):
    body = (b":" + b" " * 1000 + b"\n\n") * 40_000
    assert proxy.get(origin.serve(body, {"Content-Type": EVENTS})).body == body
