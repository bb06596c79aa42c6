"""One HTTP/1 response, from bytes to its head and its body, with the framing that Chromium accepts."""

import re
from collections.abc import Iterator

from proxy_addon.net.response_head import MAX_HEAD_BYTES, InvalidResponseError, ResponseHead, parse_http1_head

# Browsers skip a few bytes before the status line, such as a line end left over from the response before.
_START = re.compile(rb"(?is).{0,4}?(?=http)")
_START_BYTES = 8
_HEAD_END = re.compile(rb"\n\r?\n")
_CHUNK_SIZE = re.compile(rb"0*([0-9a-fA-F]{1,15}) *(?:;.*)?", re.DOTALL)
_MAX_LINE_BYTES = 16 << 10


class ResponseParser:
    """Interim responses and trailers are dropped."""

    def __init__(self, *, is_for_head: bool = False, is_secure: bool = False, allows_http09: bool = False) -> None:
        self.head: ResponseHead | None = None
        self.has_begun = False
        self.is_complete = False
        self.buffer = bytearray()
        """Once the response is complete, what came after it."""
        self._is_for_head = is_for_head
        self._is_secure = is_secure
        self._allows_http09 = allows_http09
        self._tail = b""
        self._searched = 0
        self._left: int | None = None
        """Of the body or of the chunk. None if the body lasts until the connection closes."""
        self._chunk_line = "size"

    def feed(self, data: bytes) -> Iterator[ResponseHead | bytes]:
        """What came before a fault is given before `InvalidResponseError` is raised."""
        self.has_begun = True
        if not self.head:
            self.buffer += data
            if not (head := self._next_head()):
                return
            data, self.buffer = bytes(self.buffer), bytearray()
            yield self._begin(head)
        if self.is_complete:
            self.buffer += data
        elif self.head and self.head.is_chunked:
            yield from self._dechunk(data)
        elif self._left is None:
            yield from filter(None, [data])
        else:
            piece, self.buffer = data[: self._left], bytearray(data[self._left :])
            self._left, self._tail = self._left - len(piece), (self._tail + piece[-4:])[-4:]
            self.is_complete = not self._left
            yield from filter(None, [piece])

    def close(self) -> Iterator[ResponseHead | bytes]:
        """The connection has ended cleanly. Over TLS half a head is refused, as an attacker could have cut it."""
        if not self.head and self.buffer and not self._is_secure and _START.match(self.buffer):
            yield from self.feed(b"\n\n")
        elif not self.head and self.buffer and self._allows_http09 and not _START.match(self.buffer):
            yield self._begin(ResponseHead(200, b"OK", []))
            yield bytes(self.buffer)
        if head := self.head:
            # Some servers give a gzip body's length as it is when unpacked, which its last four bytes tell too.
            is_gzip = any(name.lower() == b"content-encoding" and b"gzip" in value for name, value in head.fields)
            self.is_complete |= self._left is None or (is_gzip and int.from_bytes(self._tail, "little") == head.length)

    def _next_head(self) -> ResponseHead | None:
        while start := _START.match(self.buffer):
            end = _HEAD_END.search(self.buffer, max(start.end(), self._searched))
            if (end.end() if end else len(self.buffer)) > MAX_HEAD_BYTES:
                raise InvalidResponseError("its headers are too long")
            if not end:
                self._searched = max(0, len(self.buffer) - 2)
                return None
            head = parse_http1_head(bytes(self.buffer[start.end() : end.end()]))
            del self.buffer[: end.end()]
            self._searched, self._allows_http09 = 0, False
            if head.status >= 200 or head.status == 101:
                return head
        if len(self.buffer) < _START_BYTES:
            return None
        is_radio = self.buffer[:3].lower() == b"icy" and not self._is_secure  # Shoutcast, on any port
        if self._allows_http09 or is_radio:
            return ResponseHead(200, b"OK", [])
        raise InvalidResponseError("it is not HTTP")

    def _begin(self, head: ResponseHead) -> ResponseHead:
        has_body = not self._is_for_head and head.status not in (101, 204, 304)
        self.head, self._left = head, 0 if head.is_chunked or not has_body else head.length
        self.is_complete = not has_body or head.length == 0
        return head

    def _dechunk(self, data: bytes) -> Iterator[bytes]:
        """All the chunks in `data` make one piece."""
        data, self.buffer = bytes(self.buffer) + data, bytearray()
        pieces, position, fault = [], 0, None
        while position < len(data) and not (self.is_complete or fault):
            if self._left:
                pieces.append(data[position : position + self._left])
                position, self._left = position + len(pieces[-1]), self._left - len(pieces[-1])
            elif (end := data.find(b"\n", position)) >= 0:
                fault = self._read_chunk_line(data[position:end].removesuffix(b"\r"))
                position = end + 1
            else:
                fault = "a chunk's header is too long" if len(data) - position > _MAX_LINE_BYTES else None
                break
        self.buffer += data[position:]
        if pieces:
            yield b"".join(pieces)
        if fault:
            raise InvalidResponseError(fault)

    def _read_chunk_line(self, line: bytes) -> str | None:
        """Gives the fault, if there is one."""
        if self._chunk_line == "trailer":
            self.is_complete = not line
        elif self._chunk_line == "end of data":
            self._chunk_line = "size"
            return "a chunk is longer than it says" if line else None
        elif size := _CHUNK_SIZE.fullmatch(line):
            self._left = int(size[1], 16)
            self._chunk_line = "end of data" if self._left else "trailer"
        else:
            return "a chunk has no valid size"
        return None
