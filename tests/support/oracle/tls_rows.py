"""Certificate chains and TLS set-ups."""

import ssl
from unittest.mock import ANY

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.support.oracle.legacy_tls import LegacyTls
from tests.support.oracle.origin import serve_page
from tests.support.oracle.pki import (
    EXPIRED,
    NOT_YET_VALID,
    as_pkcs7,
    authority,
    ec_key,
    leaf,
    reissued,
    rsa_key,
    signed_with_sha1,
)
from tests.support.oracle.rows import OPENS, Refused, Row
from tests.support.oracle.tls import DheOnly, HangsUp, NoTls, Tls, from_the_root

UNTRUSTED, OUT_OF_DATE = Refused("CERT_AUTHORITY_INVALID"), Refused("CERT_DATE_INVALID")
WRONG_NAME, INVALID = Refused("CERT_COMMON_NAME_INVALID"), Refused("CERT_INVALID")
NOTHING_IN_COMMON = Refused("SSL_VERSION_OR_CIPHER_MISMATCH")
PKCS7 = "application/pkcs7-mime"


def chain(name, make, directly=OPENS, **more):
    return Row(name, serve_page, directly, Tls(make), **more)


def setup(name, directly=OPENS, **options):
    return Row(name, serve_page, directly, Tls(**options))


def incomplete(addresses=lambda pki, issuer: [pki.publish(issuer.der)], names=None, **options):
    """The site's certificate alone, with `addresses` for its issuer's."""

    def make(pki, host):
        issuer = authority(pki.root)
        return [leaf(names or [host], issuer, aia=addresses(pki, issuer), **options)]

    return make


def two_missing(pki, host):
    upper = authority(pki.root)
    lower = authority(upper, aia=[pki.publish(upper.der)])
    return [leaf([host], lower, aia=[pki.publish(lower.der)])]


def two_missing_in_one_file(pki, host):
    lower = authority(upper := authority(pki.root))
    return [leaf([host], lower, aia=[pki.publish(as_pkcs7(upper, lower), PKCS7)])]


def upper_missing(pki, host):
    upper = authority(pki.root)
    lower = authority(upper, aia=[pki.publish(upper.der)])
    return [leaf([host], lower), lower]


def wrong_intermediate(pki, host):
    return [*incomplete()(pki, host), authority(pki.root)]


def fetches_an_untrusted_root(pki, host):
    root = authority()
    return [leaf([host], root, aia=[pki.publish(root.der)])]


def fetches_up_to_an_untrusted_root(pki, host):
    issuer = authority(root := authority(), aia=[pki.publish(root.der)])
    return [leaf([host], issuer, aia=[pki.publish(as_pkcs7(issuer, root), PKCS7)])]


def expired_copy(pki, issuer):
    return reissued(issuer, pki.root, days=EXPIRED)


def impostor(pki, issuer):
    return authority(pki.root, subject=issuer.certificate.subject)


def sent(rest, **options):
    """The site's certificate, and then what `rest` gives for its issuer."""

    def make(pki, host):
        issuer = authority(pki.root, **options)
        return [leaf([host], issuer), *rest(pki, issuer)]

    return make


def wrong_order(pki, host):
    lower = authority(upper := authority(pki.root))
    return [leaf([host], lower), pki.root, upper, lower]


def new_root_cross_signed(pki, host):
    issuer = authority(root := authority())
    return [leaf([host], issuer), issuer, reissued(root, pki.root)]


def untrusted_root(pki, host):
    return [leaf([host], root := authority()), root]


def sha1(pki, host):
    return [signed_with_sha1(leaf([host], pki.root), pki.root)]


def only_for(name):
    return [(x509.NameConstraints([x509.DNSName(name)], None), True)]


def issuer_alone(pki, issuer):
    return [issuer]


