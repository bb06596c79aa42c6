from contextlib import closing

import pytest

from tests.support.origin import H2Origin, Origin, make_certificates
from tests.support.proxy import Proxy


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("origin"))


@pytest.fixture(scope="session")
def _shared_proxy(tmp_path_factory, certificates):
    with Proxy(tmp_path_factory.mktemp("proxy"), "--upstream-ca", certificates / "ca.pem") as proxy:
        yield proxy


@pytest.fixture
def proxy(_shared_proxy):
    """The proxy with its default settings. It must not crash, whatever the test does."""
    _shared_proxy.lines.clear()
    yield _shared_proxy
    assert "Traceback" not in _shared_proxy.output, _shared_proxy.output


@pytest.fixture
def origin():
    with closing(Origin()) as origin:
        yield origin


@pytest.fixture
def tls_origin(certificates):
    with closing(Origin(certificates)) as origin:
        yield origin


@pytest.fixture
def h2_origin(certificates):
    with closing(H2Origin(certificates)) as origin:
        yield origin


@pytest.fixture(params=["origin", "tls_origin"])
def any_origin(request):
    return request.getfixturevalue(request.param)
