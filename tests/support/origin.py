"""Web servers on loopback whose every byte a test can script."""

import contextlib
import itertools
import socket
import ssl
import threading
from dataclasses import dataclass

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.x509 import DNSName, IPAddress
from mitmproxy import certs

from proxy_addon.net.addresses import parse_address

HTML = {"Content-Type": "text/html; charset=utf-8"}
_paths = (f"/page{number}" for number in itertools.count())


def make_certificates(folder, names=("localhost",), addresses=("127.0.0.1",)):
    """Write `ca.pem` and `server.pem`, which holds a key and a certificate that the CA signed."""
    key, authority = certs.create_ca("Lexgate tests", "Origin CA", 2048)
    subjects = [*map(DNSName, names), *(IPAddress(parse_address(address)) for address in addresses)]
    leaf = certs.dummy_cert(key, authority, names[0], x509.GeneralNames(subjects))
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "ca.pem").write_bytes(authority.public_bytes(serialization.Encoding.PEM))
    (folder / "server.pem").write_bytes(private + leaf.to_pem())
    return folder


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    sock: socket.socket
    file: object

    def body(self):
        """Yield the upload in pieces."""
        left = int(self.headers.get("content-length", 0))
        while left and (piece := self.file.read1(min(left, 1 << 20))):
            left -= len(piece)
            yield piece
        if "chunked" in self.headers.get("transfer-encoding", ""):
            while size := int(self.file.readline(), 16):
                yield self.file.read(size + 2)[:-2]
            self.file.readline()

    def head(self, status=200, headers=HTML, **more):
        fields = [*headers.items(), *((name.replace("_", "-"), value) for name, value in more.items())]
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields)
        self.sock.sendall(f"HTTP/1.1 {status} Status\r\n{lines}\r\n".encode("latin-1"))

    def reply(self, body, headers=HTML, status=200):
        self.head(status, headers, Content_Length=len(body))
        if self.method != "HEAD":
            self.sock.sendall(body)

    def chunk(self, data):
        self.sock.sendall(b"%x\r\n%s\r\n" % (len(data), data))


class Origin:
    """Serves HTTP/1.1, with TLS if given certificates."""

    protocol = "http/1.1"

    def __init__(self, certificates=None, listener=None):
        self.routes, self.requests, self.connections = {}, [], 0
        self._listener = listener or socket.create_server(("127.0.0.1", 0))
        self.host, self.port = self._listener.getsockname()[:2]
        self.url = f"{'https' if certificates else 'http'}://{self.host}:{self.port}"
        self._tls = None
        if certificates:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(certificates / "server.pem")
            self._tls.set_alpn_protocols([self.protocol])
        threading.Thread(target=self._accept, daemon=True).start()

    def route(self, handler, path=None):
        path = path or next(_paths)
        self.routes[path] = handler
        return self.url + path

    def serve(self, body, headers=HTML, status=200, path=None):
        return self.route(lambda request: request.reply(body, headers, status), path)

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._connection, args=(sock,), daemon=True).start()

    def _connection(self, sock):
        sock.settimeout(60)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError), self._tls.wrap_socket(sock, server_side=True) if self._tls else sock as sock:
            self._talk(sock)

    def _talk(self, sock):
        with sock.makefile("rb") as file:
            while len(line := file.readline().decode("latin-1").split()) == 3:
                fields = (
                    field.decode("latin-1").partition(":") for field in iter(lambda: file.readline().strip(), b"")
                )
                request = Request(
                    line[0], line[1], {name.lower(): value.strip() for name, _, value in fields}, sock, file
                )
                self.requests.append(request)
                handler = self.routes.get(
                    request.path.partition("?")[0], lambda request: request.reply(b"", status=404)
                )
                if handler(request) == "close":
                    return


class H2Origin(Origin):
    """Serves HTTP/2 and obeys flow control. A route takes the request's headers and gives (status, headers, pieces)."""

    protocol = "h2"

    def __init__(self, certificates, listener=None):
        self.sent = self.received = 0
        self.resets = []
        self.takes_uploads = True
        super().__init__(certificates, listener)

    def serve(self, body, headers=HTML, status=200):
        return self.route(lambda _: (status, headers, [body]))

    def _talk(self, sock):
        peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="latin-1"))
        peer.initiate_connection()
        asked, bodies = {}, {}
        while data := sock.recv(1 << 16):
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.RequestReceived):
                    asked[event.stream_id] = dict(event.headers)
                elif isinstance(event, h2.events.DataReceived) and self.takes_uploads:
                    self.received += len(event.data)
                    peer.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, h2.events.StreamEnded):
                    request = asked[event.stream_id]
                    status, headers, pieces = self.routes[request[":path"]](request)
                    peer.send_headers(event.stream_id, [(":status", str(status)), *headers.items()])
                    bodies[event.stream_id] = [b"", iter(pieces)]
                elif isinstance(event, h2.events.StreamReset):
                    self.resets.append(asked[event.stream_id][":path"])
                    bodies.pop(event.stream_id, None)
            for stream_id in list(bodies):
                if self._send(sock, peer, stream_id, bodies[stream_id]):
                    del bodies[stream_id]
            sock.sendall(peer.data_to_send())

    def _send(self, sock, peer, stream_id, body):
        while room := min(peer.local_flow_control_window(stream_id), 1 << 14):
            body[0] = body[0] or memoryview(next(body[1], b""))
            if not body[0]:
                peer.end_stream(stream_id)
                return True
            peer.send_data(stream_id, bytes(body[0][:room]))
            self.sent += len(body[0][:room])
            body[0] = body[0][room:]
            sock.sendall(peer.data_to_send())
        return False
