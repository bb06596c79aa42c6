"""The server of one row. It checks nothing that it sends, in HTTP/1 or HTTP/2."""

import contextlib
import itertools
import socket
import ssl
import struct
import threading
import time
from dataclasses import dataclass

import hpack
from OpenSSL import SSL

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
END_STREAM, ACK, END_HEADERS, PADDED, PRIORITY = 1, 1, 4, 8, 32
_FRAME_SIZE = 1 << 14


class ScriptedOrigin:
    """Each visit has its own, so that no connection or cache entry is left from the visit before."""

    def __init__(self, row, page, pki):
        self.script, self.page, self.requests = row.script, page, 0
        address = "::1" if row.host == "[::1]" else "127.0.0.1"
        self._listener = socket.socket(socket.AF_INET6 if address == "::1" else socket.AF_INET)
        self._listener.bind((address, 0))
        self.authority = f"{row.host}:{self._listener.getsockname()[1]}"
        self.url = f"{'https' if row.tls else 'http'}://{self.authority}/"
        self._shake_hands = row.tls.acceptor(pki, row.host.strip("[].")) if row.tls else lambda sock: sock
        self._accepted, self._needs_http2 = [], row.tls and row.tls.alpn == ("h2",)
        if row.script:
            self._listener.listen()
            threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for sock in (self._listener, *self._accepted):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, plain):
        plain.settimeout(60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError, SSL.Error), plain, contextlib.closing(self._shake_hands(plain)) as sock:
            self._accepted.append(sock if isinstance(sock, socket.socket) else plain)
            is_http2 = isinstance(sock, ssl.SSLSocket) and sock.selected_alpn_protocol() == "h2"
            connection = (Http2 if is_http2 else Http1)(sock)
            for earlier, (authority, path) in enumerate(connection.requests()):
                if authority != self.authority:
                    connection.reply(b"No such site here", 404)
                elif self._needs_http2 and not is_http2:
                    connection.reply(b"Only HTTP/2 here", 505)
                elif path == "/favicon.ico":
                    connection.reply(b"", 404)
                else:
                    self.requests += 1
                    self.script(Exchange(connection, path, self.page, self.requests == 1, reused=earlier > 0))


class Connection:
    """The ways to end it raise `ConnectionAbortedError`, which ends the script as well."""

    def __init__(self, sock):
        self._sock, self._unread = sock, b""

    def send(self, data):
        self._sock.sendall(data)

    def pause(self):
        """Let the peer read what it has been sent, before it gets any more."""
        time.sleep(0.25)

    def close(self):
        if isinstance(self._sock, ssl.SSLSocket):
            self._sock.setblocking(False)
            with contextlib.suppress(OSError):
                self._sock.unwrap()  # Sends close_notify.
        self.drop()

    def drop(self):
        """Close with no close_notify."""
        self._sock.settimeout(60)
        self._sock.shutdown(socket.SHUT_WR)
        while self._sock.recv(1 << 16):  # Closing with data unread would send a reset.
            pass
        raise ConnectionAbortedError

    def reset(self):
        self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        raise ConnectionAbortedError

    def _receive(self):
        if not (data := self._sock.recv(1 << 16)):
            raise ConnectionAbortedError
        self._unread += data


class Http1(Connection):
    def requests(self):
        while True:
            while b"\r\n\r\n" not in self._unread:
                self._receive()
            head, self._unread = self._unread.split(b"\r\n\r\n", 1)
            start, *lines = head.decode("latin-1").split("\r\n")
            fields = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
            yield fields.get("host"), start.split()[1]

    def reply(self, body, status=200, fields=()):
        fields = [("Content-Type", "text/html"), ("Content-Length", len(body)), *fields]
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields)
        self.send(f"HTTP/1.1 {status} Status\r\n{lines}\r\n".encode() + body)


class Http2(Connection):
    """Frames go to the stream of the latest request. Bodies are too small to need flow control."""

    def __init__(self, sock):
        super().__init__(sock)
        self.stream, self._encoder = 0, hpack.Encoder()

    def requests(self):
        decoder = hpack.Decoder()
        self._read(len(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"))
        self.frame(SETTINGS, stream=0)
        while True:
            size, kind, flags, stream = struct.unpack(">3sBBI", self._read(9))
            payload = self._read(int.from_bytes(size))
            if kind in (SETTINGS, PING) and not flags & ACK:
                self.frame(kind, payload if kind == PING else b"", ACK, stream=0)
            elif kind == HEADERS:
                self.stream, fields = stream, dict(decoder.decode(payload[5:] if flags & PRIORITY else payload))
                yield fields.get(":authority"), fields[":path"]

    def frame(self, kind, payload=b"", flags=0, stream=None):
        stream = self.stream if stream is None else stream
        self.send(len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload)

    def headers(self, fields, end=False):
        fields = [(name.encode("latin-1"), str(value).encode("latin-1")) for name, value in fields]
        block = self._encoder.encode(fields, huffman=False)
        kinds = itertools.chain([(HEADERS, END_STREAM * end)], itertools.repeat((CONTINUATION, 0)))
        for start, (kind, flags) in zip(range(0, len(block), _FRAME_SIZE), kinds, strict=False):
            is_last = start + _FRAME_SIZE >= len(block)
            self.frame(kind, block[start : start + _FRAME_SIZE], flags | END_HEADERS * is_last)

    def data(self, data, end=False):
        self.frame(DATA, data, END_STREAM * end)

    def reset_stream(self, code):
        self.frame(RST_STREAM, code.to_bytes(4))

    def goaway(self, last_stream, code=0):
        self.frame(GOAWAY, last_stream.to_bytes(4) + code.to_bytes(4), stream=0)

    def reply(self, body, status=200, fields=()):
        self.headers([(":status", status), ("content-type", "text/html"), *fields])
        self.data(body, end=True)

    def _read(self, size):
        while len(self._unread) < size:
            self._receive()
        data, self._unread = self._unread[:size], self._unread[size:]
        return data


@dataclass
class Exchange:
    connection: Http1 | Http2
    path: str
    page: bytes
    is_first: bool
    """Whether this is the origin's first request."""
    reused: bool
    """Whether the connection has carried a request before."""


def serve_page(exchange):
    exchange.connection.reply(exchange.page)