MISSING_INTERMEDIATES = [
    chain("AIA in DER", incomplete()),
    chain("AIA in PKCS7", incomplete(lambda pki, issuer: [pki.publish(as_pkcs7(issuer), PKCS7)])),
    chain("AIA in PEM", incomplete(lambda pki, issuer: [pki.publish(issuer.pem, "text/plain")])),
    chain(
        "AIA redirects",
        incomplete(lambda pki, issuer: [pki.publish(b"", status=301, Location=pki.publish(issuer.der))]),
    ),
    chain("AIA after LDAP", incomplete(lambda pki, issuer: ["ldap:///CN=CA?cACertificate", pki.publish(issuer.der)])),
    chain("AIA after a 404", incomplete(lambda pki, issuer: [pki.publish(b"", status=404), pki.publish(issuer.der)])),
    chain("AIA for two missing", two_missing),
    chain("AIA for two missing in one file", two_missing_in_one_file, UNTRUSTED),
    chain("AIA for the upper intermediate", upper_missing),
    chain("AIA beside the wrong intermediate", wrong_intermediate),
    Row("AIA over h2", serve_page, tls=Tls(incomplete(), alpn=("h2",))),
    Row("AIA over TLS 1.2", serve_page, tls=Tls(incomplete(), version="TLSv1_2")),
    chain("no intermediate and no AIA", incomplete(lambda pki, issuer: []), UNTRUSTED),
    chain("AIA gives 404", incomplete(lambda pki, issuer: [pki.publish(issuer.der, status=404)]), UNTRUSTED),
    chain("AIA gives junk", incomplete(lambda pki, issuer: [pki.publish(b"<p>Parked domain")]), UNTRUSTED),
    chain("AIA at an unknown name", incomplete(lambda pki, issuer: ["http://gone.invalid/ca.der"]), UNTRUSTED),
    chain("AIA gives an impostor", incomplete(lambda pki, issuer: [pki.publish(impostor(pki, issuer).der)]), UNTRUSTED),
    chain("AIA gives an untrusted root", fetches_an_untrusted_root, UNTRUSTED),
    chain("AIA leads to an untrusted root", fetches_up_to_an_untrusted_root, UNTRUSTED),
    chain(
        "AIA gives an expired issuer",
        incomplete(lambda pki, issuer: [pki.publish(expired_copy(pki, issuer).der)]),
        OUT_OF_DATE,
    ),
    chain("AIA for an expired site", incomplete(days=EXPIRED), OUT_OF_DATE),
    chain("AIA for the wrong name", incomplete(names=["other.test"]), WRONG_NAME),
]

CHAINS = [
    chain("complete chain", sent(issuer_alone)),
    chain("chain in the wrong order", wrong_order),
    chain("intermediate twice", sent(lambda pki, issuer: [issuer, issuer])),
    chain("unrelated extra certificate", sent(lambda pki, issuer: [authority(), issuer])),
    chain("expired copy of the intermediate first", sent(lambda pki, issuer: [expired_copy(pki, issuer), issuer])),
    chain("cross-signed by an expired root", sent(lambda pki, issuer: [issuer, reissued(pki.root, pki.expired_root)])),
    chain("cross-signed by an unknown root", sent(lambda pki, issuer: [issuer, reissued(pki.root, authority())])),
    chain("dead end before the intermediate", sent(lambda pki, issuer: [reissued(issuer, authority()), issuer])),
    chain("new root cross-signed", new_root_cross_signed),
    chain("name within constraints", sent(issuer_alone, extensions=only_for("site.test"))),
    chain("name outside constraints", sent(issuer_alone, extensions=only_for("other.test")), INVALID),
    chain("intermediate that is no CA", sent(issuer_alone, is_ca=False), INVALID),
    chain("expired intermediate", sent(issuer_alone, days=EXPIRED), OUT_OF_DATE),
    chain("untrusted root", untrusted_root, UNTRUSTED),
    chain("self-signed", lambda pki, host: [leaf([host], None)], UNTRUSTED),
]

