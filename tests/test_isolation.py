"""The tests see nothing of the developer's own install."""

import os
import subprocess
import sys

from model.support.files import DEFAULT_STATE_DIR
from tests.support.proxy import lexgate
from tests.support.samples import ROOT


def test_this_process_and_its_commands_use_a_temporary_state_folder():
    assert DEFAULT_STATE_DIR.parent.name.startswith("lexgate-tests-")
    assert f"Certificate: {DEFAULT_STATE_DIR}" in lexgate("ca").stdout
    assert "name no lists" in lexgate("lists", "--no-update").stdout


def test_that_holds_whatever_the_developer_has_set(tmp_path):
    (tmp_path / "lexgate.toml").write_text("broken")
    own = {"XDG_STATE_HOME": tmp_path, "LEXGATE_STATE_DIR": tmp_path, "LEXGATE_CONFIG": tmp_path / "lexgate.toml"}
    command = [sys.executable, "-m", "pytest", "-q", ROOT / "tests" / "test_isolation.py", "-k", "temporary"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | own, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
