"""A client that checks revocation, as Windows does, finds a CRL for each certificate that the proxy makes."""

import http.client
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from tests.support.dns import FakeDns
from tests.support.proxy import Proxy, lexgate
from tests.support.samples import need

SETTINGS = """
[users]
{user}
[[groups]]
name = "infants"
clients = ["127.0.0.2"]
allow_only = true
allow_sites = ["school.test"]
[[groups]]
name = "teachers"
clients = ["127.0.0.3"]
users = ["amy"]
[[groups]]
name = "pupils"
block_sites = ["blocked.test"]
"""


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    settings = SETTINGS.format(user=lexgate("password", "amy", input="open sesame\n").stdout)
    dns = FakeDns(tmp_path_factory.mktemp("dns"))
    with Proxy(tmp_path_factory.mktemp("proxy"), settings=settings, program=dns.program) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output, proxy.output


def leaf_for(proxy, host):
    with proxy.context().wrap_socket(proxy.tunnel(host, 443)[0], server_hostname=host) as sock:
        return x509.load_der_x509_certificate(sock.getpeercert(binary_form=True))


def crl_addresses(leaf):
    points = leaf.extensions.get_extension_for_class(x509.CRLDistributionPoints).value
    addresses = [name.value for point in points for name in point.full_name]
    # Over HTTPS, fetching the list would need a list.
    assert addresses and all(address.startswith("http://") for address in addresses)
    return addresses


def fetch_crls(proxy, leaf, source="127.0.0.1"):
    """From each address that the certificate names: through the proxy, and directly if it is the proxy's own."""
    crls = []
    for url in crl_addresses(leaf):
        address = urlsplit(url)
        for target in (url, address.path) if address.port == proxy.port else (url,):
            connection = http.client.HTTPConnection(proxy.host, proxy.port, timeout=30, source_address=(source, 0))
            connection.request("GET", target, headers={"Host": address.netloc})
            response = connection.getresponse()
            assert (response.status, response.headers["content-type"]) == (200, "application/pkix-crl")
            crls.append(x509.load_der_x509_crl(response.read()))
    return crls


@pytest.mark.parametrize("host", ["site.test", "127.0.0.1", "blocked.test"])
def test_a_certificate_names_a_current_crl_that_the_ca_signed(proxy, host):
    leaf, ca, now = leaf_for(proxy, host), x509.load_pem_x509_certificate(proxy.ca.read_bytes()), datetime.now(UTC)
    for crl in fetch_crls(proxy, leaf):
        assert crl.issuer == ca.subject and crl.is_signature_valid(ca.public_key())
        # It is current for a device whose clock is a little out, too.
        assert crl.last_update_utc < now - timedelta(minutes=5) and now + timedelta(hours=1) < crl.next_update_utc
        assert crl.get_revoked_certificate_by_serial_number(leaf.serial_number) is None


@pytest.mark.parametrize("source", ["127.0.0.2", "127.0.0.3"], ids=["allow_only", "not signed in"])
def test_the_crl_is_served_whatever_the_clients_group(proxy, source):
    """The system fetches it, and does not have the browser's proxy password."""
    leaf = leaf_for(proxy, "site.test")
    assert {crl.issuer for crl in fetch_crls(proxy, leaf, source)} == {leaf.issuer}


def test_openssl_accepts_the_chain_with_the_crl_and_not_without(proxy, tmp_path):
    need(shutil.which("openssl"), "OpenSSL's command")
    leaf = leaf_for(proxy, "site.test")
    (tmp_path / "leaf.pem").write_bytes(leaf.public_bytes(Encoding.PEM))
    (tmp_path / "crl.pem").write_bytes(fetch_crls(proxy, leaf)[0].public_bytes(Encoding.PEM))

    def verify(*options):
        command = ["openssl", "verify", "-crl_check", "-CAfile", proxy.ca, *options, "leaf.pem"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return result.stdout + result.stderr

    assert verify("-CRLfile", "crl.pem") == "leaf.pem: OK\n"
    assert "unable to get certificate CRL" in verify()
