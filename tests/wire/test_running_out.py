"""Running out of disk, of open files and of the CA's time, and retraining that is killed."""

import os
import resource
import signal
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from proxy_addon.net.ca import ensure_ca
from tests.support.console import Console
from tests.support.processes import children, cpu_seconds, is_running
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE, PLAY_PAGE, need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="limits and inspects other processes")
METRICS = '[metrics]\nlisten = "127.0.0.1:0"\n'


def test_it_starts_and_filters_on_a_full_disk(tmp_path, tls_origin, certificates):
    need(subprocess.run(["unshare", "-rm", "true"]).returncode == 0, "permission to make a mount namespace")
    ensure_ca(tmp_path / "state")
    fill = 'cp -a "$0" "$0.old" && mount -t tmpfs -o size=768k none "$0" && cp -a "$0.old/ca" "$0"'
    prefix = "unshare", "-rm", "sh", "-c", f'{fill}; head -c 1M /dev/zero > "$0/filler"; exec "$@"', tmp_path / "state"
    with Proxy(tmp_path, "--upstream-ca", certificates / "ca.pem", prefix=prefix) as proxy:
        assert [proxy.get(tls_origin.serve(page)).status for page in (BAD_PAGE, GOOD_PAGE)] == [403, 200]
        wait_for(lambda: "The journal cannot be written" in proxy.output)
        assert "Warning: The console has no password" in proxy.output and "No space left" in proxy.output
        os.unlink(f"/proc/{proxy.process.pid}/root{proxy.state}/filler")  # noqa: PTH108
        wait_for(lambda: "The journal is being written again" in proxy.output)
    assert "Traceback" not in proxy.output


def test_it_starts_when_not_even_a_temporary_file_can_be_written(tmp_path, tls_origin, certificates):
    ensure_ca(tmp_path / "state")
    no_room, settings = ("prlimit", "--fsize=0"), '[console]\nlisten = "0.0.0.0:0"'
    with Proxy(tmp_path, "--upstream-ca", certificates / "ca.pem", prefix=no_room, settings=settings) as proxy:
        assert [proxy.get(tls_origin.serve(page)).status for page in (BAD_PAGE, GOOD_PAGE)] == [403, 200]
    assert "Warning: The console is off" in proxy.output and "Traceback" not in proxy.output


def test_killed_retraining_leaves_no_page_text(tmp_path, origin):
    (temporary := tmp_path / "tmp").mkdir()

    def retrain():
        assert console.post("/models/violence/retrain").status == 303
        (trainer,) = wait_for(lambda: children(proxy))
        wait_for(lambda: cpu_seconds(trainer) > 0.1)
        assert not [file for file in temporary.rglob("*") if file.is_file() and b"the butler is" in file.read_bytes()]
        return trainer

    with Proxy(tmp_path, prefix=("env", f"TMPDIR={temporary}")) as proxy:
        console = Console(proxy)
        console.sign_in()
        console.act("/review/add", address=origin.serve(PLAY_PAGE), category="violence", label="no")
        os.kill(retrain(), signal.SIGKILL)
        wait_for(lambda: b"the trainer was stopped" in console.get("/models/violence").body)
        assert not list(temporary.iterdir())
        trainer = retrain()
        proxy.process.kill()
        wait_for(lambda: not is_running(trainer))
        assert not list(temporary.iterdir())


