"""HTTP/1 status lines, headers and framing. The value of an X-Probe header must reach the browser unchanged."""

import gzip

from tests.support.oracle.origin import Connection
from tests.support.oracle.rows import Cut, Opens, Refused, Row, Stays, both

OK = "HTTP/1.1 200 OK\r\n"
HTML = "Content-Type: text/html\r\n"
LENGTH = "Content-Length: {size}\r\n"
CHUNKED = "Transfer-Encoding: chunked\r\n"
CHUNKS = "{size:x}\r\n{page}\r\n0\r\n\r\n"
WHOLE = HTML + LENGTH + "\r\n{page}"
CLOSE, DROP, RESET = Connection.close, Connection.drop, Connection.reset

INVALID = Refused("INVALID_HTTP_RESPONSE")
TWO_LENGTHS = Refused("RESPONSE_HEADERS_MULTIPLE_CONTENT_LENGTH")
BAD_CHUNK, MISSING_CHUNK = Cut("INVALID_CHUNKED_ENCODING"), Cut("INCOMPLETE_CHUNKED_ENCODING")
ALTERED = Opens(whole=False)


def sends(template, then=None):
    """A script that fills the template in and sends it, waiting at each {pause}. Only `then` ends the connection."""

    def script(exchange):
        page, packed = exchange.page.decode("latin-1"), gzip.compress(exchange.page).decode("latin-1")
        values = {"page": page, "size": len(page), "more": len(page) + 100, "gzip": packed, "gzip_size": len(packed)}
        values |= {"less": len(page) - 40, "gzip_without_checksum": packed[:-8]}
        for number, part in enumerate(template.split("{pause}")):
            if number:
                exchange.connection.pause()
            exchange.connection.send(part.format_map(values).encode("latin-1"))
        if then:
            then(exchange.connection)

    return script


def status(line):
    return sends(f"{line}\r\n{WHOLE}")


def headers(*lines):
    return sends(OK + "".join(f"{line}\r\n" for line in lines) + WHOLE)


def framed(*lines, body="{page}", then=None):
    return sends(OK + HTML + "".join(f"{line}\r\n" for line in lines) + "\r\n" + body, then)


def chunked(body, then=None):
    return sends(OK + HTML + CHUNKED + "\r\n" + body, then)


def redirect(*lines, body="Content-Length: 0\r\n\r\n"):
    """The first answer leads to the page, which is served only at the address that Chromium makes of it."""

    def script(exchange):
        if exchange.path == "/":
            sends("HTTP/1.1 302 Found\r\n" + "".join(f"{line}\r\n" for line in lines) + body)(exchange)
        else:
            exchange.connection.reply(exchange.page, fields=[("X-Probe", exchange.path)])

    return script


STATUS_LINES = [
    *both("ordinary", status("HTTP/1.1 200 OK")),
    *both("no reason", status("HTTP/1.1 200")),
    Row("empty reason", status("HTTP/1.1 200 ")),
    Row("reason joined to the status", status("HTTP/1.1 404Not Found"), Opens(404)),
    *both("reason in Latin-1", status("HTTP/1.1 404 N\xe3o encontrado"), Opens(404)),
    Row("control character in the reason", status("HTTP/1.1 200 O\x01\x0bK")),
    *both("no status", status("HTTP/1.1")),
    Row("status that is a word", status("HTTP/1.1 OK")),
    Row("spaces before the status", status("HTTP/1.1   404   Not Found"), Opens(404)),
    Row("tab before the status", status("HTTP/1.1\t404\tNot Found")),
    *both("status 999", status("HTTP/1.1 999 Request denied"), Opens(999)),
    *both("lower-case protocol", status("http/1.1 200 ok")),
    Row("no version", status("HTTP 200 OK")),
    Row("version 1.0", status("HTTP/1.0 200 OK")),
    Row("version 1.2", status("HTTP/1.2 200 OK")),
    Row("version 2", status("HTTP/2 200")),
    *both("version 2.0", status("HTTP/2.0 200 OK")),
    *both("blank line before the status line", status("\r\nHTTP/1.1 200 OK")),
    Row("byte order mark before the status line", status("\xef\xbb\xbfHTTP/1.1 200 OK")),
    *both("four bytes of junk before the status line", status("junkHTTP/1.1 200 OK")),
    Row("five bytes of junk before the status line", status("junk!HTTP/1.1 200 OK"), INVALID),
    Row("three blank lines before the status line", status("\r\n\r\n\r\nHTTP/1.1 200 OK"), INVALID),
    Row("status line in pieces", status("HT{pause}TP/1.1 200 OK")),
    *both("HTTP 0.9", sends("{page}", CLOSE), INVALID),
    Row("another protocol", sends("SSH-2.0-OpenSSH_9.2\r\n"), INVALID),
    *both("Shoutcast", sends("ICY 200 OK\r\n\r\n{page}", CLOSE), ALTERED, over_tls=INVALID),
]

