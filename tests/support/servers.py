"""Debian's PostgreSQL and HAProxy, on loopback, for as long as a test lasts."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from benchmarks.processes import free_port
from tests.support.proxy import wait_for
from tests.support.samples import ROOT, need


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postgres:
    def __init__(self):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        need(programs and find_spec("psycopg"), "PostgreSQL and psycopg")
        self._bin, self._port, self._folder = programs.parent, free_port(), tempfile.mkdtemp()
        self.url = f"postgresql://lexgate:s3cr3t@127.0.0.1:{self._port}/postgres"
        self._as = {"cwd": self._folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self._folder, "postgres")
            self._as["user"] = "postgres"
        options = "-D", ".", "-U", "lexgate", "-A", "trust", "-E", "UTF8", "--no-sync"
        subprocess.run([programs, *options], check=True, **self._as)
        self.start()

    def start(self):
        options = "-D", ".", "-h", "127.0.0.1", "-p", str(self._port), "-k", ""
        self._process = subprocess.Popen([self._bin / "postgres", *options], **self._as)
        ready = [self._bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self._port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0, 60)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(30)

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)


def haproxy_program():
    program = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "HAProxy")
    return program


@contextmanager
def haproxy(folder, nodes):
    """The shipped configuration with only its addresses changed. Gives its port."""
    port, ports = free_port(), iter((node.port, node.metrics_port) for node in nodes)
    text = (ROOT / "deploy" / "haproxy.cfg").read_text().replace(":::8080 v4v6", f"127.0.0.1:{port}")
    text = re.sub(
        r"10\.0\.9\.\d+:8080(.*)9480", lambda found: f"127.0.0.1:{{}}{found[1]}{{}}".format(*next(ports)), text
    )
    (folder / "haproxy.cfg").write_text(text.replace("maxconn 9000", "maxconn 200"))
    with subprocess.Popen([haproxy_program(), "-db", "-f", folder / "haproxy.cfg"]) as process:
        try:
            wait_for(lambda: is_open(port))
            yield port
        finally:
            process.kill()
