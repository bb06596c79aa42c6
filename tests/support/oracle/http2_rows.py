"""HTTP/2 headers, streams and connections."""

from h2.errors import ErrorCodes

from tests.support.oracle.origin import DATA, END_STREAM, PADDED, PING, SETTINGS, Http2, serve_page
from tests.support.oracle.rows import OPENS, Cut, Opens, Refused, Row, Stays
from tests.support.oracle.tls import Tls

HTML = ("content-type", "text/html")
MALFORMED = Refused("HTTP2_PROTOCOL_ERROR")
_EITHER = ("h2", "http/1.1")
_ANY_STREAM = 2**31 - 1


def row(name, script, directly=OPENS, alpn=("h2",), **more):
    return Row(f"h2 {name}", script, directly, Tls(alpn=alpn), **more)


def steps(*actions):
    """A script of actions, each of which takes the connection and the page."""

    def script(exchange):
        for action in actions:
            action(exchange.connection, exchange.page)

    return script


def block(*fields, end=False):
    def action(peer, page):
        sizes = {"size": len(page), "less": len(page) - 40, "more": len(page) + 100}
        peer.headers([(name, value.format_map(sizes)) for name, value in fields], end)

    return action


def head(*fields, status="200"):
    return block((":status", status), HTML, *fields)


def body(peer, page):
    peer.data(page)


def last_body(peer, page):
    peer.data(page, end=True)


def pause(peer, _):
    peer.pause()


def close(peer, _):
    peer.close()


def reset(code):
    return lambda peer, _: peer.reset_stream(code)


def goaway(code=ErrorCodes.NO_ERROR):
    return lambda peer, _: peer.goaway(peer.stream, code)


def frame(kind, payload):
    return lambda peer, _: peer.frame(kind, payload, stream=0)


def with_fields(*fields, status="200"):
    return steps(head(*fields, status=status), last_body)


def at_first(*actions):
    return lambda exchange: (steps(*actions) if exchange.is_first else serve_page)(exchange)


def requires_http1(*actions):
    return lambda exchange: (steps(*actions) if isinstance(exchange.connection, Http2) else serve_page)(exchange)


def padded_body(peer, page):
    peer.frame(DATA, b"\x20" + page + bytes(0x20), PADDED | END_STREAM)


HEADERS = [
    row("ordinary", with_fields(("content-length", "{size}"))),
    row("space after a value", with_fields(("x-probe", "frame-ancestors 'none' "))),
    row("tab and space before a value", with_fields(("x-probe", "\t a"))),
    row("value of spaces", with_fields(("x-probe", "  "))),
    row("space round the content type", steps(block((":status", "200"), ("content-type", " text/html ")), last_body)),
    row("UTF-8 and Latin-1 in values", with_fields(("x-probe", "caf\xc3\xa9"), ("x-other", "caf\xe9"))),
    row("control character in a value", with_fields(("x-other", "a\x01b")), MALFORMED),
    row("CRLF in a value", with_fields(("x-other", "a\r\nx-probe: b")), MALFORMED),
    row("NUL in a value", with_fields(("x-other", "a\0b")), MALFORMED),
    row("capitals in a name", with_fields(("X-Probe", "a")), MALFORMED),
    row("space in a name", with_fields(("cache control", "private")), MALFORMED),
    row("brackets in a name", with_fields(("x-cache[0]", "miss")), MALFORMED),
    row("empty name", with_fields(("", "a")), MALFORMED),
    row("connection and keep-alive", with_fields(("connection", "keep-alive"), ("keep-alive", "timeout=5"))),
    row("upgrade", with_fields(("upgrade", "h2,h2c"), ("connection", "Upgrade"))),
    row("proxy-connection and te", with_fields(("proxy-connection", "close"), ("te", "gzip"))),
    row("transfer-encoding", with_fields(("transfer-encoding", "chunked")), MALFORMED),
    row("no status", steps(block(HTML), last_body), MALFORMED),
    row("status after a header", steps(block(HTML, (":status", "200")), last_body), MALFORMED),
    row("status twice", steps(block((":status", "200"), (":status", "200"), HTML), last_body), MALFORMED),
    row("status with a reason", with_fields(status="200 OK"), MALFORMED),
    row("status that is a word", with_fields(status="OK"), MALFORMED),
    row("status 999", with_fields(status="999"), Opens(999)),
    row("unknown pseudo-header", steps(block((":status", "200"), (":version", "HTTP/1.1"), HTML), last_body)),
    row("request pseudo-header", steps(block((":status", "200"), (":path", "/"), HTML), last_body)),
    row("same length twice", with_fields(("content-length", "{size}"), ("content-length", "{size}"))),
    row("two lengths", with_fields(("content-length", "{size}"), ("content-length", "{less}"))),
    row("length too small", with_fields(("content-length", "{less}"))),
    row("length too large", with_fields(("content-length", "{more}"))),
    row("length of zero with a body", with_fields(("content-length", "0"))),
    row("length that is a word", with_fields(("content-length", "none"))),
    row("space after the length", with_fields(("content-length", "{size} "))),
    row(
        "two locations",
        with_fields(("location", "/a"), ("location", "/b")),
        Refused("RESPONSE_HEADERS_MULTIPLE_LOCATION"),
    ),
    row(
        "two dispositions",
        with_fields(("content-disposition", "inline"), ("content-disposition", "inline; filename=a")),
        Refused("RESPONSE_HEADERS_MULTIPLE_CONTENT_DISPOSITION"),
    ),
    row("header of 200 KB", with_fields(("x-probe", "a" * 200_000))),
    row("two thousand headers", with_fields(*((f"x-header-{number}", "a") for number in range(2000)))),
    row("headers of 300 KB", with_fields(*((f"x-header-{number}", "a" * 10_000) for number in range(30))), MALFORMED),
]