def test_at_the_limit_of_open_files_new_clients_wait_and_the_rest_goes_on(tmp_path, origin, tls_origin, certificates):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    need(hard >= 2048, "2,048 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    go_on = threading.Event()

    def slow(request):
        request.head(200, {"Content-Type": "application/zip"}, Content_Length=4000)
        request.sock.sendall(bytes(2000))
        go_on.wait(60)
        request.sock.sendall(bytes(2000))

    options = "--upstream-ca", certificates / "ca.pem"
    with Proxy(tmp_path, *options, settings=METRICS, prefix=("prlimit", "--nofile=1024")) as proxy:
        pid, downloading = proxy.process.pid, proxy.open(origin.route(slow))
        with ExitStack() as crowd:
            early = crowd.enter_context(closing(proxy.connect(tls_origin.url)))
            early.connect()
            for _ in range(1100):
                crowd.enter_context(socket.create_connection((proxy.host, proxy.port), timeout=30))
            late = proxy.connect(origin.url)
            late.request("GET", origin.serve(BAD_PAGE))
            wait_for(lambda: "limit of open files" in proxy.output and proxy.health() == 503)
            bad = tls_origin.serve(BAD_PAGE)
            assert proxy.get(bad, connection=early).status == 403
            wait_for(lambda: proxy.stored() == [(bad,)])

            # Not a file is left, not even for the health check and the console.
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, 1024))
            for port in (proxy.metrics_port, Console(proxy).url.port):
                crowd.enter_context(socket.create_connection(("127.0.0.1", port)))
            before = cpu_seconds(pid)
            time.sleep(1.5)
            assert cpu_seconds(pid) - before < 0.5
            go_on.set()
            assert downloading.read() == bytes(4000)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (1024, 1024))
        assert late.getresponse().status == 403
        wait_for(lambda: proxy.health() == 200)
        assert Console(proxy).sign_in().status == 303
    assert proxy.output.count("Warning: Each worker may have only 1,024 open files") == 1
    assert proxy.output.count("new ones wait") == 1 and "Traceback" not in proxy.output


def make_ca(state, end):
    file = ensure_ca(state).with_name("mitmproxy-ca.pem")
    key, old = serialization.load_pem_private_key(pem := file.read_bytes(), None), x509.load_pem_x509_certificate(pem)
    builder = x509.CertificateBuilder(old.subject, old.subject, key.public_key(), 1, end - timedelta(days=900), end)
    for extension in old.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    file.write_bytes(pem.partition(b"-----BEGIN CERTIFICATE")[0] + certificate)


def test_an_expired_ca_gets_one_warning_and_no_device_is_blamed(tmp_path):
    make_ca(tmp_path / "state", end := datetime.now(UTC) - timedelta(days=1))
    advice = f"The CA expired on {end:%Y-%m-%d}, so devices refuse HTTPS sites. Stop Lexgate, delete {tmp_path}"
    with Proxy(tmp_path, "--workers", 2, settings=METRICS) as proxy:
        with pytest.raises(ssl.SSLCertVerificationError, match="expired"):
            proxy.get("https://lexgate.test/")
        wait_for(lambda: proxy.metrics()["lexgate_failed_handshakes_total"])
        assert proxy.metrics()["lexgate_ca_expiry_timestamp_seconds"] == int(end.timestamp())
        report = proxy.command("doctor", "--listen", f"127.0.0.1:{proxy.port}", status=1)
        assert advice in report and "out of date" in report and "does not use the CA" not in report
        console = Console(proxy)
        console.sign_in()
        assert advice in console.get("/").body.decode()
    assert proxy.output.count(advice) == 1 and "no_inspect" not in proxy.output and ".mitmproxy" not in proxy.output


def test_a_ca_that_expires_while_the_proxy_runs(tmp_path):
    # The proxy's clock is the test's to move, so that no start is too slow.
    clock = tmp_path / "later"
    program = f"""
import datetime, pathlib, lexgate.cli, proxy_addon.net.ca_validity as validity
class Clock(datetime.datetime):
    def now(zone):
        return datetime.datetime.now(zone) + datetime.timedelta(days=40 * pathlib.Path({str(clock)!r}).exists())
validity.datetime = Clock
lexgate.cli.main()"""
    make_ca(tmp_path / "state", datetime.now(UTC) + timedelta(days=30))
    with Proxy(tmp_path, program=[sys.executable, "-c", program]) as proxy:
        assert proxy.get("https://lexgate.test/").status == 200
        clock.touch()
        wait_for(lambda: "The CA expired on" in proxy.output)
        time.sleep(1.2)
    assert (proxy.output.count("Warning: The CA expires on"), proxy.output.count("The CA expire")) == (1, 2)
