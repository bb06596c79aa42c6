"""Plain-HTTP requests through a proxy, as a browser words them, on several kept connections."""

import http.client
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import NamedTuple

CONNECTIONS = 16
_TIMEOUT = 60
_HEADERS = {
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36",
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-language": "en-GB,en;q=0.9",
}


class Answer(NamedTuple):
    path: str
    status: int
    body: bytes
    seconds: float


@dataclass(frozen=True)
class Route:
    proxy_port: int
    origin_port: int
    is_gzip: bool = False

    def headers(self, path: str) -> dict[str, str]:
        destination = "document" if path.endswith(".html") else "image"
        return _HEADERS | {"sec-fetch-dest": destination, "accept-encoding": "gzip" if self.is_gzip else "identity"}


def drive(route: Route, paths: Sequence[str], connections: int = CONNECTIONS) -> list[Answer]:
    waiting = list(paths)

    def client(_: int) -> list[Answer]:
        answers: list[Answer] = []
        connection = http.client.HTTPConnection("127.0.0.1", route.proxy_port, _TIMEOUT)
        with closing(connection), suppress(IndexError):  # Nothing is left.
            while path := waiting.pop():
                start = time.perf_counter()
                connection.request("GET", f"http://127.0.0.1:{route.origin_port}{path}", headers=route.headers(path))
                response = connection.getresponse()
                answers.append(Answer(path, response.status, response.read(), time.perf_counter() - start))
        return answers

    with ThreadPoolExecutor(connections) as pool:
        return [answer for answers in pool.map(client, range(connections)) for answer in answers]
