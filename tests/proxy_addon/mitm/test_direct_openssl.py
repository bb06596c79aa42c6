"""The patch's loops, and the plain ones that they replace."""

import random
from contextlib import suppress

import pytest
from OpenSSL import SSL

from proxy_addon.mitm.patches import direct_openssl, tls_buffers
from proxy_addon.mitm.patches.direct_openssl import SCRATCH_BYTES
from tests.support.origin import make_certificates

pytestmark = pytest.mark.parametrize("loops", [tls_buffers, direct_openssl], ids=["plain", "direct"])


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    pem, context = str(make_certificates(tmp_path_factory.mktemp("tls")) / "server.pem"), SSL.Context(SSL.TLS_METHOD)
    context.use_certificate_file(pem)
    context.use_privatekey_file(pem)
    return context


@pytest.fixture
def pair(context):
    sender, receiver = SSL.Connection(context), SSL.Connection(context)
    sender.set_connect_state()
    receiver.set_accept_state()
    for one, other in [(sender, receiver), (receiver, sender)] * 2:
        with suppress(SSL.WantReadError):
            one.do_handshake()
        other.bio_write(one.bio_read(1 << 16))
    return sender, receiver


@pytest.mark.parametrize("size", [0, 1, 16_385, SCRATCH_BYTES, 2 * SCRATCH_BYTES + 1])
def test_bytes_come_through_whole_however_the_records_are_cut(loops, pair, size):
    sender, receiver = pair
    data = random.Random(0).randbytes(size)
    records = loops.encrypt(sender, data)
    (start, first), (rest, second) = loops.decrypt(receiver, records[:7]), loops.decrypt(receiver, records[7:])
    assert (start + rest, first, second) == (data, None, None)


def test_what_came_before_a_close_is_kept(loops, pair):
    sender, receiver = pair
    records = loops.encrypt(sender, b"last words")
    sender.shutdown()
    plaintext, ending = loops.decrypt(receiver, records + sender.bio_read(1000))
    assert plaintext == b"last words" and isinstance(ending, SSL.ZeroReturnError)


def test_a_forged_record_ends_the_connection(loops, pair):
    sender, receiver = pair
    good, forged = loops.encrypt(sender, b"good"), bytearray(loops.encrypt(sender, b"forged"))
    forged[-1] ^= 1
    plaintext, ending = loops.decrypt(receiver, good + forged)
    assert plaintext == b"good" and type(ending) is SSL.Error