STREAMS = [
    row("100", steps(block((":status", "100")), head(), last_body)),
    row("103", steps(block((":status", "103"), ("link", "</a>; rel=help")), pause, head(), last_body)),
    row("204 with a body", with_fields(status="204"), Stays(204)),
    row(
        "407 from an origin",
        with_fields(("proxy-authenticate", "Basic"), status="407"),
        Refused("UNEXPECTED_PROXY_AUTH"),
    ),
    row("421 at first", at_first(block((":status", "421"), end=True)), requests=2),
    row("421 always", with_fields(status="421"), Opens(421), requests=2),
    row("trailers", steps(head(), body, block(("server-timing", "total;dur=1"), end=True))),
    row("space after a trailer", steps(head(), body, block(("server-timing", "total "), end=True))),
    row("status in trailers", steps(head(), body, block((":status", "200"), end=True))),
    row("body before the head", steps(last_body), MALFORMED),
    row("padding and empty frames", steps(head(), lambda peer, _: peer.data(b""), padded_body)),
    row(
        "unknown frame and setting", steps(frame(0xBB, b"new"), frame(SETTINGS, b"\xaa\xaa\0\0\0\1"), head(), last_body)
    ),
    row("ping in the body", steps(head(), body, frame(PING, bytes(8)), lambda peer, _: peer.data(b"", end=True))),
    row("NO_ERROR after the end", steps(head(), last_body, reset(ErrorCodes.NO_ERROR))),
    row("CANCEL after the end", steps(head(), last_body, reset(ErrorCodes.CANCEL))),
    row("NO_ERROR in place of the end", steps(head(), body, pause, reset(ErrorCodes.NO_ERROR))),
    row("NO_ERROR before the head", steps(reset(ErrorCodes.NO_ERROR)), MALFORMED),
    row("INTERNAL_ERROR before the head", steps(reset(ErrorCodes.INTERNAL_ERROR)), MALFORMED),
    row(
        "INTERNAL_ERROR in the body", steps(head(), body, pause, reset(ErrorCodes.INTERNAL_ERROR)), Cut(MALFORMED.error)
    ),
    row("REFUSED_STREAM at first", at_first(reset(ErrorCodes.REFUSED_STREAM)), requests=2),
    row("REFUSED_STREAM always", steps(reset(ErrorCodes.REFUSED_STREAM)), Refused("HTTP2_SERVER_REFUSED_STREAM")),
    row("HTTP_1_1_REQUIRED", requires_http1(reset(ErrorCodes.HTTP_1_1_REQUIRED)), alpn=_EITHER, requests=2),
]

CONNECTIONS = [
    row("GOAWAY before the head", steps(goaway(), pause, head(), last_body, close), requests=1),
    row("GOAWAY in the body", steps(head(), goaway(), pause, last_body, close), requests=1),
    row("GOAWAY after the end", steps(head(), last_body, goaway(), close), requests=1),
    row(
        "GOAWAY in two steps", steps(lambda peer, _: peer.goaway(_ANY_STREAM), head(), goaway(), last_body), requests=1
    ),
    row("GOAWAY without taking the request", at_first(lambda peer, _: peer.goaway(0), close), requests=2),
    row(
        "GOAWAY with HTTP_1_1_REQUIRED",
        requires_http1(lambda peer, _: peer.goaway(0, ErrorCodes.HTTP_1_1_REQUIRED), close),
        alpn=_EITHER,
        requests=2,
    ),
    row("GOAWAY with an error", steps(goaway(ErrorCodes.INTERNAL_ERROR), close), Refused("CONNECTION_CLOSED")),
    row("close before the head", steps(close), Refused("CONNECTION_CLOSED")),
    row("close in the body", steps(head(), body, pause, close), Cut("CONNECTION_CLOSED")),
    row("whole then no close_notify", steps(head(), last_body, lambda peer, _: peer.drop())),
    row("answered in HTTP 1", steps(lambda peer, page: peer.send(b"HTTP/1.1 200 OK\r\n\r\n" + page), close), MALFORMED),
]

ROWS = [*HEADERS, *STREAMS, *CONNECTIONS]
