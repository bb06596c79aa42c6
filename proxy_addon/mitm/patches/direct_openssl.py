"""The loops of `tls_buffers`, calling OpenSSL directly. pyOpenSSL takes four calls and a new buffer for each record."""

from typing import Any

from OpenSSL import SSL

from proxy_addon.mitm.patches.tls_buffers import PIECE_BYTES

# Room for the largest read, and its framing. Only the event loop uses it, so one serves every connection.
SCRATCH_BYTES = 1152 << 10

_openssl: Any = vars(SSL)["_lib"]
_ffi: Any = vars(SSL)["_ffi"]
_scratch = _ffi.new("char[]", SCRATCH_BYTES)


def encrypt(tls: Any, data: bytes) -> bytes:
    plaintext, pieces, sent, filled = _ffi.from_buffer(data), list[bytes](), 0, 0
    while size := min(len(data) - sent, PIECE_BYTES):
        if (result := _openssl.SSL_write(tls._ssl, plaintext + sent, size)) <= 0:
            tls._raise_ssl_error(tls._ssl, result)
        sent += result
        filled += max(0, _openssl.BIO_read(tls._from_ssl, _scratch + filled, SCRATCH_BYTES - filled))
        if SCRATCH_BYTES - filled < 2 * PIECE_BYTES:
            pieces.append(_ffi.unpack(_scratch, filled))
            filled = 0
    return b"".join([*pieces, _ffi.unpack(_scratch, filled)])


def decrypt(tls: Any, data: bytes) -> tuple[bytes, SSL.Error | None]:
    records, pieces, filled, ending = memoryview(data), list[bytes](), 0, None
    try:
        for start in range(0, len(data) or 1, PIECE_BYTES):
            if data:
                tls.bio_write(records[start : start + PIECE_BYTES])
            while (result := _openssl.SSL_read(tls._ssl, _scratch + filled, SCRATCH_BYTES - filled)) > 0:
                if (filled := filled + result) == SCRATCH_BYTES:
                    pieces.append(_ffi.unpack(_scratch, filled))
                    filled = 0
            if _openssl.SSL_get_error(tls._ssl, result) != _openssl.SSL_ERROR_WANT_READ:
                tls._raise_ssl_error(tls._ssl, result)
    except SSL.Error as error:
        ending = error.with_traceback(None)
    return b"".join([*pieces, _ffi.unpack(_scratch, filled)]), ending
