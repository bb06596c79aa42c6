"""A TLS 1.2 server that knows no extension, and so neither secure renegotiation nor the extended master secret.

Old appliances behave so, and OpenSSL cannot be made to. It speaks only ECDHE-RSA-AES128-GCM-SHA256.
"""

import hashlib
import hmac
import itertools
import os

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.oracle.pki import ec_key
from tests.support.oracle.tls import Tls

_VERSION, _SUITE, _NAMED_P256, _RSA_SHA256 = b"\x03\x03", b"\xc0\x2f", b"\x03\x00\x17", b"\x04\x01"
_CHANGE_CIPHER_SPEC, _ALERT, _HANDSHAKE, _DATA = b"\x14", b"\x15", b"\x16", b"\x17"
_SERVER_HELLO, _CERTIFICATE, _SERVER_KEY_EXCHANGE, _SERVER_HELLO_DONE, _FINISHED = 2, 11, 12, 14, 20


class LegacyTls(Tls):
    def acceptor(self, pki, host):
        (identity,) = self.chain(pki, host)
        return lambda sock: _LegacySocket(sock, identity)


class _LegacySocket:
    def __init__(self, sock, identity):
        self._sock, self._sent, self._received = sock, itertools.count(), itertools.count()
        _, hello = self._read_record()
        client_random, server_random, key = hello[6:38], os.urandom(32), ec_key()
        share = _NAMED_P256 + _sized(1, key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))
        signature = identity.key.sign(client_random + server_random + share, padding.PKCS1v15(), hashes.SHA256())
        flight = (
            _message(_SERVER_HELLO, _VERSION + server_random + _sized(1, b"") + _SUITE + b"\0")
            + _message(_CERTIFICATE, _sized(3, _sized(3, identity.der)))
            + _message(_SERVER_KEY_EXCHANGE, share + _RSA_SHA256 + _sized(2, signature))
            + _message(_SERVER_HELLO_DONE, b"")
        )
        self._write_record(_HANDSHAKE, flight)

        _, exchange = self._read_record()
        secret = key.exchange(ec.ECDH(), ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), exchange[5:]))
        master = _prf(secret, b"master secret" + client_random + server_random, 48)
        keys = _prf(master, b"key expansion" + server_random + client_random, 40)
        self._reading, self._writing = (AESGCM(keys[:16]), keys[32:36]), (AESGCM(keys[16:32]), keys[36:])
        self._read_record()  # ChangeCipherSpec
        transcript = hashlib.sha256(hello + flight + exchange + self.recv()).digest()
        self._write_record(_CHANGE_CIPHER_SPEC, b"\x01")
        self.sendall(_message(_FINISHED, _prf(master, b"server finished" + transcript, 12)), _HANDSHAKE)

    def recv(self, _size=None):
        (kind, record), (cipher, salt) = self._read_record(), self._reading
        header = next(self._received).to_bytes(8) + kind + _VERSION + (len(record) - 24).to_bytes(2)
        return cipher.decrypt(salt + record[:8], record[8:], header)

    def sendall(self, data, kind=_DATA):
        number, (cipher, salt) = next(self._sent).to_bytes(8), self._writing
        header = number + kind + _VERSION + len(data).to_bytes(2)
        self._write_record(kind, number + cipher.encrypt(salt + number, data, header))

    def close(self):
        self._sock.close()

    def _read_record(self):
        header = self._read(5)
        if header[:1] == _ALERT:
            raise ConnectionAbortedError
        return header[:1], self._read(int.from_bytes(header[3:]))

    def _read(self, size):
        data = b""
        while len(data) < size:
            if not (piece := self._sock.recv(size - len(data))):
                raise ConnectionAbortedError
            data += piece
        return data

    def _write_record(self, kind, data):
        self._sock.sendall(kind + _VERSION + _sized(2, data))


def _sized(width, data):
    return len(data).to_bytes(width) + data


def _message(kind, body):
    return bytes([kind]) + _sized(3, body)


def _prf(secret, seed, size):
    output, link = b"", seed
    while len(output) < size:
        link = hmac.digest(secret, link, "sha256")
        output += hmac.digest(secret, link + seed, "sha256")
    return output[:size]