STATUSES = [
    *both("100 unasked", status("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK")),
    Row("100 with a length", status("HTTP/1.1 100 Continue\r\nContent-Length: 5\r\n\r\nHTTP/1.1 200 OK")),
    Row("102 three times", status("HTTP/1.1 102 Processing\r\n\r\n" * 3 + "HTTP/1.1 200 OK")),
    *both("103", status("HTTP/1.1 103 Early Hints\r\nLink: </a>; rel=help\r\n\r\n{pause}HTTP/1.1 200 OK")),
    Row("199", status("HTTP/1.1 199 Unknown\r\n\r\nHTTP/1.1 200 OK")),
    Row("100 then no status line", sends("HTTP/1.1 100 Continue\r\n\r\n{page}", CLOSE), INVALID),
    Row("100 then a close", sends("HTTP/1.1 100 Continue\r\n\r\n", CLOSE), Refused("EMPTY_RESPONSE")),
    *both("101 unasked", sends("HTTP/1.1 101 Switching\r\nUpgrade: h2c\r\n\r\n{page}", CLOSE), INVALID),
    *both("204 with a body", status("HTTP/1.1 204 No Content"), Stays(204)),
    Row("204 with chunks", sends("HTTP/1.1 204 No Content\r\n" + HTML + CHUNKED + "\r\n" + CHUNKS), Stays(204)),
    *both("205 with a body", status("HTTP/1.1 205 Reset Content"), Stays(205)),
    *both("304 with a body", status("HTTP/1.1 304 Not Modified"), Stays(304)),
    Row("302 without a location", status("HTTP/1.1 302 Found"), Opens(302)),
    Row("401 without a challenge", status("HTTP/1.1 401 Unauthorized"), Opens(401)),
    *both(
        "407 from an origin",
        status('HTTP/1.1 407 Sign in\r\nProxy-Authenticate: Basic realm="school"'),
        Refused("UNEXPECTED_PROXY_AUTH"),
    ),
    Row("408 on a new connection", status("HTTP/1.1 408 Request Timeout"), Opens(408)),
    Row("502 from an origin", status("HTTP/1.1 502 Bad Gateway"), Opens(502)),
]

