import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from proxy_addon.rules.loader import load_rules
from tests.support.proxy import Proxy, lexgate
from tests.support.samples import ROOT, need


@pytest.mark.parametrize("preset", ["home", "school"])
def test_presets_load_and_say_that_the_adult_list_is_missing(tmp_path, preset):
    assert lexgate("init", "--preset", preset, cwd=tmp_path).returncode == 0
    rules = load_rules(tmp_path / "lexgate.toml", tmp_path)
    assert (rules.always, rules.always_listed) == (set(), {"adult"}) and "No adult list" in rules.warnings[-1]
    assert {"adult", "gambling", "violence", "weapons"} <= rules.groups[-1].categories & rules.groups[
        -1
    ].thresholds.keys()
    assert rules.help_sites.find("www.gamcare.org.uk") == "gamcare.org.uk"
    assert "it exists, and was left" in lexgate("init", cwd=tmp_path).stderr


def test_the_network_preset_filters_as_no_settings_do_and_leaves_the_groups_to_the_guide(tmp_path, rules):
    assert lexgate("init", "--preset", "network", cwd=tmp_path).returncode == 0
    preset = load_rules(tmp_path / "lexgate.toml", tmp_path)
    assert preset.everyone_else.categories == rules.everyone_else.categories >= {"adult"} and not preset.groups


def test_doctor_end_to_end(tmp_path):
    with Proxy(tmp_path) as proxy:
        command = "doctor", "--state-dir", proxy.state, "--listen", f"127.0.0.1:{proxy.port}"
        running = lexgate(*command)
    assert running.returncode == 0 and "was fetched, read and blocked" in running.stdout
    assert "No adult list is loaded" in running.stdout and "No adult list is loaded" in proxy.output
    stopped = lexgate(*command)
    assert stopped.returncode == 1 and "Result: FAILED" in stopped.stdout


def test_systemd_accepts_the_units(tmp_path):
    need(shutil.which("systemd-analyze"), "systemd-analyze")
    for unit in (ROOT / "deploy").glob("lexgate*"):
        (tmp_path / unit.name).write_text(
            unit.read_text().replace("/opt/lexgate/bin", str(Path(sys.executable).parent))
        )
    result = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert result.returncode == 0 and "lexgate" not in result.stderr, result.stderr
