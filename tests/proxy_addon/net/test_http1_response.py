"""What Chromium makes of each odd response is in the oracle's table. These hold for any bytes at all."""

from itertools import pairwise

import h11
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.net.http1_response import ResponseParser
from proxy_addon.net.response_head import InvalidResponseError, ResponseHead

FRAGMENTS = [
    *(b"HTTP/1.1 200 OK", b"HTTP/1.1 103 Hints\r\n\r\n", b"HTTP/1.0 404", b"http", b"\r\n", b"\r\n\r\n", b"\n", b"\r"),
    *(b"\r\nContent-Length: 3", b"\r\nContent-Length : 03", b", 3", b"\r\nTransfer-Encoding: chunked", b"\r\nA: b"),
    *(b" ", b"\t", b":", b"\0", b"\x01", b"\xff", b"3\r\nabc\r\n", b"0\r\n\r\n", b"abc", b";x"),
]
odd_responses = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map(lambda parts: b"HTTP/1.1 200" + b"".join(parts))
cuts = st.lists(st.integers(1, 200), max_size=12)


def parse(data, positions=(), **options):
    """The head, the body, and how it ended."""
    parser, parts = ResponseParser(**options), []
    try:
        for start, end in pairwise(sorted({0, len(data), *(at for at in positions if at < len(data))})):
            parts.extend(parser.feed(data[start:end]))
        parts.extend(parser.close())
        ending = "whole" if parser.is_complete else "cut"
    except InvalidResponseError:
        ending = "invalid"
    return (parts[0] if parts else None), b"".join(parts[1:]), ending


@given(odd_responses, cuts)
def test_the_result_does_not_depend_on_how_the_bytes_arrive(data, positions):
    assert parse(data, positions) == parse(data) == parse(data, range(len(data)))


@given(odd_responses)
def test_a_strict_client_accepts_whatever_head_comes_out(data):
    head, body, ending = parse(data)
    if head:
        assert h11.Response(status_code=head.status, reason=head.reason, headers=head.fields).headers.raw_items() == (
            head.fields
        )
        assert head.length is None or ending != "whole" or len(body) == head.length


@given(st.lists(st.binary(min_size=1, max_size=40), max_size=6), st.sampled_from([b"\r\n", b"\n"]), cuts)
def test_chunks_are_joined_byte_for_byte(chunks, line_end, positions):
    framed = b"".join(b"%x ;a=b%s%s%s" % (len(chunk), line_end, chunk, line_end) for chunk in chunks)
    data = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + framed + b"0\r\nA: b\r\n\r\n"
    assert parse(data, positions)[1:] == (b"".join(chunks), "whole")
    assert parse(data[:-1], positions)[2] == "cut"


@pytest.mark.parametrize("body", [b"<p>No head at all", b"Hi"])
def test_http_09_opens_only_where_it_is_allowed(body):
    assert parse(body, allows_http09=True) == (ResponseHead(200, b"OK", []), body, "whole")
    assert parse(body)[0] is None