HEADERS = [
    *both("bare LF", sends((OK + "X-Probe: a\r\n" + WHOLE).replace("\r\n", "\n"))),
    Row("head ends in LF CRLF", sends(OK + HTML + "Content-Length: {size}\n\r\n{page}")),
    Row("head ends in CRLF LF", sends(OK + HTML + LENGTH + "\n{page}")),
    *both("bare CR between headers", headers("X-Other: a\rX-Probe: b")),
    Row("CR CR LF after a header", headers("X-Probe: a\r")),
    Row("no headers", sends(OK + "\r\n{page}", CLOSE)),
    *both("folded value", headers("X-Probe: a,", "\t b")),
    Row("folded length", framed("Content-Length:", " {size}")),
    Row("folded content type", sends(OK + "Content-Type:\r\n text/html\r\n" + LENGTH + "\r\n{page}")),
    *both("space before the first header", headers(" X-Probe: a")),
    Row("line of spaces", headers("X-Probe: a", "  ")),
    *both("line without a colon", headers("Warning in line 12", "X-Probe: a")),
    Row("fold after a line without a colon", headers("X-Probe: a", "Warning", " X-Probe: b")),
    Row("status line twice", headers("HTTP/1.1 404 Not Found")),
    *both("space before the colon", headers("X-Probe : a")),
    *both("space before the colon of the length", framed("Content-Length : {size}")),
    Row("space before the colon of chunked", framed("Transfer-Encoding : chunked", body=CHUNKS)),
    Row("no space after the colon", headers("X-Probe:a")),
    *both("white space round a value", headers("X-Probe: \t a \t ")),
    *both("empty value", headers("X-Probe:")),
    *both("empty name", headers(": a")),
    *both("pseudo-header", headers(":status: 404")),
    *both("space in a name", headers("Cache Control: private")),
    *both("brackets in a name", headers("X-Cache[0]: miss")),
    *both("Latin-1 in a name", headers("X-Caf\xe9: a")),
    *both("UTF-8 and Latin-1 in values", headers("X-Probe: caf\xc3\xa9", "X-Other: caf\xe9")),
    *both("control characters in a value", headers("X-Other: a\x01b\x0bc\x7fd")),
    *both("NUL in a value", headers("X-Other: a\0b"), INVALID),
    Row("NUL in a name", headers("X-\0ther: a"), INVALID),
    *both(
        "connection headers",
        headers("Connection: Upgrade, Keep-Alive", "Upgrade: h2,h2c", "Keep-Alive: timeout=5", "TE: gzip"),
    ),
    Row("connection names the length", headers("Connection: Content-Length, Content-Type")),
    Row("two content types", sends(OK + "Content-Type: image/png\r\n" + WHOLE)),
    *both("same location twice", redirect("Location: /a", "Location: /a")),
    *both("two locations", redirect("Location: /a", "Location: /b"), Refused("RESPONSE_HEADERS_MULTIPLE_LOCATION")),
    Row(
        "two locations in a 200", headers("Location: /a", "Location: /b"), Refused("RESPONSE_HEADERS_MULTIPLE_LOCATION")
    ),
    *both("space and UTF-8 in a location", redirect("Location: /caf\xc3\xa9 menu")),
    Row(
        "redirect whose body never comes",
        redirect("Location: /a", body=HTML + "Content-Length: 50\r\n\r\n"),
        has_end=False,
    ),
    Row("same disposition twice", headers("Content-Disposition: inline", "Content-Disposition: inline")),
    *both(
        "two dispositions",
        headers("Content-Disposition: inline", "Content-Disposition: inline; filename=a"),
        Refused("RESPONSE_HEADERS_MULTIPLE_CONTENT_DISPOSITION"),
    ),
    Row(
        "comma in a disposition",
        headers("Content-Disposition: inline; filename=a,b.html"),
        Refused("RESPONSE_HEADERS_MULTIPLE_CONTENT_DISPOSITION"),
    ),
    Row("quoted comma in a disposition", headers('Content-Disposition: inline; filename="a,b.html"')),
    *both("header of 200 KB", headers("X-Probe: " + "a" * 200_000)),
    *both("two thousand headers", headers(*(f"X-Header-{number}: a" for number in range(2000)))),
    *both("header of 300 KB", headers("X-Other: " + "a" * 300_000), Refused("RESPONSE_HEADERS_TOO_BIG")),
    *both(
        "close in the head",
        sends(OK + HTML + "X-Probe: a", CLOSE),
        ALTERED,
        over_tls=Refused("RESPONSE_HEADERS_TRUNCATED"),
    ),
    Row("reset in the head", sends(OK + HTML + "{pause}", RESET), Refused("CONNECTION_RESET")),
]

