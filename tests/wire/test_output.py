"""Whatever becomes of the reader of the proxy's output, traffic goes on and the proxy can be stopped."""

import fcntl
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from benchmarks.processes import free_port
from tests.support.processes import children
from tests.support.proxy import LEXGATE, Proxy, wait_for
from tests.support.servers import is_open

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux spreads a port over processes")
DROPPED = "lexgate_dropped_lines_total"


class UnreadProxy(Proxy):
    """Both streams go to one pipe, which nobody reads until `read` is called."""

    def __init__(self, folder, workers, redirect=""):
        self.host, self.port, self._metrics_port = "127.0.0.1", free_port(), free_port()
        (folder / "lexgate.toml").write_text(
            f'[metrics]\nlisten = "127.0.0.1:{self._metrics_port}"\n'
            f'[[groups]]\nname = "{"g" * 60}"\nblock_sites = ["127.0.0.1"]'
        )
        options = f"--workers={workers}", f"--listen=127.0.0.1:{self.port}", f"--state-dir={folder / 'state'}"
        command = ["sh", "-c", f'exec "$@" {redirect}', "sh", *LEXGATE, "run", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=folder)
        fcntl.fcntl(self.process.stdout, fcntl.F_SETPIPE_SZ, 4096)
        self.lines = []
        self._reader = threading.Thread(target=lambda: self.lines.extend(x.decode() for x in self.process.stdout))

    @property
    def metrics_port(self):
        return self._metrics_port

    def __enter__(self):
        wait_for(lambda: self.process.poll() is not None or (is_open(self.metrics_port) and self.health() == 200), 60)
        assert self.process.poll() is None, "the proxy did not start"
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            for pid in children(self):
                os.kill(pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        if self._reader.is_alive():
            self._reader.join(20)
        self.process.stdout.close()

    def read(self):
        self._reader.start()

    def block(self, times):
        """On one connection, so that one worker has all the lines."""
        url = f"http://127.0.0.1/{'a' * 1500}"
        with closing(self.connect(url, timeout=10)) as connection:
            assert {self.get(url, connection=connection).status for _ in range(times)} == {403}


def test_lines_that_nobody_reads_are_dropped_counted_and_owned_up_to(tmp_path):
    with UnreadProxy(tmp_path, 1) as proxy:
        proxy.block(500)
        wait_for(lambda: sum(v for k, v in proxy.metrics().items() if k.startswith("lexgate_requests")) == 500)
        dropped = proxy.metrics()[DROPPED]
        proxy.read()
        said = wait_for(lambda: re.search(r"(\d+) lines were dropped while standard output", proxy.output))
        assert 0 < int(said[1]) == dropped == 500 - proxy.output.count("blocked_site")
        proxy.block(1)
        wait_for(lambda: proxy.output.count("blocked_site") == 501 - dropped)
        assert proxy.output.count("were dropped") == 1


def test_with_nobody_reading_the_supervisor_replaces_a_worker_and_stops(tmp_path):
    with UnreadProxy(tmp_path, 2) as proxy:
        proxy.block(500)
        wait_for(lambda: proxy.metrics()[DROPPED])
        for pid in children(proxy)[:2]:
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: proxy.metrics()["lexgate_restarts_total"] == 2 and proxy.health() == 200)
        proxy.block(10)
        assert proxy.metrics()[DROPPED]
        proxy.process.terminate()
        assert proxy.process.wait(20) == 0


@pytest.mark.parametrize("redirect", ["", "<&- >&- 2>&-"], ids=["the reader has gone", "closed from the start"])
def test_closed_output(tmp_path, redirect):
    proxy = UnreadProxy(tmp_path, 1, redirect)
    proxy.process.stdout.close()
    with proxy:
        proxy.block(3)
        if redirect:  # Otherwise a socket or a file would take the descriptor, and get the lines.
            assert [str(Path(f"/proc/{proxy.process.pid}/fd/{n}").readlink()) for n in range(3)] == [os.devnull] * 3
        else:
            wait_for(lambda: proxy.metrics()[DROPPED] > 3)
        proxy.process.terminate()
        assert proxy.process.wait(20) == 0
