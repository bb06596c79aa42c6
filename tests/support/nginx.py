"""Debian's nginx, as an origin that was not written for these tests."""

import os
import shutil
from contextlib import contextmanager

from benchmarks.nginx import run_nginx
from tests.support.samples import need


@contextmanager
def nginx(folder, certificates, directives):
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "nginx")
    (folder / "nginx").mkdir()
    with run_nginx(program, folder / "nginx", certificates / "server.pem", directives) as server:
        yield server