LENGTHS = [
    *both("same length twice", framed("Content-Length: {size}", "Content-Length: {size}")),
    *both("same length twice in a list", framed("Content-Length: {size}, {size}")),
    *both("two lengths", framed("Content-Length: {size}", "Content-Length: {less}"), TWO_LENGTHS),
    Row("two lengths in a list", framed("Content-Length: {size}, {less}"), TWO_LENGTHS),
    Row("same length spelt two ways", framed("Content-Length: {size}", "Content-Length: 0{size}"), TWO_LENGTHS),
    Row("length and an empty length", framed("Content-Length: {size}", "Content-Length:"), TWO_LENGTHS),
    *both("length with leading zeros", framed("Content-Length: 000{size}")),
    # Chromium ignores a length that it cannot read, so these end at the close.
    *both("length with a plus", framed("Content-Length: +{less}", then=CLOSE)),
    *both("negative length", framed("Content-Length: -1", then=CLOSE)),
    Row("length with a unit", framed("Content-Length: {less} bytes", then=CLOSE)),
    Row("length with an underscore", framed("Content-Length: 1_0", then=CLOSE)),
    Row("empty length", framed("Content-Length:", then=CLOSE)),
    Row("length beyond 64 bits", framed("Content-Length: 99999999999999999999", then=CLOSE)),
    *both("body longer than its length", framed("Content-Length: {size}", body="{page}<p>Left over")),
    Row("length that stops in the text", framed("Content-Length: {less}"), ALTERED),
    Row("second response unasked", framed("Content-Length: {size}", body="{page}" + OK + WHOLE)),
    *both(
        "body shorter than its length",
        framed("Content-Length: {more}", body="{page}{pause}", then=CLOSE),
        Cut("CONTENT_LENGTH_MISMATCH"),
    ),
    *both(
        "length and no body", framed("Content-Length: 9", body="{pause}", then=CLOSE), Cut("CONTENT_LENGTH_MISMATCH")
    ),
    *both("ended by a close", framed(then=CLOSE)),
    *both("ended by a close in version 1.0", sends("HTTP/1.0 200 OK\r\n" + HTML + "\r\n{page}", CLOSE)),
    both("ended by a close without close_notify", framed(then=DROP))[1],
    both("whole then no close_notify", framed("Content-Length: {size}", then=DROP))[1],
    *both("ended by a reset", framed(body="{page}{pause}", then=RESET), Cut("CONNECTION_RESET")),
    *both("whole then a reset", framed("Content-Length: {size}", body="{page}{pause}", then=RESET)),
]

ENCODINGS = [
    *both("short length with chunked", framed("Content-Length: 5", "Transfer-Encoding: chunked", body=CHUNKS)),
    Row("invalid length with chunked", framed("Transfer-Encoding: chunked", "Content-Length: none", body=CHUNKS)),
    Row(
        "two lengths with chunked",
        framed("Content-Length: 5", "Content-Length: 6", "Transfer-Encoding: chunked", body=CHUNKS),
    ),
    *both("version 1.0 claims chunks", sends("HTTP/1.0 200 OK\r\n" + HTML + CHUNKED + "\r\n{page}", CLOSE)),
    Row("version 1.0 sends chunks", sends("HTTP/1.0 200 OK\r\n" + HTML + CHUNKED + "\r\n" + CHUNKS, CLOSE), ALTERED),
    Row("chunked in capitals", framed("TRANSFER-ENCODING: Chunked", body=CHUNKS)),
    *both("chunked twice", framed("Transfer-Encoding: chunked", "Transfer-Encoding: chunked", body=CHUNKS)),
    Row("chunked twice in a list", framed("Transfer-Encoding: chunked, chunked", body=CHUNKS)),
    Row("chunked then identity", framed("Transfer-Encoding: chunked, identity", body=CHUNKS)),
    *both("transfer claims gzip and chunked", framed("Transfer-Encoding: gzip, chunked", body=CHUNKS)),
    *both("identity transfer with a length", headers("Transfer-Encoding: identity")),
    *both("unknown transfer with a length", headers("Transfer-Encoding: binary")),
    Row("unknown transfer ended by a close", framed("Transfer-Encoding: 8bit", then=CLOSE)),
    Row("empty transfer", headers("Transfer-Encoding:")),
    Row("quoted chunked", headers('Transfer-Encoding: "chunked"')),
    Row("unknown content encoding", headers("Content-Encoding: UTF-8")),
    Row("x-gzip", framed("Content-Encoding: x-gzip", "Content-Length: {gzip_size}", body="{gzip}")),
    Row("gzip without its checksum", framed("Content-Encoding: gzip", body="{gzip_without_checksum}", then=CLOSE)),
    Row("junk after gzip", framed("Content-Encoding: gzip", body="{gzip}<!-- cached -->", then=CLOSE)),
    *both(
        "gzip with the unpacked length",
        framed("Content-Encoding: gzip", "Content-Length: {size}", body="{gzip}", then=CLOSE),
    ),
]

