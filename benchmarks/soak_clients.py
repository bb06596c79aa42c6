"""Clients for the soak, over HTTP/1.1 and HTTP/2, that can read slowly or leave in the middle of an exchange."""

import asyncio
import socket
import ssl
import struct
from contextlib import suppress
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events
import h2.exceptions
from h2.errors import ErrorCodes

# Otherwise the kernel would take a slow reader's whole body off the proxy.
_RECEIVE_BUFFER = 1 << 17
_STREAM_WINDOW = 6 << 20  # as Chromium's


@dataclass(frozen=True)
class Route:
    name: str
    proxy_port: int
    host: str
    port: int
    tls: ssl.SSLContext | None = None
    is_http2: bool = False


@dataclass
class Reply:
    status: int = 0
    """0 if no head came."""
    verdict: str = ""
    body: bytearray = field(default_factory=bytearray)
    is_whole: bool = False


def reset(writer: asyncio.StreamWriter) -> None:
    if not writer.is_closing():
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


async def _connect(route: Route) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    reader, writer = await asyncio.open_connection("127.0.0.1", route.proxy_port)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
    if route.tls:
        writer.write(f"CONNECT {route.host}:{route.port} HTTP/1.1\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")
        await writer.start_tls(route.tls, server_hostname=route.host)
    return reader, writer


class Client:
    """Keeps one connection to the proxy, and opens another when that has ended."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self._writer: asyncio.StreamWriter | None = None

    async def fetch(self, path: str, pause: float = 0) -> Reply:
        """Takes no more of the body than its buffers hold for `pause` seconds. Cancelling it abandons the request."""
        raise NotImplementedError

    def close(self, *, with_reset: bool = False) -> None:
        """Without a word of HTTP or TLS, as when a program is killed."""
        if self._writer and with_reset:
            reset(self._writer)
        elif self._writer:
            self._writer.transport.abort()
        self._writer = None


class Http1Client(Client):
    async def fetch(self, path: str, pause: float = 0) -> Reply:
        if not self._writer:
            self._reader, self._writer = await _connect(self.route)
        authority, reply, is_reusable = f"{self.route.host}:{self.route.port}", Reply(), False
        target = path if self.route.tls else f"http://{authority}{path}"
        self._writer.write(f"GET {target} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
        with suppress(OSError, asyncio.IncompleteReadError):
            status_line, *lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
            headers = dict(line.split(": ", 1) for line in lines)
            reply.status, reply.verdict = int(status_line.split()[1]), headers.get("x-lexgate-verdict", "")
            await asyncio.sleep(pause)
            left = int(headers["content-length"])
            while left and (piece := await self._reader.read(left)):
                reply.body += piece
                left -= len(piece)
            reply.is_whole = not left
            is_reusable = reply.is_whole and reply.status != 502 and headers.get("connection") != "close"
        if not is_reusable:
            self.close()
        return reply


class Http2Client(Client):
    """Several tasks may fetch at once."""

    def __init__(self, route: Route) -> None:
        super().__init__(route)
        self._connecting = asyncio.Lock()
        self._streams: dict[int, tuple[Reply, asyncio.Event]] = {}

    async def fetch(self, path: str, pause: float = 0) -> Reply:
        async with self._connecting:
            writer = self._writer or await self._open()
        peer, reply, ended = self._peer, Reply(), asyncio.Event()
        stream, authority = peer.get_next_available_stream_id(), f"{self.route.host}:{self.route.port}"
        self._streams[stream] = reply, ended
        request = {":method": "GET", ":scheme": "https", ":authority": authority, ":path": path}
        peer.send_headers(stream, list(request.items()), end_stream=True)
        try:
            if pause:
                writer.write(peer.data_to_send())
                await asyncio.sleep(pause)
            if not ended.is_set():
                peer.increment_flow_control_window(_STREAM_WINDOW, stream)
                writer.write(peer.data_to_send())
            await ended.wait()
        finally:
            if not ended.is_set() and not writer.is_closing():
                peer.reset_stream(stream, ErrorCodes.CANCEL)
                writer.write(peer.data_to_send())
        return reply

    async def _open(self) -> asyncio.StreamWriter:
        reader, writer = await _connect(self.route)
        if writer.get_extra_info("ssl_object").selected_alpn_protocol() != "h2":
            raise ConnectionError("the proxy does not offer HTTP/2")
        self._writer, self._streams = writer, {}
        self._peer = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="latin-1"))
        self._peer.initiate_connection()
        self._peer.increment_flow_control_window(1 << 30)
        self._receiving = asyncio.create_task(self._receive(reader, writer))
        return writer

    async def _receive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, h2.exceptions.ProtocolError):
            while (data := await reader.read(1 << 18)) and not writer.is_closing():
                for event in self._peer.receive_data(data):
                    self._on_event(event)
                writer.write(self._peer.data_to_send())
        self.close()
        for _, ended in self._streams.values():
            ended.set()

    def _on_event(self, event: h2.events.Event) -> None:
        if isinstance(event, h2.events.ResponseReceived):
            reply, headers = self._streams[event.stream_id][0], {str(k): str(v) for k, v in event.headers}
            reply.status, reply.verdict = int(headers[":status"]), headers.get("x-lexgate-verdict", "")
        elif isinstance(event, h2.events.DataReceived):
            self._streams[event.stream_id][0].body += event.data
            if event.flow_controlled_length:
                self._peer.increment_flow_control_window(event.flow_controlled_length)
        elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset) and event.stream_id in self._streams:
            reply, ended = self._streams.pop(event.stream_id)
            reply.is_whole = isinstance(event, h2.events.StreamEnded)
            ended.set()


def client_for(route: Route) -> Client:
    return Http2Client(route) if route.is_http2 else Http1Client(route)
