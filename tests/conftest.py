import pytest
from hypothesis import HealthCheck, settings

from proxy_addon.rules import load_rules

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def rules():
    return load_rules()
