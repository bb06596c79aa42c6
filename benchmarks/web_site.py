"""What a page view fetches: one real page, and 59 made-up scripts, styles, images and JSON files from six hosts."""

import gzip
import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from benchmarks.namespace import enter_namespace
from benchmarks.nginx import run_nginx
from benchmarks.peers import Origin, find_program
from benchmarks.proxies import HARMLESS, site_files
from proxy_addon.net.ca import ensure_ca, key_path
from proxy_addon.net.issuer import SiteIssuer

HOSTS = [f"host{number}.test" for number in range(6)]
DOWNLOAD, VIDEO_FILE = "/download.zip", "/video.mp4"
# The number of each kind, and its size before compression.
_ASSETS = {"js": (20, 60_000), "css": (6, 30_000), "png": (28, 20_000), "json": (5, 5000)}
_DOWNLOAD_BYTES = 10_000_000
_TEXT = ".html", ".js", ".css", ".json"
_TYPES = (
    "text/html html; text/javascript js; text/css css; image/png png; application/json json; video/mp4 mp4; "
    "application/zip zip;"
)


@dataclass(frozen=True)
class WebSite:
    files: dict[str, bytes]
    gzipped: dict[str, bytes]
    pages: list[str]
    """The paths of the real pages, in a random order."""
    assets: list[str]
    """Those of what every page loads."""


@contextmanager
def served_site(data: Path) -> Iterator[tuple[WebSite, Origin, Path]]:
    """With a temporary folder for the proxies. e2guardian decrypts only port 443, so all runs in a namespace."""
    enter_namespace(HOSTS)
    site = _make_site(data)
    with tempfile.TemporaryDirectory() as folder, _serve(site, Path(folder, "web")) as origin:
        yield site, origin, Path(folder)


def _make_site(data: Path) -> WebSite:
    chance, (files, pages) = random.Random(0), site_files(data)
    assets = {
        f"/{n}.{kind}": _asset(kind, size, chance) for kind, (count, size) in _ASSETS.items() for n in range(count)
    }
    files |= assets | {DOWNLOAD: chance.randbytes(_DOWNLOAD_BYTES), VIDEO_FILE: chance.randbytes(1_000_000)}
    gzipped = {path: gzip.compress(body, 6) for path, body in files.items() if path.endswith(_TEXT)}
    return WebSite(files, gzipped, chance.sample(pages, len(pages)), chance.sample(list(assets), len(assets)))


@contextmanager
def _serve(site: WebSite, folder: Path) -> Iterator[Origin]:
    """From nginx, with an RSA-2048 certificate. With `?rate=BYTES`, it sends a file at that many a second."""
    (folder / "site").mkdir(parents=True)
    for path, body in (site.files | {f"{path}.gz": body for path, body in site.gzipped.items()}).items():
        (folder / f"site{path}").write_bytes(body)
    ca, pem = ensure_ca(folder), folder / "server.pem"
    issuer = SiteIssuer(key_path(folder).read_bytes())
    key = issuer.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    pem.write_bytes(key + issuer.certificate(HOSTS, ["http://crl.test/"]).public_bytes(Encoding.PEM))
    # Without `gzip_proxied`, nginx compresses nothing for a proxy that sends Via, as Squid does.
    directives = f"""root {folder}/site; charset utf-8; gzip_static on; gzip_proxied any; types {{ {_TYPES} }}
        ssl_protocols TLSv1.2 TLSv1.3; keepalive_requests 1000000; limit_rate $arg_rate;"""
    with run_nginx(find_program("nginx"), folder, pem, directives, http2_port=443) as server:
        yield Origin(server.plain, server.http2, ca)


def _asset(kind: str, size: int, chance: random.Random) -> bytes:
    def name() -> str:
        return "".join(chance.choices("etaoinshrdlu", k=chance.randint(1, 7)))

    if kind == "png":
        return b"\x89PNG\r\n\x1a\n" + chance.randbytes(size)
    if kind == "json":
        words = HARMLESS.decode().split()[2:]
        return json.dumps(
            [{"id": name(), "text": " ".join(chance.choices(words, k=12))} for _ in range(size // 90)]
        ).encode()
    forms = {"js": 'function {0}(a,b){{return a.{1}(b)||"{2}"}};', "css": ".{0} .{1}{{margin:0;grid-area:{2}}}"}
    return "".join(forms[kind].format(name(), name(), name()) for _ in range(size // 38)).encode()
