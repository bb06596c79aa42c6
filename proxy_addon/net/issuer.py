"""The certificates that clients are shown in place of each site's own, and the revocation list that they name."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import cast

from cachetools import TTLCache
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

# Devices' clocks are often wrong by hours, and by a day where the time zone is wrong too.
_BACKDATED = timedelta(days=2)
_LIFETIME = timedelta(days=90)
_CACHE_SIZE, _CACHE_SECONDS = 2000, 86400
_MAX_COMMON_NAME = 64


class SiteIssuer:
    def __init__(self, authority: bytes) -> None:
        """`authority` is PEM: the CA's key, its certificate, and any certificates above it."""
        # `ensure_ca` has checked the key.
        key = serialization.load_pem_private_key(authority, None, unsafe_skip_rsa_key_validation=True)
        self.key = cast(rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey, key)
        """It is the key of every site's certificate too, for clients that may not take ECDSA."""
        self.elliptic_key = (
            key if isinstance(key, ec.EllipticCurvePrivateKey) else ec.generate_private_key(ec.SECP256R1())
        )
        """For the others. It signs a handshake faster than RSA. A TLS context holds only one key of a kind."""
        self.chain = x509.load_pem_x509_certificates(authority)
        self._ca = self.chain[0]
        self._issued: TTLCache[tuple[object, ...], x509.Certificate] = TTLCache(_CACHE_SIZE, _CACHE_SECONDS)
        self._revocations: TTLCache[None, bytes] = TTLCache(1, _CACHE_SECONDS)

    @property
    def revocation_file(self) -> str:
        """Windows caches a list by its address, so each CA's has another name."""
        return f"{self._ca.serial_number:x}.crl"

    def certificate(
        self, names: Sequence[str], revocation_urls: Sequence[str], *, is_elliptic: bool = False
    ) -> x509.Certificate:
        """For these normal host names and addresses. Either way it is the CA that signs it."""
        key = (*names, *revocation_urls, is_elliptic)
        if (certificate := self._issued.get(key)) is None:
            certificate = self._issued[key] = self._issue(names, revocation_urls, is_elliptic=is_elliptic)
        return certificate

    def revocation_list(self) -> bytes:
        """It is empty, as DER. Windows' own TLS refuses a certificate whose revocation it cannot check."""
        if (der := self._revocations.get(None)) is None:
            now = datetime.now(UTC)
            der = self._revocations[None] = (
                x509.CertificateRevocationListBuilder(self._ca.subject, now - _BACKDATED, now + _LIFETIME)
                .add_extension(x509.CRLNumber(int(now.timestamp())), critical=False)
                .add_extension(self._key_identifier(), critical=False)
                .sign(self.key, hashes.SHA256())
                .public_bytes(serialization.Encoding.DER)
            )
        return der

    def _issue(self, names: Sequence[str], revocation_urls: Sequence[str], *, is_elliptic: bool) -> x509.Certificate:
        now = datetime.now(UTC)
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, names[0][-_MAX_COMMON_NAME:])])
        # In one distribution point they are alternatives, which a client tries in turn.
        point = x509.DistributionPoint(list(map(x509.UniformResourceIdentifier, revocation_urls)), None, None, None)
        return (
            x509.CertificateBuilder(
                self._ca.subject,
                subject,
                (self.elliptic_key if is_elliptic else self.key).public_key(),
                x509.random_serial_number(),
                now - _BACKDATED,
                now + _LIFETIME,
            )
            .add_extension(x509.SubjectAlternativeName(list(map(_general_name, names))), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(self._key_identifier(), critical=False)
            .add_extension(x509.CRLDistributionPoints([point]), critical=False)
            .sign(self.key, hashes.SHA256())
        )

    def _key_identifier(self) -> x509.AuthorityKeyIdentifier:
        """Strict clients want the very identifier that the CA gives itself, however that was derived."""
        for extension in self._ca.extensions:
            if isinstance(extension.value, x509.SubjectKeyIdentifier):
                return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
