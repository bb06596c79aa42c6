"""curl as a browser: it offers HTTP/2, sends Chromium's headers, and has every answer checked."""

import gzip
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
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
_REPORT = "%{urlnum} %{http_code} %{http_version} %{num_connects} %{time_total}\n"
# What a browser opens to an HTTP/1.1 site.
_CONNECTIONS = 6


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
        """One page after another. The hosts are asked side by side, each for a file at a time over a new connection."""
        options = () if resumes else ("--no-sessionid",)
        return self._from_each_host(pages, lambda host, visits: self.fetch(host, visits, *options))

    def view_at_once(self, pages: Sequence[str]) -> Fetched:
        """With six files at a time from each host: over one connection with HTTP/2, and over six without."""
        options = "--parallel", f"--parallel-max {_CONNECTIONS}"
        return self._from_each_host(
            pages, lambda host, visits: _together(self.fetch(host, [visit], *options) for visit in visits)
        )

    def fetch(self, host: str, visits: Sequence[Sequence[str]], *options: str) -> Fetched:
        """The paths of each visit go over connections of their own."""
        paths = [(path, visit) for visit, some in enumerate(visits) for path in some]
        with tempfile.TemporaryDirectory() as folder:
            requests = ([*self._request(host, *one), f"-o {folder}/{n}", *options] for n, one in enumerate(paths))
            config = "\nnext\n".join(map("\n".join, requests))
            with Path(folder, "log").open("w") as log:
                command = "curl", "--disable", "--no-progress-meter", "--verbose", "--config", "-"
                curl = subprocess.run(command, input=config, stdout=subprocess.PIPE, stderr=log, text=True)
            lines = Path(folder, "log").read_text(errors="replace").splitlines()
            reports = sorted(map(str.split, curl.stdout.splitlines()), key=lambda report: int(report[0]))
            if curl.returncode or len(reports) != len(paths):
                sys.exit("\n".join([f"{self.proxy.name}: curl failed.", *lines[-20:]]))
            answers = [
                Answer(path, self._is_blocked(path, status, Path(folder, n).read_bytes()), version == "2", float(took))
                for (path, _), (n, status, version, _, took) in zip(paths, reports, strict=True)
            ]
        handshakes = sum("(IN), TLS handshake, Certificate (11)" in line for line in lines)
        return Fetched(answers, sum(int(report[3]) for report in reports), handshakes)

    def _from_each_host(self, pages: Sequence[str], fetch: Callable[[str, list[list[str]]], Fetched]) -> Fetched:
        visits = ([[page, *self.site.assets][n :: len(HOSTS)] for page in pages] for n in range(len(HOSTS)))
        with ThreadPoolExecutor(len(HOSTS)) as pool:
            return _together(pool.map(fetch, HOSTS, visits))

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
        path = path.partition("?")[0]
        if status == "200" and body == self.site.gzipped.get(path, self.site.files[path]):
            return False
        if any(sign in body for sign in BLOCK_PAGES):
            return True
        if self.proxy.name == "e2guardian" and gzip.decompress(body) == self.site.files[path]:
            return False
        sys.exit(f"{self.proxy.name}: {path} came with status {status}, and was neither it nor a block.")


def _together(parts: Iterable[Fetched]) -> Fetched:
    answers, connections, handshakes = zip(*parts, strict=True)
    return Fetched([answer for some in answers for answer in some], sum(connections), sum(handshakes))