CERTIFICATES = [
    chain("expired", from_the_root(days=EXPIRED), OUT_OF_DATE),
    chain("not yet valid", from_the_root(days=NOT_YET_VALID), OUT_OF_DATE),
    chain("valid for twenty years", from_the_root(days=(-1, 7300))),
    chain("wrong name", from_the_root(["other.test"]), WRONG_NAME),
    chain("common name only", from_the_root([], common_name="www.site.test"), WRONG_NAME),
    chain("common name beside another name", from_the_root(["other.test"], common_name="www.site.test"), WRONG_NAME),
    chain("empty subject", from_the_root(common_name=None)),
    chain("common name that is not a host", from_the_root(common_name="Café da Escola... *")),
    chain("name in capitals", from_the_root(["WWW.SITE.TEST"])),
    chain("odd names beside the right one", from_the_root(["a b.test", "a..test", "*", "www.site.test"])),
    chain("five hundred names", from_the_root([*(f"site-{number}.test" for number in range(500)), "www.site.test"])),
    chain("wildcard", from_the_root(["*.site.test"])),
    chain("wildcard for two labels", from_the_root(["*.site.test"]), WRONG_NAME, host="a.www.site.test"),
    chain("wildcard for part of a label", from_the_root(["w*.site.test"]), WRONG_NAME),
    chain("no key identifiers or purpose", from_the_root(key_identifiers=False, purpose=None)),
    chain("certificate for clients only", from_the_root(purpose=ExtendedKeyUsageOID.CLIENT_AUTH), INVALID),
    chain("RSA of 1024 bits", lambda pki, host: [leaf([host], pki.root, key=rsa_key(1024))]),
    chain("SHA-1", sha1, INVALID),
    chain("ECDSA P-256", from_the_root(key=ec_key())),
    chain("ECDSA P-384", from_the_root(key=ec_key(ec.SECP384R1))),
    chain("ECDSA P-521", from_the_root(key=ec_key(ec.SECP521R1)), NOTHING_IN_COMMON),
    chain("Ed25519", from_the_root(key=ed25519.Ed25519PrivateKey.generate()), NOTHING_IN_COMMON),
]

HANDSHAKES = [
    setup("TLS 1.3 only", version="TLSv1_3"),
    setup("TLS 1.2 only", version="TLSv1_2"),
    setup("TLS 1.1 only", NOTHING_IN_COMMON, version="TLSv1_1"),
    setup("TLS 1.0 only", NOTHING_IN_COMMON, version="TLSv1"),
    setup("CBC with SHA-1", version="TLSv1_2", ciphers="ECDHE-RSA-AES128-SHA"),
    setup("CBC with SHA-384", NOTHING_IN_COMMON, version="TLSv1_2", ciphers="ECDHE-RSA-AES256-SHA384"),
    setup("RSA key exchange", version="TLSv1_2", ciphers="AES128-GCM-SHA256"),
    setup("RSA key exchange with CBC", version="TLSv1_2", ciphers="AES256-SHA"),
    setup("ChaCha20 only", version="TLSv1_2", ciphers="ECDHE-RSA-CHACHA20-POLY1305"),
    Row("DHE only", serve_page, NOTHING_IN_COMMON, DheOnly()),
    setup("no encryption", NOTHING_IN_COMMON, version="TLSv1_2", ciphers="NULL-SHA256"),
    setup("key exchange on P-384 only", curve="secp384r1"),
    setup("no ALPN", alpn=()),
    setup("needs SNI", needs_sni=True),
    setup("optional client certificate", client_certificate=ssl.CERT_OPTIONAL),
    setup("optional client certificate in TLS 1.2", client_certificate=ssl.CERT_OPTIONAL, version="TLSv1_2"),
    # The alert and the close race, so the error varies.
    setup("required client certificate", Refused(ANY), client_certificate=ssl.CERT_REQUIRED),
    Row("no secure renegotiation", serve_page, tls=LegacyTls()),
    Row("plain HTTP on the port", serve_page, Refused("SSL_PROTOCOL_ERROR"), NoTls()),
    Row("close in the handshake", serve_page, Refused("CONNECTION_CLOSED"), HangsUp()),
]

ROWS = [*MISSING_INTERMEDIATES, *CHAINS, *CERTIFICATES, *HANDSHAKES]
