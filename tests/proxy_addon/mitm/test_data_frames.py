"""Whatever bytes come, and however they are cut, h2 must make of them what it would without the patch."""

import struct

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import hpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mitmproxy.proxy.layers.http._http_h2 import BufferedH2Connection

from proxy_addon.mitm.patches.data_frames import MOST_FRAMES_AT_ONCE, BulkConnection

DATA, HEADERS, RST_STREAM, PING, CONTINUATION, UNKNOWN = 0, 1, 3, 6, 9, 99
END_STREAM, END_HEADERS, PADDED = 1, 4, 8
REQUEST = [(":method", "POST"), (":scheme", "https"), (":authority", "site.test"), (":path", "/")]


def frame(kind, stream_id, body=b"", flags=0):
    return struct.pack(">IBI", len(body) << 8 | kind, flags, stream_id) + body


def client_with_streams(*stream_ids):
    client = h2.connection.H2Connection()
    client.initiate_connection()
    for stream_id in stream_ids:
        client.send_headers(stream_id, REQUEST)
    return client


def server(kind=BulkConnection):
    connection = kind(h2.config.H2Configuration(client_side=False))
    connection.initiate_connection()
    return connection


def outcome(connection, pieces):
    """The events in their order, with each byte of a body as one, or else the fault."""
    seen = []
    try:
        for event in (event for piece in pieces for event in connection.receive_data(piece)):
            if isinstance(event, h2.events.DataReceived):
                seen += [(event.stream_id, byte) for byte in event.data]
            else:
                seen.append((type(event), getattr(event, "stream_id", None)))
    except h2.exceptions.ProtocolError as error:
        return error.error_code
    # h2 answers each frame that comes after a stream's end with another reset.
    return list(dict.fromkeys(one for one in seen if one[0] is h2.events.StreamReset)), [
        one for one in seen if one[0] is not h2.events.StreamReset
    ]


open_streams, bodies = st.sampled_from([1, 3]), st.binary(max_size=12)
usual_frames = st.builds(frame, st.just(DATA), open_streams, bodies)
other_frames = st.one_of(
    st.builds(frame, st.just(DATA), open_streams, bodies, st.sampled_from([END_STREAM, PADDED, 0x20])),
    st.builds(frame, st.just(DATA), st.sampled_from([0, 2, 7, 1 | 1 << 31]), bodies),
    st.builds(frame, st.just(HEADERS), st.just(5), st.just(hpack.Encoder().encode(REQUEST)), st.sampled_from([0, 4])),
    st.builds(frame, st.just(CONTINUATION), st.just(5), st.just(b""), st.sampled_from([0, END_HEADERS])),
    st.builds(frame, st.just(RST_STREAM), open_streams, st.just(bytes(4))),
    st.just(frame(PING, 0, bytes(8))),
    st.builds(frame, st.just(UNKNOWN), open_streams, bodies),
)


@settings(max_examples=400)
@given(st.lists(usual_frames | usual_frames.map(bytes) | other_frames, max_size=8), st.integers(1, 200))
def test_frames_mean_what_they_do_to_h2_alone(frames, size):
    data = client_with_streams(1, 3).data_to_send() + b"".join(frames)
    pieces = [data[at : at + size] for at in range(0, len(data), size)]
    ours, stock = server(), server(BufferedH2Connection)
    seen = outcome(ours, pieces)
    assert seen == outcome(stock, pieces)
    if not isinstance(seen, int):
        assert ours.inbound_flow_control_window == stock.inbound_flow_control_window


def test_a_run_of_frames_is_one_event():
    connection = server()
    connection.receive_data(client_with_streams(1, 3).data_to_send())
    run = frame(DATA, 1, b"a") + frame(DATA, 1, b"b") + frame(DATA, 3, b"c") + frame(DATA, 3, b"d", END_STREAM)
    first, second, end = connection.receive_data(run)
    assert (first.data, second.data, second.stream_ended) == (b"ab", b"cd", end)


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (struct.pack(">IBI", 0xFFFFFF00, 0, 1), h2.exceptions.FrameTooLargeError),
        (frame(UNKNOWN, 1) * (MOST_FRAMES_AT_ONCE + 1), h2.exceptions.DenialOfServiceError),
        (frame(DATA, 1, bytes(600)) * 2, h2.exceptions.FlowControlError),
    ],
    ids=["a frame too long, before its body has come", "a flood", "a run past the window"],
)
def test_limits_hold(data, fault):
    connection = server()
    connection.local_settings.initial_window_size = 1000
    connection.local_settings.acknowledge()
    connection.receive_data(client_with_streams(1).data_to_send())
    with pytest.raises(fault):
        connection.receive_data(data)


@settings(max_examples=40)
@given(st.lists(st.sampled_from([0, 1, 16_384, 16_385, 40_000, 65_535, 70_000]), max_size=5), st.randoms())
def test_a_body_arrives_whole_and_within_the_window(sizes, chance):
    client, connection, received = client_with_streams(1), server(), b""
    connection.receive_data(client.data_to_send())
    connection.send_headers(1, [(b":status", b"200")])
    pieces = [chance.randbytes(1) * size for size in sizes]
    for piece in pieces:
        connection.send_data(1, piece)
    connection.end_stream(1)
    while data := connection.data_to_send():
        for event in (events := client.receive_data(data)):  # It raises at a frame past its size or its window.
            if isinstance(event, h2.events.DataReceived):
                received += event.data
                client.acknowledge_received_data(event.flow_controlled_length, 1)
        connection.receive_data(client.data_to_send())
    assert received == b"".join(pieces) and isinstance(events[-1], h2.events.StreamEnded)
