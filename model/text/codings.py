"""Undoing Content-Encoding in small steps, so that no body can inflate out of control."""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Protocol

import brotlicffi

from model.support.errors import UnreadableError
from model.text.charset import is_known_label

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PIECE = 64 << 10
MAX_CODINGS = 4
# Each gzip member or zstd frame has a fixed cost, and an empty one takes only a few bytes.
MAX_MEMBERS = 4096
# Input kept, so that the output just before a fault can be recovered.
_HISTORY, _PIECE_OVERHEAD = 256 << 10, 64
# Misconfigured servers send these for "not compressed", and browsers show the page.
_NO_CODING = frozenset({"", "7bit", "8bit", "binary", "chunked", "identity", "none", "plain", "text"})
_FAULTS = (zlib.error, zstd.ZstdError, brotlicffi.error)


class _Inflater(Protocol):
    def inflate(self, data: bytes) -> Iterator[bytes]: ...


class _Zlib:
    """gzip, in any number of members, and deflate with or without its zlib wrapper."""

    def __init__(self, *, raw_allowed: bool) -> None:
        self._raw_allowed = raw_allowed
        self._stream: zlib._Decompress | None = None
        self._start = b""
        self._members = 0
        self._ended = False

    def inflate(self, data: bytes) -> Iterator[bytes]:
        self._members -= self._members > 1  # A live stream may send each event as a member, for hours.
        while not self._ended:
            if self._stream is None:
                data, self._start = self._start + data, b""
                if len(data) < 2:
                    self._start = data
                    return
                if self._members and not data.startswith(b"\x1f\x8b"):
                    self._ended = True  # Browsers ignore what follows the last member.
                    return
                self._members = _count_member(self._members)
                self._stream = zlib.decompressobj(self._window_bits(data))
            piece = self._stream.decompress(data, PIECE)
            yield piece
            if self._stream.eof:
                data, self._stream = self._stream.unused_data, None
            elif len(piece) == PIECE:
                data = self._stream.unconsumed_tail
            else:
                return

    def _window_bits(self, data: bytes) -> int:
        wrapped = data.startswith(b"\x1f\x8b") or (data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0)
        return 32 + zlib.MAX_WBITS if wrapped or not self._raw_allowed else -zlib.MAX_WBITS


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotlicffi.Decompressor()

    def inflate(self, data: bytes) -> Iterator[bytes]:
        while not self._stream.is_finished():
            piece = self._stream.decompress(data, output_buffer_limit=PIECE)
            yield piece
            if len(piece) < PIECE:
                return
            data = b""


class _Zstd:
    def __init__(self) -> None:
        self._stream: zstd.ZstdDecompressor | None = None
        self._frames = 0

    def inflate(self, data: bytes) -> Iterator[bytes]:
        self._frames -= self._frames > 1
        while self._stream or data:
            if self._stream is None:
                self._frames = _count_member(self._frames)
                # RFC 9659 limits the window to 8 MiB on the web, and browsers refuse more.
                self._stream = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 23})
            yield self._stream.decompress(data, PIECE)
            data = b""
            if self._stream.eof:
                data, self._stream = self._stream.unused_data, None
            elif self._stream.needs_input:
                return


def _count_member(members: int) -> int:
    if members == MAX_MEMBERS:
        raise UnreadableError(f"the body has more than {MAX_MEMBERS} compressed parts")
    return members + 1


# Each coding's decoder, and the most output that it remembers.
_CODINGS: dict[str, tuple[Callable[[], _Inflater], int]] = {
    "gzip": (lambda: _Zlib(raw_allowed=False), 32 << 10),
    "x-gzip": (lambda: _Zlib(raw_allowed=False), 32 << 10),
    "deflate": (lambda: _Zlib(raw_allowed=True), 32 << 10),
    "br": (_Brotli, 16 << 20),
    "zstd": (_Zstd, 8 << 20),
}
READABLE_CODINGS = frozenset({*_CODINGS, "identity"})


class _Stage:
    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._make, self._window = _CODINGS[coding]
        self._inflater = self._make()
        self._history: list[bytes] = []
        self._taken = 0
        self.given = 0

    @property
    def memory(self) -> int:
        return min(self.given, self._window) + (self._taken if self._history else 0)

    def inflate(self, data: bytes) -> Iterator[bytes]:
        self._taken += len(data) + _PIECE_OVERHEAD
        if self._taken <= _HISTORY:
            self._history.append(data)
        else:
            self._history.clear()
        try:
            for piece in self._inflater.inflate(data):
                self.given += len(piece)
                yield piece
        except _FAULTS as error:
            yield from self._salvage()
            raise UnreadableError(f"the {self._coding} data is damaged") from error

    def _salvage(self) -> Iterator[bytes]:
        """A decoder drops the output of the call that fails, so go over that last call again in tiny steps."""
        if not self._history:
            return
        *earlier, last = self._history
        step = max(1, len(last) // 4096)
        inflater, skip = self._make(), self.given
        recovered = bytearray()
        with suppress(*_FAULTS):
            for data in (*earlier, *(last[at : at + step] for at in range(0, len(last), step))):
                for piece in inflater.inflate(data):
                    recovered += piece[skip:]
                    skip = max(0, skip - len(piece))
        yield bytes(recovered)


def parse_codings(header: str) -> list[str]:
    """The codings of a Content-Encoding value that change the bytes, in the order they were applied."""
    names = (name.strip().lower() for name in header.split(","))
    return [name for name in names if name not in _NO_CODING and not is_known_label(name)]


class Decompressor:
    """Undoes a stack of codings. A stream that is cut short simply gives less."""

    def __init__(self, codings: list[str]) -> None:
        if len(codings) > MAX_CODINGS:
            raise UnreadableError(f"the body is compressed more than {MAX_CODINGS} times over")
        if unknown := [name for name in codings if name not in _CODINGS]:
            raise UnreadableError(f"the coding {unknown[0][:20]!r} is unknown")
        self._stages = [_Stage(name) for name in reversed(codings)]
        self._taken = 0

    @property
    def size(self) -> int:
        """The bytes so far at the widest stage: an inner one can swallow gigabytes and give nothing."""
        return max([self._taken, *(stage.given for stage in self._stages)])

    @property
    def memory(self) -> int:
        return sum(stage.memory for stage in self._stages)

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield the output in pieces of about `PIECE` bytes at most. An empty piece only marks a step of work."""
        for at in range(0, len(data), PIECE):
            piece = data[at : at + PIECE]
            self._taken += len(piece)
            yield from _through(self._stages, piece)


def _through(stages: list[_Stage], data: bytes) -> Iterable[bytes]:
    if not stages or not data:
        yield data
        return
    for piece in stages[0].inflate(data):
        yield from _through(stages[1:], piece)
