"""An origin's TLS set-up."""

import ssl
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from OpenSSL import SSL

from tests.support.oracle.pki import leaf


def from_the_root(names=None, **options):
    """A chain of one certificate, for the origin's host unless given `names`."""
    return lambda pki, host: [leaf([host] if names is None else names, pki.root, **options)]


@dataclass(frozen=True)
class Tls:
    chain: Callable = from_the_root()  # noqa: RUF009
    """Takes a `Pki` and the host, and gives the certificates to send."""
    version: str | None = None
    ciphers: str = "DEFAULT"
    curve: str | None = None
    alpn: tuple = ("http/1.1",)
    client_certificate: ssl.VerifyMode = ssl.CERT_NONE
    needs_sni: bool = False

    def acceptor(self, pki, host):
        """Gives a function that shakes hands on an accepted socket."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers(f"{self.ciphers}:@SECLEVEL=0")
        context.load_cert_chain(self._key_and_chain(pki, host))
        if self.version:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                context.minimum_version = context.maximum_version = ssl.TLSVersion[self.version]
        if self.curve:
            context.set_ecdh_curve(self.curve)
        if self.alpn:
            context.set_alpn_protocols(self.alpn)
        if self.needs_sni:
            context.sni_callback = lambda _, name, __: None if name == host else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        context.verify_mode = self.client_certificate
        return lambda sock: context.wrap_socket(sock, server_side=True)

    def _key_and_chain(self, pki, host):
        chain, file = self.chain(pki, host), pki.folder / "server.pem"
        file.write_bytes(chain[0].key_pem + b"".join(identity.pem for identity in chain))
        return file


class DheOnly(Tls):
    """Through pyOpenSSL, because some builds of Python's own OpenSSL have no DHE."""

    def acceptor(self, pki, host):
        context, file = SSL.Context(SSL.TLS_SERVER_METHOD), self._key_and_chain(pki, host)
        context.use_certificate_chain_file(file)
        context.use_privatekey_file(file)
        file.write_text(_DH_PARAMETERS)
        context.load_tmp_dh(file)
        context.set_max_proto_version(SSL.TLS1_2_VERSION)
        context.set_cipher_list(b"DHE-RSA-AES128-GCM-SHA256")

        def accept(sock):
            sock.settimeout(None)
            connection = SSL.Connection(context, sock)
            connection.set_accept_state()
            return connection

        return accept


class NoTls(Tls):
    """A plain HTTP server behind an https address."""

    def acceptor(self, pki, host):
        def accept(sock):
            sock.recv(1 << 16)
            sock.sendall(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
            return sock

        return accept


class HangsUp(Tls):
    """Closes the connection on reading the client's hello."""

    def acceptor(self, pki, host):
        def accept(sock):
            sock.recv(1 << 16)
            raise ConnectionAbortedError

        return accept


# From `openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048`. Making new ones would take many seconds.
_DH_PARAMETERS = """\
-----BEGIN DH PARAMETERS-----
MIIBCAKCAQEA//////////+t+FRYortKmq/cViAnPTzx2LnFg84tNpWp4TZBFGQz
+8yTnc4kmz75fS/jY2MMddj2gbICrsRhetPfHtXV/WVhJDP1H18GbtCFY2VVPe0a
87VXE15/V8k1mE8McODmi3fipona8+/och3xWKE2rec1MKzKT0g6eXq8CrGCsyT7
YdEIqUuyyOP7uWrat2DX9GgdT0Kj3jlN9K5W7edjcrsZCwenyO4KbXCeAvzhzffi
7MA0BM0oNC9hkXL+nOmFg/+OTxIy7vKBg8P+OxtMb61zO7X8vC7CIAXFjvGDfRaD
ssbzSibBsu/6iGtCOGEoXJf//////////wIBAg==
-----END DH PARAMETERS-----
"""
