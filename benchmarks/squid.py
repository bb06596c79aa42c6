"""Debian's squid-openssl on loopback, with the squid.conf that Lexgate ships."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import free_port, listening

SHIPPED = Path(__file__).parents[1] / "deploy" / "squid.conf"
_CERTIFICATE_MAKER = Path("/usr/lib/squid/security_file_certgen")
# Every origin here is on loopback, and on a port of the system's choice.
_FOR_A_REAL_NETWORK = re.compile(r"(?m)^http_access deny (to_localhost|CONNECT !tunnel_ports)$")
_DECRYPTING = re.compile(r"(?m)(^| )ssl.bump .*$")
_ASKING_LEXGATE = re.compile(r"(?m)^(icap_|adaptation_).*$")


@dataclass(frozen=True)
class Squid:
    pid: int
    port: int
    log: Path


def squid_program() -> str | None:
    """None unless it can decrypt."""
    return shutil.which("squid", path=f"{os.environ['PATH']}:/usr/sbin") if _CERTIFICATE_MAKER.exists() else None


def require_squid() -> None:
    if not squid_program():
        sys.exit("Squid is not installed. On Debian: sudo apt install squid-openssl")


@contextmanager
def run_squid(
    authority: Path | None,
    roots: Path,
    icap_port: int | None,
    names: Sequence[str] = (),
    sign_in: str = "",
    *,
    asks_all: bool = False,
) -> Iterator[Squid]:
    """`authority` has a CA's key and certificate, to decrypt with. `names` lead to 127.0.0.1."""
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        shutil.copy(roots, folder / "roots.pem")
        (folder / "hosts").write_text("".join(f"127.0.0.1 {host}\n" for host in ("localhost", "lexgate.test", *names)))
        subprocess.run(
            [_CERTIFICATE_MAKER, "-c", "-s", folder / "certificates", "-M", "20MB"], check=True, capture_output=True
        )
        text = _FOR_A_REAL_NETWORK.sub("", SHIPPED.read_text()).replace("http_port 3128", f"http_port 127.0.0.1:{port}")
        text = re.sub("/etc/squid|/var/spool/squid", name, text).replace("src 10.0.0.0/8", "src 127.0.0.0/8")
        text = re.sub("(?m)^# Put auth_param.*$", lambda _: sign_in, text)
        text = text.replace(":1344/", f":{icap_port}/") if icap_port else _ASKING_LEXGATE.sub("", text)
        if asks_all:
            text = re.sub("(?m)^adaptation_access .* deny .*$", "", text)
        if authority:
            shutil.copy(authority, folder / "lexgate-ca.pem")
        else:
            text = _DECRYPTING.sub("", text)
        (folder / "squid.conf").write_text(f"""{text}
            tls_outgoing_options cafile={folder}/roots.pem
            hosts_file {folder}/hosts
            dns_nameservers 127.0.0.254
            dns_timeout 200 milliseconds
            dns_retransmit_interval 100 milliseconds
            visible_hostname squid.test
            pid_filename none
            cache_log /dev/null
            netdb_filename none
            pinger_enable off
            max_filedescriptors 4096
            sslcrtd_children 4 startup=1
            shutdown_lifetime 0 seconds
        """)
        if os.geteuid() == 0:  # It then runs as this user.
            for path in (folder, *folder.rglob("*")):
                shutil.chown(path, "proxy")
        command = [squid_program(), "-N", "-d", "1", "-n", f"lexgate{port}", "-f", folder / "squid.conf"]
        with listening(command, port, folder / "log") as process:
            yield Squid(process.pid, port, folder / "log")
