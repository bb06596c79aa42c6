import pytest
from hypothesis import HealthCheck, settings

from proxy_addon.rules import load_rules

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def rules(_state_dir):
    return load_rules(state_dir=_state_dir)


@pytest.fixture(scope="session", autouse=True)
def _state_dir(tmp_path_factory):
    """Not the developer's own, where a retrained model may be in use."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
        yield folder / "lexgate"
