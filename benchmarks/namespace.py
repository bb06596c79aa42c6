"""A network of a benchmark's own, with only loopback, where its host names resolve and it may take port 443."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peers import find_program

_IS_INSIDE = "LEXGATE_BENCHMARK_NAMESPACE"


def enter_namespace(hosts: Sequence[str]) -> None:
    """From outside, it runs this program anew inside, and exits as that does."""
    if not os.environ.get(_IS_INSIDE):
        as_user = () if os.geteuid() == 0 else ("--map-current-user", "--keep-caps")
        command = "unshare", "--net", "--mount", *as_user, sys.executable, *sys.orig_argv[1:]
        # OpenSSL's defaults, unless the caller names a file: a system's choice of curves can double Squid's cost.
        sys.exit(subprocess.run(command, env={_IS_INSIDE: "1", "OPENSSL_CONF": os.devnull} | os.environ).returncode)
    with tempfile.NamedTemporaryFile("w") as file:
        print("127.0.0.1 localhost", *hosts, file=file, flush=True)
        Path(file.name).chmod(0o644)
        subprocess.run(["mount", "--bind", file.name, "/etc/hosts"], check=True)
    subprocess.run([find_program("ip"), "link", "set", "lo", "up"], check=True)
