"""Certificates, sound and unsound, and the server at their Authority Information Access (AIA) addresses."""

import functools
import ipaddress
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID, ExtendedKeyUsageOID, NameOID

from tests.support.origin import Origin

AIA_HOST = "certificates.test"
EXPIRED, NOT_YET_VALID = (-60, -30), (30, 60)
_SHA256_WITH_RSA, _SHA1_WITH_RSA = bytes.fromhex("06092a864886f70d01010b"), bytes.fromhex("06092a864886f70d010105")


@functools.cache
def rsa_key(bits=2048, owner="site"):
    return rsa.generate_private_key(65537, bits)


def ec_key(curve=ec.SECP256R1):
    return ec.generate_private_key(curve())


@dataclass(frozen=True)
class Identity:
    key: object
    certificate: x509.Certificate

    @property
    def pem(self):
        return self.certificate.public_bytes(Encoding.PEM)

    @property
    def der(self):
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def key_pem(self):
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def authority(issuer=None, *, key=None, subject=None, is_ca=True, extensions=(), **options):
    """A CA with a name of its own, so that nothing cached for one row can help another."""
    subject = subject or _name(f"CA {uuid.uuid4()}")
    usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
    extensions = [(x509.BasicConstraints(is_ca, None), True), (usage, True), *extensions]
    return _issue(subject, key or ec_key(), issuer, extensions, **options)


def reissued(original, issuer, **options):
    """The same CA, signed by another or for other dates."""
    return authority(issuer, key=original.key, subject=original.certificate.subject, **options)


def leaf(names, issuer, *, key=None, common_name="A site", purpose=ExtendedKeyUsageOID.SERVER_AUTH, **options):
    extensions = [(x509.ExtendedKeyUsage([purpose]), False)] if purpose else []
    if names:
        extensions.append((x509.SubjectAlternativeName(map(_general_name, names)), not common_name))
    return _issue(_name(common_name), key or rsa_key(), issuer, extensions, **options)


def signed_with_sha1(identity, issuer):
    """cryptography no longer makes such certificates. The two algorithms' encodings are equally long, so swap them."""
    signed = identity.certificate.tbs_certificate_bytes.replace(_SHA256_WITH_RSA, _SHA1_WITH_RSA)
    signature = issuer.key.sign(signed, padding.PKCS1v15(), hashes.SHA1())
    der = identity.der.replace(identity.certificate.signature, signature).replace(_SHA256_WITH_RSA, _SHA1_WITH_RSA)
    return Identity(identity.key, x509.load_der_x509_certificate(der))


def as_pkcs7(*identities):
    return pkcs7.serialize_certificates([identity.certificate for identity in identities], Encoding.DER)


class Pki:
    """The roots that both Chromium and the proxy trust, in the files `trusted`."""

    def __init__(self, folder):
        self.folder = folder
        self.root, self.expired_root = authority(key=rsa_key(owner="root")), authority(days=EXPIRED)
        self.trusted = [folder / "root.pem", folder / "expired-root.pem"]
        for file, root in zip(self.trusted, (self.root, self.expired_root), strict=True):
            file.write_bytes(root.pem)
        self._server = Origin()

    def publish(self, body, content_type="application/pkix-cert", status=200, **headers):
        address = self._server.serve(body, {"Content-Type": content_type, **headers}, status)
        return address.replace(self._server.host, AIA_HOST)

    def close(self):
        self._server.close()


def _issue(subject, key, issuer, extensions, *, days=(-1, 30), aia=(), key_identifiers=True):
    signer, issuer_name = (issuer.key, issuer.certificate.subject) if issuer else (key, subject)
    start, end = (datetime.now(UTC) + timedelta(days=day) for day in days)
    builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number(), start, end)
    if key_identifiers:
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
    if aia:
        method = AuthorityInformationAccessOID.CA_ISSUERS
        places = [x509.AccessDescription(method, x509.UniformResourceIdentifier(address)) for address in aia]
        builder = builder.add_extension(x509.AuthorityInformationAccess(places), False)
    for extension, critical in extensions:
        builder = builder.add_extension(extension, critical)
    return Identity(key, builder.sign(signer, hashes.SHA256()))


def _name(common_name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)] if common_name else [])


def _general_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
