"""curl as a browser: it offers HTTP/2, sends Chromium's headers, and has every answer checked."""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.peers import Peer
from benchmarks.proxies import BLOCK_PAGES
from benchmarks.web_site import HOSTS, WebSite

_HEADERS = {
    "sec-ch-ua": '"Chromium";v="140", "Not=A?Brand";v="24", "Google Chrome";v="140"',
    "sec-ch-ua-mobile": "?0",
    "sec-ch-ua-platform": '"Chrome OS"',
    "user-agent": "Mozilla/5.0 (X11; CrOS x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36",
    "sec-fetch-site": "cross-site",
    "referer": f"https://{HOSTS[0]}/",
    "accept-encoding": "gzip, deflate, br, zstd",
    "accept-language": "en-GB,en;q=0.9",
    "connection": "keep-alive",  # e2guardian hangs up without it. curl leaves it out over HTTP/2.
}
_DESTINATIONS = {"html": "document", "js": "script", "css": "style", "png": "image"}
_REPORT = "%{stderr}\nanswer %{http_code} %{http_version} %{size_download} %{num_connects} %{time_total}\n"


class Answer(NamedTuple):
    path: str
    is_blocked: bool
    is_http2: bool
    seconds: float


class Fetched(NamedTuple):
    answers: list[Answer]
    connections: int
    full_handshakes: int
    """Those in which a certificate came. The others were resumed."""


@dataclass(frozen=True)
class Curl:
    site: WebSite
    proxy: Peer
    origin_port: int

    def view(self, pages: Sequence[str], *, resumes: bool = False) -> Fetched:
        """One page after another. As in a browser the hosts are asked side by side, each over a new connection."""

        def from_host(number: int) -> Fetched:
            visits = [[page, *self.site.assets][number :: len(HOSTS)] for page in pages]
            return self.fetch(HOSTS[number], visits, *(() if resumes else ("--no-sessionid",)))

        with ThreadPoolExecutor(len(HOSTS)) as pool:
            answers, connections, handshakes = zip(*pool.map(from_host, range(len(HOSTS))), strict=True)
        return Fetched([answer for some in answers for answer in some], sum(connections), sum(handshakes))

    def fetch(self, host: str, visits: Sequence[Sequence[str]], *options: str) -> Fetched:
        """The paths of each visit go one after another, over a connection of its own."""
        requests = [self._request(host, path, n) for n, paths in enumerate(visits) for path in paths]
        config = "next\n".join("".join(f"{line}\n" for line in (*request, *options)) for request in requests)
        with tempfile.TemporaryFile() as bodies, tempfile.TemporaryFile() as log:
            command = "curl", "--disable", "--no-progress-meter", "--verbose", "--config", "-"
            status = subprocess.run(command, input=config.encode(), stdout=bodies, stderr=log).returncode
            bodies.seek(0)
            log.seek(0)
            lines = log.read().decode(errors="replace").splitlines()
            reports = [line.split()[1:] for line in lines if line.startswith("answer ")]
            if status or len(reports) != len(requests):
                sys.exit("\n".join([f"{self.proxy.name}: curl failed.", *lines[-20:]]))
            paths = (path.partition("?")[0] for paths in visits for path in paths)
            answers = [
                Answer(path, self._is_blocked(path, code, bodies.read(int(size))), version == "2", float(seconds))
                for path, (code, version, size, _, seconds) in zip(paths, reports, strict=True)
            ]
        handshakes = sum("(IN), TLS handshake, Certificate (11)" in line for line in lines)
        return Fetched(answers, sum(int(report[3]) for report in reports), handshakes)

    def _request(self, host: str, path: str, visit: int) -> list[str]:
        headers = _HEADERS | {"sec-fetch-dest": _DESTINATIONS.get(path.rpartition(".")[2], "empty")}
        options = [
            ("url", f"https://{host}:{self.origin_port}{path}"),
            ("proxy", f"127.0.0.1:{self.proxy.port}"),
            ("noproxy", ""),
            ("cacert", str(self.proxy.ca)),
            # curl reuses a connection only for the same range of ports. It still resumes the TLS session.
            ("local-port", f"{2000 + 100 * visit}-30000"),
            ("write-out", _REPORT),
            *(("header", f"{name}: {value}") for name, value in headers.items()),
        ]
        escapes = {ord('"'): r"\"", ord("\n"): r"\n"}
        return ["--http2", *(f'--{name} "{value.translate(escapes)}"' for name, value in options)]

    def _is_blocked(self, path: str, status: str, body: bytes) -> bool:
        """Any answer must be the origin's, byte for byte, or a block page. e2guardian may compress a page anew."""
        if status == "200" and body in (self.site.gzipped.get(path), self.site.files[path]):
            return False
        if any(sign in body for sign in BLOCK_PAGES):
            return True
        if self.proxy.name == "e2guardian" and gzip.decompress(body) == self.site.files[path]:
            return False
        sys.exit(f"{self.proxy.name}: {path} came with status {status}, and was neither it nor a block.")
