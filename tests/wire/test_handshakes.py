"""The certificate that each kind of client is shown, and resumed sessions."""

import http.client
import shutil
import ssl
import subprocess
import sys

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from proxy_addon.net.ca import key_path
from tests.support.processes import children
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE, need


def ask(sock, url):
    sock.sendall(f"GET /{url.split('/', 3)[3]} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
    response = http.client.HTTPResponse(sock)
    response.begin()
    return response.status, response.read()


def secure(proxy, origin, context, session=None):
    return context.wrap_socket(proxy.tunnel(origin.host, origin.port)[0], server_hostname=origin.host, session=session)


@pytest.mark.parametrize(
    ("ciphers", "key_type"),
    [
        (None, ec.EllipticCurvePublicKey),
        ("ECDHE-RSA-AES128-GCM-SHA256", rsa.RSAPublicKey),
        ("AES128-SHA", rsa.RSAPublicKey),
    ],
    ids=["TLS 1.3", "TLS 1.2", "an old device"],
)
def test_one_ca_vouches_for_the_key_that_each_client_can_use(proxy, tls_origin, ciphers, key_type):
    context = proxy.context()
    if ciphers:
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(ciphers)
    with secure(proxy, tls_origin, context) as sock:
        assert isinstance(x509.load_der_x509_certificate(sock.getpeercert(True)).public_key(), key_type)
        assert ask(sock, tls_origin.serve(GOOD_PAGE)) == (200, GOOD_PAGE)


@pytest.mark.parametrize("curve", ["P-256", "P-384"])
def test_a_ca_with_an_elliptic_key_serves_both_versions_of_tls(tmp_path, tls_origin, certificates, curve):
    need(shutil.which("openssl"), "openssl")
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", f"ec_paramgen_curve:{curve}", "-nodes"]
    command += ["-keyout", "-", "-subj", "/CN=School", "-addext", "keyUsage=keyCertSign,cRLSign"]
    (authority := key_path(tmp_path / "state")).parent.mkdir(parents=True)
    authority.write_bytes(subprocess.run(command, capture_output=True, check=True, timeout=30).stdout)
    with Proxy(tmp_path, "--upstream-ca", certificates / "ca.pem") as proxy:
        for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
            context = proxy.context()
            context.maximum_version = version
            with secure(proxy, tls_origin, context) as sock:
                assert ask(sock, tls_origin.serve(GOOD_PAGE)) == (200, GOOD_PAGE)


def test_a_client_of_tls_1_3_that_takes_only_rsa_gets_it(proxy):
    need(shutil.which("openssl"), "openssl")
    command = ["openssl", "s_client", "-proxy", f"{proxy.host}:{proxy.port}", "-connect", "site.test:443"]
    command += ["-tls1_3", "-sigalgs", "rsa_pss_rsae_sha256", "-CAfile", proxy.ca, "-verify_return_error"]
    result = subprocess.run(command, input="", capture_output=True, text=True, timeout=30)
    assert result.returncode == 0 and "Server public key is 2048 bit" in result.stdout, result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux spreads a port over processes")
def test_any_worker_resumes_a_session_and_still_judges_its_pages(tmp_path, tls_origin, certificates):
    good, bad = tls_origin.serve(GOOD_PAGE), tls_origin.serve(BAD_PAGE)
    with Proxy(tmp_path, "--workers", 2, "--upstream-ca", certificates / "ca.pem") as proxy:
        wait_for(lambda: len(children(proxy)) == 3)
        for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
            context = proxy.context()
            context.maximum_version = version
            with secure(proxy, tls_origin, context) as sock:
                assert ask(sock, good) == (200, GOOD_PAGE) and not sock.session_reused
                session = sock.session
            for _ in range(15):  # All go to one worker once in 30,000 runs.
                with secure(proxy, tls_origin, context, session) as sock:
                    assert sock.session_reused and ask(sock, bad)[0] == 403
    assert "Traceback" not in proxy.output


def test_a_tunnel_inside_tls_to_the_proxy_is_filtered(proxy, tls_origin):
    need(shutil.which("curl"), "curl")
    command = ["curl", "-sS", "--noproxy", "", "--proxy", f"https://{proxy.host}:{proxy.port}"]
    command += ["--proxy-cacert", proxy.ca, "--cacert", proxy.ca, "-w", "%{stderr}%{http_code} "]
    urls = tls_origin.serve(GOOD_PAGE), tls_origin.serve(BAD_PAGE)
    result = subprocess.run([*command, *urls], capture_output=True, timeout=30)
    assert result.stderr == b"200 403 " and result.stdout.startswith(GOOD_PAGE)
