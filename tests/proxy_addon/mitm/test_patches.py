"""Each runs in a process of its own, since installing a patch lasts."""

import subprocess
import sys
from pathlib import Path

import pytest

from proxy_addon.mitm import patches
from tests.support.samples import ROOT

ALL = (*patches.REQUIRED, *patches.FOR_SPEED)


def python(script, *arguments):
    return subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)


def test_nothing_is_patched_until_install_and_then_all_is():
    script = """
from pkgutil import resolve_name
import proxy_addon.mitm.embedded, proxy_addon.mitm.script
from proxy_addon.mitm import patches
every = [*patches.REQUIRED, *patches.FOR_SPEED]
ours = {target: f"{patches.__name__}.{one.name}:{name}" for one in every for target, name in one.replaces.items()}
def patched():
    return {resolve_name(target) is resolve_name(name) for target, name in ours.items()}
before = patched()
patches.install(every), patches.install(every)
print(before, patched())
"""
    assert python(script).stdout == "{False} {True}\n"


@pytest.mark.parametrize(
    ("removal", "patch"),
    [
        ("from mitmproxy.proxy.server import ConnectionHandler as c; del c.wakeup", "wakeups"),
        ("from mitmproxy.proxy.layers.http import HttpStream as c; del c.flow_done", "held_response"),
    ],
)
def test_a_missing_target_stops_the_start_with_one_line(tmp_path, removal, patch):
    script = f"{removal}; from lexgate.cli import main; main()"
    result = python(script, "run", "--listen", "127.0.0.1:0", "--state-dir", tmp_path)
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Warning: Python 3.11"))
    assert result.returncode == 2 and f"which the {patch} patch needs" in line and not result.stdout


def test_every_module_is_listed_here_and_in_the_docs():
    modules = {path.stem for path in Path(patches.__file__).parent.glob("[a-z]*.py")}
    assert {patch.name for patch in ALL} == modules
    docs = (ROOT / "docs" / "architecture.md").read_text()
    assert [name for name in modules if f"| `{name}` |" not in docs] == []
