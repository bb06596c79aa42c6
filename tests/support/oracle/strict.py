"""Clients that accept only what the standards allow. Each raises on a response that is not cleanly framed."""

import re
import socket
from urllib.parse import quote, urljoin, urlsplit

import h2.config
import h2.connection
import h2.errors
import h2.events
import h11

from tests.support.oracle.visit import SECONDS
from tests.support.proxy import Answer, read_head

_VALUE = rb"[\t\x20-\x7e\x80-\xff]*"
_NAME = rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
# h11 itself lets folding, bare LF and control characters pass.
_HEAD = re.compile(rb"HTTP/1\.[01] \d{3} %s\r\n(%s:%s\r\n)*\r\n" % (_VALUE, _NAME, _VALUE))
_MAX_HEAD = 1 << 20


class _Http1RequiredError(Exception):
    pass


def fetch(proxy, url, protocol):
    """GET an address through the proxy, and go on once where a browser would."""
    try:
        answer = _fetch(proxy, url, protocol)
    except _Http1RequiredError:
        return _fetch(proxy, url, "http/1.1")
    if answer.status == 421:
        return _fetch(proxy, url, protocol)
    if answer.status == 302 and "location" in answer.headers:
        return _fetch(proxy, urljoin(url, quote(answer.headers["location"], encoding="latin-1")), protocol)
    return answer


def _fetch(proxy, url, protocol):
    target = urlsplit(url)
    with socket.create_connection((proxy.host, proxy.port), SECONDS) as sock:
        if target.scheme == "http":
            return _http1(sock, target.netloc, url)
        sock.sendall(f"CONNECT {target.netloc} HTTP/1.1\r\nHost: {target.netloc}\r\n\r\n".encode())
        head = read_head(sock)
        assert head.startswith(b"HTTP/1.1 200"), head
        context = proxy.context()
        context.check_hostname = False  # OpenSSL matches fewer names than Chromium, which has checked this one.
        context.set_alpn_protocols([protocol])
        with context.wrap_socket(sock, server_hostname=target.hostname.rstrip(".")) as tls:
            # A proxy may offer only what the origin speaks.
            exchange = _http2 if tls.selected_alpn_protocol() == "h2" else _http1
            return exchange(tls, target.netloc, target.path)


def _http1(sock, authority, target):
    peer = h11.Connection(h11.CLIENT, max_incomplete_event_size=_MAX_HEAD)
    request = h11.Request(method="GET", target=target, headers=[("Host", authority), ("Connection", "close")])
    sock.sendall(peer.send(request) + peer.send(h11.EndOfMessage()))
    peer.receive_data(b"".join(iter(lambda: sock.recv(1 << 16), b"")))
    peer.receive_data(b"")
    event = None
    while not isinstance(event, h11.Response):
        unread = peer.trailing_data[0]
        head = _HEAD.match(unread)
        assert head, f"malformed head: {unread[:300]}"
        event = peer.next_event()
    framing = re.findall(rb"(?im)^(?:content-length|transfer-encoding):.*(?=\r)", head[0])
    assert re.fullmatch(rb"(?i)|content-length: *\d+|transfer-encoding: *chunked", b"\n".join(framing)), framing
    assert event.http_version == b"1.1" or b"chunked" not in b"".join(framing).lower(), "chunks in HTTP/1.0"
    answer = Answer(event.status_code, _decoded(event.headers), b"")
    while isinstance(event := peer.next_event(), h11.Data):
        answer.body += event.data
    assert isinstance(event, h11.EndOfMessage), event
    assert not peer.trailing_data[0], f"bytes after the response: {peer.trailing_data[0][:300]}"
    return answer


def _http2(sock, authority, path):
    peer = h2.connection.H2Connection(h2.config.H2Configuration(normalize_inbound_headers=False))
    peer.decoder.max_header_list_size = _MAX_HEAD
    peer.initiate_connection()
    start = {":method": "GET", ":scheme": "https", ":authority": authority, ":path": path}
    peer.send_headers(1, start.items(), end_stream=True)
    while True:
        sock.sendall(peer.data_to_send())
        data = sock.recv(1 << 16)
        assert data, "the proxy closed the connection"
        for event in peer.receive_data(data):
            if getattr(event, "error_code", None) == h2.errors.ErrorCodes.HTTP_1_1_REQUIRED:
                raise _Http1RequiredError
            assert not isinstance(event, h2.events.StreamReset), event
            for name, value in getattr(event, "headers", ()):
                assert re.fullmatch(b":?" + _NAME, name) and re.fullmatch(_VALUE, value), (name, value[:300])
            if isinstance(event, h2.events.ResponseReceived):
                lengths = [value for name, value in event.headers if name == b"content-length"]
                assert re.fullmatch(rb"\d*", b",".join(lengths)), lengths
                headers = _decoded(event.headers)
                answer = Answer(int(headers[":status"]), headers, b"")
            elif isinstance(event, h2.events.DataReceived):
                answer.body += event.data
            elif isinstance(event, h2.events.StreamEnded):
                return answer


def _decoded(fields):
    return {name.decode(): value.decode("latin-1") for name, value in fields}
