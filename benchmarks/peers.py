"""Setting up the origin and the proxies that are compared. All listen on loopback only."""

import grp
import gzip
import os
import pwd
import re
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from benchmarks.nginx import Nginx, run_nginx
from benchmarks.processes import LEXGATE, free_port, lexgate_run, listening
from proxy_addon.net.ca import CERTIFICATE_FILE, ensure_ca, issue_certificate, key_path

_E2GUARDIAN = Path("/etc/e2guardian")
# e2guardian's nearest to our violence and social networks models, and to all five.
_PHRASE_LISTS = "violence", "gore", "weapons", "chat", "forums", "personals"
SCHOOL_PHRASE_LISTS = *_PHRASE_LISTS, "pornography", "gambling"
# Both categories, a large list, groups, site rules, a schedule, SafeSearch, and every page in the journal.
_SCHOOL = """
[journal]
mode = "all"
[categories.adult]
lists = ["adult.txt"]
always_block = true
[[groups]]
name = "staff"
clients = ["10.0.2.0/24"]
log_only = true
[[groups]]
name = "pupils"
block = ["adult", "violence"]
allow_sites = ["wikipedia.org"]
block_sites = ["games.example"]
[[groups.schedule]]
block = ["social_networks"]
when = ["mon-sun"]
"""


@dataclass(frozen=True)
class Origin:
    plain: int
    http2: int
    ca: Path


@dataclass(frozen=True)
class Peer:
    name: str
    pid: int
    port: int
    ca: Path | None = None


def find_program(name: str) -> str:
    found = shutil.which(name, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin")
    return found or sys.exit(f"{name} is not installed. On Debian: sudo apt install nginx-light e2guardian iproute2")


@contextmanager
def nginx(folder: Path, files: dict[str, bytes]) -> Iterator[Origin]:
    (folder / "site").mkdir(parents=True)
    for path, body in files.items():
        (folder / f"site{path}").write_bytes(body)
        (folder / f"site{path}.gz").write_bytes(gzip.compress(body, 6))
    directives = f"root {folder}/site; charset utf-8; gzip_static on; keepalive_requests 1000000;"
    with certified_nginx(folder, "127.0.0.1", directives) as (server, ca):
        yield Origin(server.plain, server.http2, ca)


@contextmanager
def certified_nginx(folder: Path, host: str, directives: str) -> Iterator[tuple[Nginx, Path]]:
    """Gives nginx, and the certificate of the new CA that vouches for it."""
    ca = ensure_ca(folder)
    (folder / "server.pem").write_bytes(issue_certificate(folder, [host]))
    with run_nginx(find_program("nginx"), folder, folder / "server.pem", directives) as server:
        yield server, ca


def write_adult_list(folder: Path) -> None:
    (folder / "adult.txt").write_text("".join(f"site{number}.example\n" for number in range(100_000)))


@contextmanager
def lexgate(
    folder: Path,
    origin: Origin,
    name: str,
    workers: int = 1,
    program: Sequence[object] = LEXGATE,
    settings: str = _SCHOOL,
) -> Iterator[Peer]:
    folder.mkdir()
    (folder / "lexgate.toml").write_text(settings)
    write_adult_list(folder)
    port, options = free_port(), ("--config", folder / "lexgate.toml", "--upstream-ca", origin.ca, "--workers", workers)
    with listening(lexgate_run(port, folder, *options, program=program), port, folder / "log") as process:
        yield Peer(name, process.pid, port, folder / "ca" / CERTIFICATE_FILE)


def school_preset() -> str:
    """With the list of `write_adult_list` in place of each that would be downloaded."""
    preset = resources.files("proxy_addon.setup").joinpath("presets/school.toml").read_text(encoding="utf-8")
    return re.sub(r"(?m)^lists = .*$", 'lists = ["adult.txt"]', preset)


@contextmanager
def mitmdump(folder: Path) -> Iterator[Peer]:
    folder.mkdir()
    port = free_port()
    command = [
        find_program("mitmdump"),
        "--quiet",
        "--listen-host",
        "127.0.0.1",
        "-p",
        port,
        "--set",
        f"confdir={folder}",
    ]
    with listening(command, port, folder / "log") as process:
        yield Peer("mitmdump", process.pid, port)


@contextmanager
def e2guardian(folder: Path, phrase_lists: Sequence[str] = _PHRASE_LISTS, *, decrypts: bool = False) -> Iterator[Peer]:
    """Debian's settings, but with its fastest scan and only the phrase lists that match our categories."""
    program, port = find_program("e2guardian"), free_port()
    folder.mkdir()
    lists = [
        path for name in phrase_lists for path in sorted((_E2GUARDIAN / "lists/phraselists" / name).glob("weighted*"))
    ]
    (folder / "weighted").write_text("".join(f".Include<{path}>\n" for path in lists))
    (folder / "none").write_text("")
    main = {"filterip": "127.0.0.1", "filterports": port, "transparenthttpsport": "", "phrasefiltermode": 1}
    main |= {"loglocation": folder / "access.log", "pidfilename": folder / "pid", "filecachedir": folder}
    main |= {"daemonuser": pwd.getpwuid(os.getuid()).pw_name, "daemongroup": grp.getgrgid(os.getgid()).gr_name}
    group: dict[str, object] = {f"{kind}phraselist": folder / "none" for kind in ("banned", "exception")}
    ca = ensure_ca(folder) if decrypts else None
    if ca:  # It checks no origin's certificate. With the system's roots it takes about five times the CPU.
        (folder / "roots").mkdir()
        main |= {"enablessl": "on", "sslcertificatepath": folder / "roots", "cacertificatepath": ca}
        main |= {"caprivatekeypath": key_path(folder), "certprivatekeypath": key_path(folder)}
        main |= {"generatedcertpath": f"{folder}/", "generatedcertstart": int(time.time()) - 86400}
        group |= {"sslmitm": "on", "mitmcheckcert": "off"}
    for name, changes in (("e2guardian", main), ("e2guardianf1", group | {"weightedphraselist": folder / "weighted"})):
        text = re.sub(rf"(?m)^({'|'.join(changes)})\s*=.*$", "", (_E2GUARDIAN / f"{name}.conf").read_text("latin-1"))
        lines = "".join(f"{key} = {value}\n" for key, value in changes.items() if value)
        (folder / f"{name}.conf").write_text(f"{text}\n{lines}", "latin-1")
    with listening([program, "-N", "-c", folder / "e2guardian.conf"], port, folder / "log") as process:
        yield Peer("e2guardian", process.pid, port, ca)
