"""Host names, and the life of a connection. No name under .invalid resolves."""

from tests.support.oracle.origin import Connection, serve_page
from tests.support.oracle.rows import Refused, Row, both
from tests.support.oracle.tls import Tls, from_the_root

UNKNOWN = Refused("NAME_NOT_RESOLVED")
WILDCARD = Tls(from_the_root(["*.site.test"]))


def on_reuse(fail):
    """A redirect makes the client use its connection again, and the origin has just given that connection up."""

    def script(exchange):
        if exchange.path == "/":
            exchange.connection.reply(b"", 302, [("location", "/again")])
        elif exchange.reused:
            fail(exchange.connection)
        else:
            serve_page(exchange)

    return script


def time_out(connection):
    connection.reply(b"", 408, [("Connection", "close")])
    connection.close()


def go_away(connection):
    connection.goaway(connection.stream - 2)
    connection.close()


NAMES = [
    *both("leading hyphen", serve_page, host="-a.site.test"),
    *both("trailing hyphen", serve_page, host="a-.site.test"),
    *both("two hyphens", serve_page, host="r3---sn-a.site.test"),
    *both("underscore", serve_page, host="a_b.site.test"),
    *both("final dot", serve_page, host="www.site.test."),
    *both("punycode with a sharp s", serve_page, host="xn--strae-oqa.test"),
    *both("punycode with a final sigma", serve_page, host="xn--nxasmm1c.test"),
    *both("punycode of an emoji", serve_page, host="xn--ls8h.test"),
    *both("one label", serve_page, host="intranet"),
    *both("label of digits", serve_page, host="123.site.test"),
    *both("label of 63 characters", serve_page, host="a" * 63 + ".site.test"),
    *both("name of 253 characters", serve_page, host=("a" * 60 + ".") * 4 + "site.test"),
    *both("IPv4 literal", serve_page, host="127.0.0.1"),
    *both("IPv6 literal", serve_page, host="[::1]"),
    Row("leading hyphen under a wildcard", serve_page, tls=WILDCARD, host="-a.site.test"),
    Row("underscore under a wildcard", serve_page, tls=WILDCARD, host="a_b.site.test"),
    Row("punycode under a wildcard", serve_page, tls=WILDCARD, host="xn--strae-oqa.site.test"),
    Row("punycode in SNI", serve_page, tls=Tls(needs_sni=True), host="xn--strae-oqa.test"),
    Row(
        "sharp s with the certificate of ss",
        serve_page,
        Refused("CERT_COMMON_NAME_INVALID"),
        Tls(from_the_root(["strasse.test"])),
        host="xn--strae-oqa.test",
    ),
    *both("unknown name", serve_page, UNKNOWN, host="unknown.invalid"),
]

LIFE = [
    *both("refused port", None, Refused("CONNECTION_REFUSED")),
    *both("close before any byte", lambda exchange: exchange.connection.close(), Refused("EMPTY_RESPONSE")),
    *both("reset before any byte", lambda exchange: exchange.connection.reset(), Refused("CONNECTION_RESET")),
    *both("close on reuse", on_reuse(Connection.close), requests=3),
    *both("reset on reuse", on_reuse(Connection.reset), requests=3),
    *both("408 on reuse", on_reuse(time_out), requests=3),
    Row("close on reuse without close_notify", on_reuse(Connection.drop), tls=Tls(), requests=3),
    Row("h2 close on reuse", on_reuse(Connection.close), tls=Tls(alpn=("h2",)), requests=3),
    Row("h2 GOAWAY on reuse", on_reuse(go_away), tls=Tls(alpn=("h2",)), requests=3),
]

ROWS = [*NAMES, *LIFE]
