"""Clients that ask for addresses through a proxy, as a browser words it, on several kept connections."""

import http.client
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h2.connection
import h2.events

CONNECTIONS = 16
_TIMEOUT = 60
_HEADERS = {
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36",
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "accept-language": "en-GB,en;q=0.9",
}

Get = Callable[[str], tuple[int, bytes]]
"""From a path to a status and a body."""


class Answer(NamedTuple):
    path: str
    status: int
    body: bytes
    seconds: float


@dataclass(frozen=True)
class Route:
    proxy_port: int
    origin_port: int
    ca: Path | None = None
    """The proxy's, if the origin has TLS."""
    is_http2: bool = False
    is_gzip: bool = False
    is_kept: bool = True
    """Otherwise each request has a connection of its own."""

    def headers(self, path: str) -> dict[str, str]:
        destination = "document" if path.endswith(".html") else "image"
        return _HEADERS | {"sec-fetch-dest": destination, "accept-encoding": "gzip" if self.is_gzip else "identity"}


def drive(route: Route, paths: Sequence[str], connections: int = CONNECTIONS) -> list[Answer]:
    waiting = list(paths)

    def client(_: int) -> list[Answer]:
        answers: list[Answer] = []
        with suppress(IndexError):  # Nothing is left.
            while waiting:
                start = time.perf_counter()
                with (_http2 if route.is_http2 else _http1)(route) as get:
                    while path := waiting.pop():
                        start = time.perf_counter() if route.is_kept else start
                        answers.append(Answer(path, *get(path), time.perf_counter() - start))
                        if not route.is_kept:
                            break
        return answers

    with ThreadPoolExecutor(connections) as pool:
        return [answer for answers in pool.map(client, range(connections)) for answer in answers]


@contextmanager
def _http1(route: Route) -> Iterator[Get]:
    connection, start = http.client.HTTPConnection("127.0.0.1", route.proxy_port, _TIMEOUT), ""
    if route.ca:
        connection.sock = _tunnel(route, "http/1.1")
    else:
        start = f"http://127.0.0.1:{route.origin_port}"

    def get(path: str) -> tuple[int, bytes]:
        connection.request(
            "GET", start + path, headers={"host": f"127.0.0.1:{route.origin_port}"} | route.headers(path)
        )
        response = connection.getresponse()
        return response.status, response.read()

    with closing(connection):
        yield get


@contextmanager
def _http2(route: Route) -> Iterator[Get]:
    peer = h2.connection.H2Connection()
    peer.initiate_connection()
    peer.increment_flow_control_window(1 << 30)

    def get(path: str) -> tuple[int, bytes]:
        stream, status, body = peer.get_next_available_stream_id(), 0, []
        target = {":method": "GET", ":scheme": "https", ":authority": f"127.0.0.1:{route.origin_port}", ":path": path}
        peer.send_headers(stream, list((target | route.headers(path)).items()), end_stream=True)
        peer.increment_flow_control_window(6 << 20, stream)  # as Chromium's
        while True:
            sock.sendall(peer.data_to_send())
            if not (data := sock.recv(1 << 18)):
                raise ConnectionError("the proxy hung up")
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.ResponseReceived):
                    status = int(event.headers[0][1])
                elif isinstance(event, h2.events.DataReceived):
                    body.append(event.data)
                elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset):
                    return status, b"".join(body)

    with _tunnel(route, "h2") as sock:
        yield get


def _tunnel(route: Route, protocol: str) -> ssl.SSLSocket:
    sock = socket.create_connection(("127.0.0.1", route.proxy_port), _TIMEOUT)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    sock.sendall(f"CONNECT 127.0.0.1:{route.origin_port} HTTP/1.1\r\n\r\n".encode())
    sock.recv(4096)
    context = ssl.create_default_context(cafile=route.ca)
    context.set_alpn_protocols([protocol])
    tunnel = context.wrap_socket(sock, server_hostname="127.0.0.1")
    if tunnel.selected_alpn_protocol() != protocol:
        raise ConnectionError(f"the proxy does not offer {protocol}")
    return tunnel
