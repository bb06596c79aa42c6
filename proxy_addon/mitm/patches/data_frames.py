"""Taking a body through h2 in large pieces. It would take each DATA frame through its state machines alone."""

import struct
from collections.abc import Iterator
from typing import Any

import h2.config
from h2.exceptions import DenialOfServiceError, FrameTooLargeError
from h2.frame_buffer import FrameBuffer
from hyperframe.frame import ContinuationFrame, DataFrame, Frame, HeadersFrame, PushPromiseFrame
from mitmproxy.proxy.layers.http._http_h2 import BufferedH2Connection

# A frame's length and type, its flags, and its stream.
_HEAD = struct.Struct(">IBI")
_END_STREAM, _END_HEADERS = 0x1, 0x4
_STREAM_BITS = 0x7FFFFFFF
_WITH_HEADERS = HeadersFrame.type, PushPromiseFrame.type, ContinuationFrame.type
_PREFACE_BYTES = 24
# Just more than fit in a read of the usual size, so that a download's larger reads cannot keep a worker for longer.
MOST_FRAMES_AT_ONCE = 32_000


class JoiningFrameBuffer:
    """Stands in for h2's, and gives it every frame but plain DATA. A run of those on one stream comes out as one."""

    def __init__(self, *, is_server: bool) -> None:
        self.max_frame_size = 0
        self._others = FrameBuffer(server=is_server)
        self._preface_left = _PREFACE_BYTES if is_server else 0
        self._is_in_headers = False
        self._unread = bytearray()

    def add_data(self, data: bytes) -> None:
        if left := self._preface_left:
            self._others.add_data(data[:left])
            data, self._preface_left = data[left:], max(0, left - len(data))
        self._unread += data

    def __iter__(self) -> Iterator[Frame]:
        for count, frame in enumerate(self._frames()):
            if count == MOST_FRAMES_AT_ONCE:
                raise DenialOfServiceError("Too many frames came at once")
            yield frame

    def _frames(self) -> Iterator[Frame]:
        data, at = memoryview(self._unread), 0
        self._others.max_frame_size = self.max_frame_size
        run: list[memoryview] = []
        run_stream = 0
        while (end := at + _HEAD.size) <= len(data):
            length_and_type, flags, stream_id = _HEAD.unpack_from(data, at)
            length, frame_type = length_and_type >> 8, length_and_type & 0xFF
            if length > self.max_frame_size:
                raise FrameTooLargeError(f"Received overlong frame: length {length}, max {self.max_frame_size}")
            if (end := end + length) > len(data):
                break
            is_plain = not (frame_type or flags > _END_STREAM or self._is_in_headers) and 0 < stream_id <= _STREAM_BITS
            if run and not (is_plain and stream_id == run_stream):
                yield _joined(run_stream, run)
            if is_plain:
                run_stream = stream_id
                run.append(data[end - length : end])
                if flags:
                    yield _joined(stream_id, run, "END_STREAM")
            else:
                self._is_in_headers = frame_type in _WITH_HEADERS and not flags & _END_HEADERS
                self._others.add_data(bytes(data[at:end]))
                yield from self._others
            at = end
        if at:  # Otherwise a frame that trickles in would be copied for each piece.
            self._unread = bytearray(data[at:])
        if run:
            yield _joined(run_stream, run)


def _joined(stream_id: int, run: list[memoryview], *flags: str) -> DataFrame:
    frame = DataFrame(stream_id, b"".join(run), flags=flags)
    run.clear()
    return frame


class BulkConnection(BufferedH2Connection):
    def __init__(self, config: h2.config.H2Configuration) -> None:
        super().__init__(config)
        vars(self)["incoming_buffer"] = JoiningFrameBuffer(is_server=not config.client_side)

    def send_data(self, stream_id: int, data: Any, end_stream: bool = False, pad_length: None = None) -> None:
        """mitmproxy has checked that the stream is open. So what fits in the window changes no state but that."""
        size = len(data)
        if end_stream or self.stream_buffers.get(stream_id) or size > self.local_flow_control_window(stream_id):
            super().send_data(stream_id, data, end_stream)
            return
        self.outbound_flow_control_window -= size
        self.streams[stream_id].outbound_flow_control_window -= size
        body, step = memoryview(data), self.max_outbound_frame_size
        for start in range(0, size, step):
            piece = body[start : start + step]
            self._data_to_send += _HEAD.pack(len(piece) << 8, 0, stream_id)
            self._data_to_send += piece


def plain_flags(_defined: object) -> set[str]:
    """hyperframe's own class only adds a check on the spelling of a flag's name."""
    return set()


def describe(frame: Frame) -> str:
    """h2 formats every frame that it receives, body and all, for a log that is off."""
    return type(frame).__name__
