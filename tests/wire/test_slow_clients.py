"""However many clients stop reading, a worker stays within its memory and serves the others."""

import random
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest

from tests.support.clients import Http2
from tests.support.nginx import nginx
from tests.support.proxy import Proxy
from tests.support.samples import BAD_PAGE, GOOD_PAGE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads memory use from /proc")

LIMIT_MEGABYTES = 350
FILES = {
    "video.mp4": random.Random(0).randbytes(8 << 20),
    "large.html": GOOD_PAGE.ljust(4_000_000),
    "good.html": GOOD_PAGE,
    "bad.html": BAD_PAGE,
}


@pytest.fixture(scope="module")
def site(tmp_path_factory, certificates):
    folder = tmp_path_factory.mktemp("site")
    for name, body in FILES.items():
        (folder / name).write_bytes(body)
    with nginx(folder, certificates, f"root {folder}; send_timeout 180s; client_header_timeout 180s;") as server:
        yield {
            "plain": f"http://127.0.0.1:{server.plain}",
            "tls": f"https://127.0.0.1:{server.tls}",
            "http2": f"https://127.0.0.1:{server.http2}",
        }


@pytest.fixture
def proxy(tmp_path, certificates):
    """One of its own, whose peak no other test has raised."""
    with Proxy(tmp_path, "--upstream-ca", certificates / "ca.pem") as proxy:
        yield proxy
    assert "Traceback" not in proxy.output, proxy.output


def assert_memory_levels_off(proxy):
    last = 0
    while (peak := proxy.peak_memory()) > last + 1:
        assert peak < LIMIT_MEGABYTES
        last = peak
        time.sleep(1)


def assert_others_are_served(proxy, url):
    assert_whole(proxy.get(f"{url}/good.html").body, "good.html")
    assert proxy.get(f"{url}/bad.html").status == 403
    assert_whole(proxy.get(f"{url}/video.mp4").body, "video.mp4")


def assert_whole(body, name):
    is_intact = body == FILES[name]  # pytest would take minutes to show a difference.
    assert is_intact, f"{len(body)} bytes of {name}, ending in {body[-400:]}"


@pytest.mark.parametrize(
    ("kind", "name", "streams"), [("http2", "video.mp4", 100), ("tls", "video.mp4", 100), ("http2", "large.html", 25)]
)
def test_four_http2_connections_of_stalled_downloads(proxy, site, kind, name, streams):
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        clients = [Http2(proxy, site[kind], timeout=40) for _ in range(4)]
        for client in clients:
            stack.enter_context(client.sock)
            client.starved.update(client.start(f"{site[kind]}/{name}") for _ in range(streams))
        # The sockets are read, so only flow control holds the streams back.
        list(pool.map(Http2.receive_until_quiet, clients))
        assert_memory_levels_off(proxy)
        assert_others_are_served(proxy, site[kind])
        for client, pick in zip(clients, (min, max, min, max), strict=True):
            client.feed(stream := pick(client.starved))
            assert_whole(client.whole(stream).body, name)
        assert proxy.peak_memory() < LIMIT_MEGABYTES


@pytest.mark.parametrize(("kind", "count"), [("plain", 225), ("tls", 225)])
@pytest.mark.exhaustive
def test_slow_readers_of_a_large_page(proxy, site, kind, count):
    url = f"{site[kind]}/large.html"
    with ExitStack() as stack:
        readers = [stack.enter_context(closing(proxy.connect(url, timeout=40))) for _ in range(count)]
        for reader in readers:
            reader.connect()
            reader.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)  # or the kernel would take the page
        for reader in readers:
            reader.request("GET", url if kind == "plain" else urlsplit(url).path)
        assert_memory_levels_off(proxy)
        assert_others_are_served(proxy, site[kind])
        for reader in readers[::-16]:
            assert_whole(reader.getresponse().read(), "large.html")
        assert proxy.peak_memory() < LIMIT_MEGABYTES
