"""What the import rules in pyproject.toml cannot see."""

import ast
import subprocess
import sys

from tests.support.samples import ROOT


def sets_a_verdict(node):
    if not isinstance(node, ast.Call):
        return False
    name = ast.unparse(node.func).rpartition(".")[2]
    changes = name == "replace" and {keyword.arg for keyword in node.keywords} & {"verdict", "action"}
    return name in ("Verdict", "Exchange", "unreadable", "after_fault") or bool(changes)


def test_nothing_outside_filtering_sets_a_verdict():
    sources = [path for package in ("lexgate", "proxy_addon") for path in (ROOT / package).rglob("*.py")]
    setters = {path.parent.name for path in sources if any(map(sets_a_verdict, ast.walk(ast.parse(path.read_bytes()))))}
    assert setters == {"filtering"}


def test_no_library_of_filterings_brings_a_framework_in():
    frameworks = {"jinja2", "mitmproxy", "sqlalchemy", "starlette"}
    modules = [f"proxy_addon.filtering.{path.stem}" for path in (ROOT / "proxy_addon" / "filtering").glob("[a-z]*.py")]
    script = f"import sys, {', '.join(modules)}; print({frameworks} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
