"""nginx on loopback: one site over plain HTTP, TLS and HTTP/2."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from benchmarks.processes import free_port, listening


@dataclass(frozen=True)
class Nginx:
    plain: int
    tls: int
    http2: int
    log: Path
    master: "Popen[bytes]"

    def reload(self) -> None:
        """Returns once the old worker has begun to close its connections, which it does gracefully."""
        before = self._retired_workers()
        self.master.send_signal(signal.SIGHUP)
        for _ in range(3000):
            if self._retired_workers() > before:
                return
            time.sleep(0.02)
        raise TimeoutError(f"nginx did not reload:\n{self.log.read_text()}")

    def _retired_workers(self) -> int:
        return self.log.read_bytes().count(b"gracefully shutting down")


@contextmanager
def run_nginx(
    program: str, folder: Path, server_pem: Path, directives: str, http2_port: int | None = None
) -> Iterator[Nginx]:
    """`directives` go in the server block. `server_pem` holds a key and its certificate."""
    plain, tls, http2 = free_port(), free_port(), http2_port or free_port()
    scratch = " ".join(f"{name}_temp_path {folder};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    # Started by root, the worker would become nobody, who cannot read the folder. Otherwise `user` is ignored.
    (folder / "nginx.conf").write_text(f"""
        daemon off; user root; pid {folder}/pid; error_log stderr notice;
        worker_rlimit_nofile 4096; events {{ worker_connections 4096; }}
        http {{
            types {{ text/html html; image/png png; video/mp4 mp4; }}
            access_log off; sendfile on; {scratch}
            server {{
                listen 127.0.0.1:{plain}; listen 127.0.0.1:{tls} ssl; listen 127.0.0.1:{http2} ssl http2;
                ssl_certificate {server_pem}; ssl_certificate_key {server_pem};
                {directives}
            }}
        }}""")
    with listening([program, "-c", folder / "nginx.conf"], http2, folder / "log") as master:
        yield Nginx(plain, tls, http2, folder / "log", master)
