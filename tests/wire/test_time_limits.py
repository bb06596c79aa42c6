"""Time limits and devices through a real proxy: across workers and restarts, and on what is already open."""

import http.client
import ssl
import sys
import threading
import time
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

from tests.support.clients import read_to_end
from tests.support.console import Console
from tests.support.namespaces import Host
from tests.support.origin import Origin
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import GOOD_PAGE

PAGE = {"Sec-Fetch-Dest": "document", "Sec-Fetch-User": "?1"}
# It is about noon there, so no test runs into another day.
AT_NOON = f'timezone = "Etc/GMT{datetime.now(UTC).hour - 12:+}"\n'
USED = "SELECT subject FROM time_used ORDER BY subject"


def endless(media_type, stop):
    def send(request):
        request.head(200, {"Content-Type": media_type}, Content_Length=1 << 40)
        while not stop.wait(0.05):
            request.sock.sendall(bytes(20_000))
        return "close"

    return send


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux spreads a port over processes")
def test_an_allowance_holds_across_workers_and_a_kill_and_background_traffic_does_not_use_it(tmp_path, origin):
    settings, url = f'{AT_NOON}[[groups]]\nname = "children"\ndaily_minutes = 1\n', origin.serve(GOOD_PAGE)
    update, picture = (
        origin.serve(bytes(200_000), {"Content-Type": kind}) for kind in ("application/zip", "image/png")
    )

    def verdicts(source):
        """Each is a new connection, so between them they reach both workers."""
        return {proxy.get(url, source=source).verdict for _ in range(16)}

    with Proxy(tmp_path, "--workers", 2, settings=settings) as proxy:
        for address in (url, update, picture):
            proxy.get(address, source="127.0.0.2")
        proxy.get(url, PAGE, source="127.0.0.3")
        assert wait_for(lambda: proxy.stored(USED)) == [("127.0.0.3",)] and verdicts("127.0.0.3") == {""}
        proxy.stored(f"UPDATE time_used SET first_slot = first_slot - 60, changed = {time.time()}")
        wait_for(lambda: verdicts("127.0.0.3") == {"block; reason=time_used"})
        assert verdicts("127.0.0.2") == {""} and proxy.stored(USED) == [("127.0.0.3",)]
        assert proxy.get(url, PAGE, source="127.0.0.3").status == 403
        assert wait_for(proxy.stored) == [(url,)]  # Only the page that was opened is an attempt.
        password = proxy.said("only now")
        proxy.process.kill()
    with Proxy(tmp_path, "--workers", 2, settings=settings) as proxy:
        assert verdicts("127.0.0.3") == {"block; reason=time_used"}
        (console := Console(proxy)).sign_in(password)
        assert "30 more minutes" in console.act("/groups/extend", group="children")
        wait_for(lambda: verdicts("127.0.0.3") == {""})
        assert b"Time left today" in proxy.get("http://lexgate.test/", source="127.0.0.3").body


def test_a_film_uses_time_while_it_plays_and_a_pause_cuts_it_and_a_tunnel(tmp_path, origin, certificates):
    settings = f'{AT_NOON}[proxy]\nno_inspect = ["127.0.0.1"]\n[[groups]]\nname = "parents"\nclients = ["127.0.0.2"]\n'
    stop = threading.Event()
    with (
        closing(Origin(certificates)) as bank,
        Proxy(tmp_path, settings=f'{settings}[[groups]]\nname = "children"\ndaily_minutes = 60\n') as proxy,
    ):
        film = origin.route(endless("video/mp4", stop))
        childs, parents = (
            proxy.open(film, connection=proxy.connect(film, source=source)) for source in (None, "127.0.0.2")
        )
        context = ssl.create_default_context(cafile=certificates / "ca.pem")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        with context.wrap_socket(proxy.tunnel(bank.host, bank.port)[0], server_hostname=bank.host) as tunnel:
            assert wait_for(lambda: childs.read(20_000) and proxy.stored(USED)) == [("127.0.0.1",)]
            (console := Console(proxy)).sign_in()
            console.act("/groups/pause", group="children")
            with suppress(OSError):
                wait_for(lambda: not childs.read(1 << 16))
            assert read_to_end(tunnel) == b"" and len(parents.read(2_000_000)) == 2_000_000
        stop.set()
    assert "Traceback" not in proxy.output


def test_a_phone_keeps_its_group_when_its_address_changes(tmp_path):
    settings = '[proxy]\nlisten = ["0.0.0.0:8080", "[::]:8080"]\n'
    settings += '[[groups]]\nname = "Ana"\nclients = []\nblock_sites = ["chat.test"]\n'
    with Host() as pi, Host() as phone:
        pi.knows("")
        pi.cable("lan", ["10.7.0.1/24", "fd07::1/64"], phone, ["10.7.0.20/24", "10.7.0.21/24", "fd07::22/64"])
        phone.ip("link set lan address 02:00:00:aa:bb:cc")

        def verdict(source, proxy_address="10.7.0.1"):
            connection = http.client.HTTPConnection(proxy_address, 8080, timeout=20, source_address=(source, 0))
            agent = {"User-Agent": "Mozilla/5.0 (Linux; Android 15)"}
            return phone.call(lambda: proxy.get("http://chat.test/", agent, connection=connection).verdict)

        with Proxy(tmp_path, settings=settings, listen=None, prefix=pi.prefix) as proxy:
            assert verdict("10.7.0.20") == ""
            seen = wait_for(lambda: proxy.stored("SELECT key, address, system FROM devices"))
            assert seen == [("02:00:00:aa:bb:cc", "10.7.0.20", "Android")]
            console = Console(proxy)
            assert (
                pi.call(console.sign_in).status == 303
                and b"02:00:00:aa:bb:cc" in pi.call(lambda: console.get("/devices")).body
            )
            pi.call(lambda: console.act("/devices", address=seen[0][0], name="Ana's phone", place="group:Ana"))
            assert {verdict("10.7.0.20"), verdict("10.7.0.21"), verdict("fd07::22", "fd07::1")} == {
                "block; reason=blocked_site"
            }
