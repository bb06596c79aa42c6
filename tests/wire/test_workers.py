import os
import select
import signal
import socket
import subprocess
import sys
import threading

import pytest

from tests.support.console import Console
from tests.support.processes import children, is_running
from tests.support.proxy import Proxy, lexgate, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE
from tests.support.servers import is_open

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux spreads a port over processes")
METRICS = '[metrics]\nlisten = "127.0.0.1:0"\n'
BLOCKS = 'lexgate_requests_total{action="block",category="violence",reason="content"}'


def test_workers_share_the_port_the_ca_the_journal_and_the_metrics(tmp_path, tls_origin, certificates):
    bad, options = tls_origin.serve(BAD_PAGE), ("--workers", 2, "--upstream-ca", certificates / "ca.pem")
    with Proxy(tmp_path, *options, settings=METRICS) as proxy:
        wait_for(lambda: proxy.metrics()["lexgate_workers"] == 2)
        first, second, _ = children(proxy)
        blocked = [proxy.get(bad) for _ in range(30)]
        assert {answer.status for answer in blocked} == {403}
        wait_for(lambda: proxy.metrics().get(BLOCKS) == 30 and len(proxy.stored()) == 30)
        assert proxy.get(proxy.said("Metrics")).verdict == "block; reason=local_address"

        # With one worker frozen, the connections that the kernel gives it wait, and the others are served.
        for frozen in (first, second):
            os.kill(frozen, signal.SIGSTOP)
            clients = [socket.create_connection((proxy.host, proxy.port), timeout=20) for _ in range(30)]
            for client in clients:
                client.sendall(b"GET http://lexgate.test/blocked HTTP/1.1\r\n\r\n")
            answered = wait_for(lambda clients=clients: select.select(clients, [], [], 1)[0])
            os.kill(frozen, signal.SIGCONT)
            assert 0 < len(answered) < 30 and all(client.recv(12) == b"HTTP/1.1 403" for client in clients)
            for client in clients:
                client.close()

        assert [proxy.report(bad, answer).status for answer in blocked[:11]] == [200] * 10 + [429]
        console = Console(proxy)
        console.sign_in()
        assert b"Reported by 1 device" in console.get("/review").body
        taken = lexgate("run", "--workers", 2, "--listen", f"127.0.0.1:{proxy.port}", "--state-dir", proxy.state)
        assert taken.returncode == 2 and "the port is in use" in taken.stderr
    assert proxy.process.returncode == 0 and "Traceback" not in proxy.output


def test_a_reload_reaches_all_and_a_dead_worker_is_replaced_with_the_last_good_rules(tmp_path, origin):
    good = origin.serve(GOOD_PAGE)
    with Proxy(tmp_path, settings=f"{METRICS}[proxy]\nworkers = 2") as proxy:
        assert proxy.get(origin.serve(BAD_PAGE)).status == 403
        proxy.config.write_text(f'{METRICS}[proxy]\nworkers = 2\n[[groups]]\nname = "a"\nblock_sites = ["127.0.0.1"]')
        wait_for(lambda: all(proxy.get(good).status == 403 for _ in range(30)))
        proxy.process.send_signal(signal.SIGHUP)
        wait_for(lambda: proxy.output.count("Reloaded") == 2)
        wait_for(lambda: proxy.metrics().get(BLOCKS) == 1)

        proxy.config.write_text("[proxy")
        wait_for(lambda: proxy.metrics()["lexgate_reload_failing"] == 2)
        old = children(proxy)
        for pid in old:
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_running, old)))
        assert all(proxy.get(good).status == 403 for _ in range(30))
        wait_for(lambda: proxy.metrics()["lexgate_workers"] == 2)
        assert (proxy.metrics()["lexgate_restarts_total"], proxy.metrics()[BLOCKS]) == (3, 1)
        assert "Worker 2 ended with status -9" in proxy.output

        new = children(proxy)
        proxy.process.kill()
        wait_for(lambda: not any(map(is_running, new)))


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_open_exchanges_finish(tmp_path, origin, workers):
    go_on = threading.Event()

    def slow(body, headers):
        def answer(request):
            request.head(200, headers, Content_Length=len(body))
            request.sock.sendall(body[:10])
            go_on.wait(30)
            request.sock.sendall(body[10:])

        return origin.route(answer)

    download = os.urandom(20_000_000)
    with Proxy(tmp_path, "--workers", workers, settings=METRICS) as proxy:
        wait_for(lambda: proxy.health() == 200)
        idle, page = proxy.connect(origin.url), proxy.connect(origin.url)
        proxy.get(origin.serve(GOOD_PAGE), connection=idle)
        downloading = proxy.open(slow(download, {"Content-Type": "application/zip"}))
        page.request("GET", slow(BAD_PAGE, {"Content-Type": "text/html"}))
        wait_for(lambda: len(origin.requests) == 3)
        proxy.process.terminate()
        wait_for(lambda: not is_open(proxy.port) and proxy.health() == 503)
        with pytest.raises(subprocess.TimeoutExpired):
            proxy.process.wait(1)
        go_on.set()
        assert page.getresponse().status == 403 and downloading.read() == download
        assert proxy.process.wait(15) == 0
    assert len(proxy.stored()) == 1 and "still open" not in proxy.output and "Traceback" not in proxy.output


@pytest.mark.parametrize("count", ["0", "-1", "two", "9999", "1.5"])
def test_a_bad_number_of_workers(count):
    result = lexgate("run", f"--workers={count}")
    assert result.returncode == 2 and result.stderr.startswith("lexgate: --workers:")
