"""Clients that keep one connection to the proxy, and are used alike whichever HTTP they speak."""

from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.support.proxy import H2Client


class Http1:
    def __init__(self, proxy, url, timeout=20):
        self._proxy, self.connection = proxy, proxy.connect(url, timeout)

    def get(self, url, method="GET", body=None):
        return self._proxy.get(url, method=method, body=body, connection=self.connection)


class Http2(H2Client):
    def __init__(self, proxy, url, timeout=20):
        target = urlsplit(url)
        super().__init__(proxy, SimpleNamespace(host=target.hostname, port=target.port))
        self.sock.settimeout(timeout)

    def start(self, url, method="GET", body=None):
        """Send a whole request, and give its stream."""
        if body is None:
            return self.ask(url, method=method)
        stream = self.ask(url, [("content-length", str(len(body)))], method, end=False)
        while body and stream not in self.ended:
            if room := min(self.peer.local_flow_control_window(stream), 1 << 14):
                self.peer.send_data(stream, body[:room], end_stream=len(body) <= room)
                self.sock.sendall(self.peer.data_to_send())
                body = body[room:]
            else:
                self.receive()
        return stream

    def whole(self, stream):
        while stream not in self.ended:
            self.receive()
        assert self.ended[stream] == "whole", "the proxy reset the stream"
        return self.answers[stream]

    def get(self, url, method="GET", body=None):
        return self.whole(self.start(url, method, body))

    def read(self, stream, size):
        """The body so far, once it has `size` bytes."""
        while stream not in self.answers or len(self.answers[stream].body) < size:
            assert stream not in self.ended, "the stream ended early"
            self.receive()
        return self.answers[stream].body

    def receive_until_quiet(self, seconds=0.5):
        timeout = self.sock.gettimeout()
        self.sock.settimeout(seconds)
        with suppress(TimeoutError):
            while True:
                self.receive()
        self.sock.settimeout(timeout)

    def cancel(self, stream):
        self.peer.reset_stream(stream, 8)
        self.sock.sendall(self.peer.data_to_send())


def send_get(proxy, url, timeout=20):
    """Send a request and leave its answer unread. Gives the connection."""
    connection = proxy.connect(url, timeout)
    connection.request("GET", url if url.startswith("http:") else urlsplit(url).path)
    return connection


def read_to_end(sock):
    """All that comes until the peer closes or resets the connection."""
    received = bytearray()
    with suppress(ConnectionResetError):
        while data := sock.recv(1 << 16):
            received += data
    return bytes(received)


def is_error_page(answer):
    """Whether it is Lexgate's page for a site that cannot be reached, and not mitmproxy's."""
    return answer.status == 502 and b"Lexgate" in answer.body
