import pytest

from tests.support.filtering import school_rules


@pytest.fixture(scope="session")
def school(tmp_path_factory):
    return school_rules(tmp_path_factory.mktemp("school"))


@pytest.fixture(scope="session")
def lenient_school(tmp_path_factory):
    return school_rules(tmp_path_factory.mktemp("lenient"), 'on_unreadable = "allow"\nbalancers = ["10.0.9.1"]')