CHUNKING = [
    *both("chunks", chunked("6\r\n      \r\n{pause}" + CHUNKS)),
    *both("chunk extensions", chunked('{size:x};a=b;c="d;e"\r\n{page}\r\n0;last\r\n\r\n')),
    *both("spaces after a chunk size", chunked("{size:x}   \r\n{page}\r\n0  \r\n\r\n")),
    Row("space before a chunk extension", chunked("{size:x} ;a\r\n{page}\r\n0\r\n\r\n")),
    Row("chunk size in capitals with many zeros", chunked("{size:024X}\r\n{page}\r\n0000\r\n\r\n")),
    *both("bare LF in chunks", chunked(CHUNKS.replace("\r\n", "\n"))),
    *both("trailers", chunked("{size:x}\r\n{page}\r\n0\r\nServer-Timing: total;dur=1\r\n\r\n")),
    *both("malformed trailers", chunked("{size:x}\r\n{page}\r\n0\r\nno colon\r\n: \0\r\nContent-Length: 1\r\n\r\n")),
    Row("junk after the last chunk", chunked(CHUNKS + "<p>Left over")),
    Row("space before a chunk size", chunked("{pause} " + CHUNKS), BAD_CHUNK),
    Row("tab after a chunk size", chunked("{pause}{size:x}\t\r\n{page}\r\n0\r\n\r\n"), BAD_CHUNK),
    Row("0x before a chunk size", chunked("{pause}0x" + CHUNKS), BAD_CHUNK),
    Row("plus before a chunk size", chunked("{pause}+" + CHUNKS), BAD_CHUNK),
    Row("chunk size beyond 64 bits", chunked("{pause}1{size:016x}\r\n{page}\r\n0\r\n\r\n"), BAD_CHUNK),
    *both("chunked but no chunks", chunked("{pause}{page}\r\n", CLOSE), BAD_CHUNK),
    Row("blank line between chunks", chunked("{size:x}\r\n{page}\r\n{pause}\r\n0\r\n\r\n"), BAD_CHUNK),
    *both("chunk longer than its size", chunked("{size:x}\r\n{page}{pause}more\r\n0\r\n\r\n"), BAD_CHUNK),
    *both("no last chunk", chunked("{size:x}\r\n{page}\r\n{pause}", CLOSE), MISSING_CHUNK),
    Row("no blank line after the last chunk", chunked("{size:x}\r\n{page}\r\n0\r\n{pause}", CLOSE), MISSING_CHUNK),
    Row("close inside a chunk", chunked("{more:x}\r\n{page}{pause}", CLOSE), MISSING_CHUNK),
]

ROWS = [*STATUS_LINES, *STATUSES, *HEADERS, *LENGTHS, *ENCODINGS, *CHUNKING]
