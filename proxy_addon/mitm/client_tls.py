"""The addon that gives mitmproxy its TLS connection to each client. It reads no file, so none can go missing."""

from collections.abc import Sequence
from typing import Any

from mitmproxy import connection, tls
from OpenSSL import SSL

from model.sites import normal_host
from proxy_addon.filtering.own_pages import OWN_HOST, REVOCATION_FOLDER
from proxy_addon.mitm.patches.transport import listener_of
from proxy_addon.mitm.state import client_state
from proxy_addon.net.addresses import Endpoint
from proxy_addon.net.issuer import SiteIssuer

# For TLS 1.2, in order of preference. HTTP/2 allows only the first two kinds; the others are for old devices.
_CIPHERS = b"ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:RSA+AESGCM:RSA+AES:!AESCCM"
HTTP_PROTOCOLS = (b"h2", b"http/1.1", b"http/1.0")
_SIGNATURE_ALGORITHMS, _ECDSA_P256 = 13, b"\x04\x03"
_SUPPORTED_VERSIONS, _TLS_1_3 = 43, b"\x03\x04"


class ClientTls:
    def __init__(self, issuer: SiteIssuer) -> None:
        self._issuer = issuer
        self._context = SSL.Context(SSL.TLS_SERVER_METHOD)
        self._context.set_min_proto_version(SSL.TLS1_2_VERSION)
        self._context.set_options(SSL.OP_CIPHER_SERVER_PREFERENCE | SSL.OP_NO_COMPRESSION)
        self._context.set_mode(SSL.MODE_RELEASE_BUFFERS)
        self._context.set_cipher_list(_CIPHERS)
        # OpenSSL keeps one key of each kind, and picks the certificate's.
        self._context.use_privatekey(issuer.key)
        self._context.use_privatekey(issuer.elliptic_key)
        self._context.set_alpn_select_callback(_select_protocol)
        if len(issuer.chain) > 1:  # The CA is an intermediate of the school's own.
            for certificate in issuer.chain:
                self._context.add_extra_chain_cert(certificate)

    def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        """Before TLS 1.3, ECDSA depends on the client's ciphers and curves too. Such a client gets RSA."""
        offers = dict(data.client_hello.extensions)
        versions, signatures = offers.get(_SUPPORTED_VERSIONS, b"")[1:], offers.get(_SIGNATURE_ALGORITHMS, b"")[2:]
        client_state(data.context.client).takes_ecdsa = _lists(versions, _TLS_1_3) and _lists(signatures, _ECDSA_P256)

    def tls_start_client(self, data: tls.TlsData) -> None:
        client, target = data.context.client, data.context.server.address
        # Without a target, the client speaks TLS to the proxy itself, and mitmproxy takes CONNECT only over HTTP/1.
        hosts = client.sni, (target or client.sockname)[0].partition("%")[0]
        names = list(dict.fromkeys(normal_host(host) for host in hosts if host))
        tls_connection = SSL.Connection(self._context)
        urls, is_elliptic = self._revocation_urls(client, names[0]), client_state(client).takes_ecdsa
        tls_connection.use_certificate(self._issuer.certificate(names, urls, is_elliptic=is_elliptic))
        tls_connection.set_app_data(HTTP_PROTOCOLS if target else HTTP_PROTOCOLS[1:])
        tls_connection.set_accept_state()
        data.ssl_conn = tls_connection

    def _revocation_urls(self, client: connection.Client, site: str) -> list[str]:
        """Lexgate answers this path on any host. Windows fetches it by itself, often without the browser's proxy."""
        if client_state(client).is_transparent:
            hosts = [str(Endpoint(site, 80))]
        else:
            hosts = [str(listener_of(client)), OWN_HOST]
        return [f"http://{host}{REVOCATION_FOLDER}{self._issuer.revocation_file}" for host in hosts]


def _lists(codes: bytes, code: bytes) -> bool:
    return code in (codes[at : at + 2] for at in range(0, len(codes), 2))


def _select_protocol(tls_connection: SSL.Connection, offers: Sequence[bytes]) -> Any:
    return next((offer for offer in offers if offer in tls_connection.get_app_data()), SSL.NO_OVERLAPPING_PROTOCOLS)
