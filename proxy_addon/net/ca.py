"""The certificate authority that each install makes for itself, and the roots that origins are checked against."""

import hmac
import ipaddress
import os
import secrets
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import cast

import certifi
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID
from mitmproxy.certs import CertStore

from model.support.errors import UserError, file_error
from model.support.files import write_atomically

# mitmproxy finds its CA by these names.
_KEY_FILE = "mitmproxy-ca.pem"
CERTIFICATE_FILE = "mitmproxy-ca-cert.pem"
# Apple's systems refuse a server's certificate that lasts over 825 days.
_SERVER_DAYS = 820


def key_path(state_dir: Path) -> Path:
    """The file with the CA's key and its certificate."""
    return state_dir / "ca" / _KEY_FILE


def ensure_ca(state_dir: Path) -> Path:
    """Make the CA if there is none, check it, and give the path of its certificate."""
    folder = state_dir / "ca"
    key_file, certificate_file = folder / _KEY_FILE, folder / CERTIFICATE_FILE
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not key_file.exists():
            _create(folder)
        if key_file.stat().st_mode & 0o077:
            key_file.chmod(0o600)
        pem = key_file.read_bytes()
        serialization.load_pem_private_key(pem, None)
        certificate = certificate_of(pem)
        if not certificate_file.exists() or certificate_file.read_bytes() != certificate:
            write_atomically(certificate_file, certificate)
    except OSError as error:
        raise file_error(error.filename or state_dir, error) from error
    except (ValueError, TypeError) as error:
        raise UserError(
            f"{key_file}: the CA is damaged. Restore it from a backup, or delete it to get a new CA that every device "
            "must trust again."
        ) from error
    return certificate_file


def ca_secret(authority: bytes) -> bytes:
    """A secret that every worker and machine with this CA shares, and that tells nothing of its key."""
    key, _ = _load(authority)
    der = key.private_bytes(serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return hmac.digest(der, b"lexgate secret 1", "sha256")


def issue_certificate(state_dir: Path, names: Iterable[str]) -> bytes:
    """A new key and a server's certificate for these names and addresses, as PEM."""
    signer, authority = _load(key_path(state_dir).read_bytes())
    key, now, subjects = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC), list[x509.GeneralName]()
    for name in dict.fromkeys(names):
        try:
            subjects.append(x509.IPAddress(ipaddress.ip_address(name)))
        except ValueError:
            subjects += [x509.DNSName(name)] if name.isascii() else []
    certificate = (
        x509.CertificateBuilder(
            authority.subject,
            x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Lexgate console")]),
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=1),
            now + timedelta(days=_SERVER_DAYS),
        )
        .add_extension(x509.SubjectAlternativeName(subjects), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .sign(signer, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ) + certificate.public_bytes(pem)


def fingerprint(pem: bytes) -> str:
    return x509.load_pem_x509_certificate(pem).fingerprint(hashes.SHA256()).hex(":").upper()


def trusted_roots(extra: Path) -> str:
    """The public roots and the certificates in `extra`, as PEM."""
    try:
        certificates = x509.load_pem_x509_certificates(extra.read_bytes())
    except OSError as error:
        raise file_error(extra, error) from error
    except ValueError as error:
        raise UserError(f"{extra}: no certificate found. Give a PEM file, with a BEGIN CERTIFICATE line.") from error
    public = Path(certifi.where()).read_text(encoding="ascii", errors="ignore")
    return "\n".join([public, *(c.public_bytes(serialization.Encoding.PEM).decode() for c in certificates)])


def certificate_of(authority: bytes) -> bytes:
    """Without the key, as PEM."""
    return x509.load_pem_x509_certificate(authority).public_bytes(serialization.Encoding.PEM)


def _load(pem: bytes) -> tuple[rsa.RSAPrivateKey, x509.Certificate]:
    key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)  # `ensure_ca` checked it.
    return cast(rsa.RSAPrivateKey, key), x509.load_pem_x509_certificate(pem)


def _create(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        # Browsers confuse two authorities of the same name, so each install's differs.
        CertStore.create_store(Path(draft), "mitmproxy", 2048, "Lexgate", f"Lexgate CA {secrets.token_hex(3)}")
        try:
            os.link(Path(draft, _KEY_FILE), folder / _KEY_FILE)
        except FileExistsError:
            return  # Another process was quicker, and its CA may be in use already.
        except OSError:  # a file system without links
            Path(draft, _KEY_FILE).replace(folder / _KEY_FILE)
