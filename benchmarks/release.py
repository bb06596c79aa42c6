"""The last release, built from this clone's history, to run beside the working tree."""

import subprocess
import sys
from pathlib import Path

LAST_RELEASE = "b35f242"
_ROOT = Path(__file__).parents[1]


def install(commit: str, folder: Path) -> Path:
    """Gives the folder to import it from. It uses this environment's libraries, so only our code differs."""
    source, target = folder / "source", folder / "installed"
    try:
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", _ROOT, source], check=True)
        subprocess.run(["git", "-C", source, "checkout", "--quiet", commit], check=True)
        pip = sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source
        subprocess.run(pip, check=True, stdout=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        sys.exit(f"Cannot build {commit}. It takes git, and a clone with its whole history.")
    return target


def build(commit: str, folder: Path) -> list[object]:
    """Gives the command that stands for `lexgate`."""
    target = install(commit, folder)
    script = f"""
import os, sys
sys.path.insert(0, {str(target)!r})
os.environ["PYTHONPATH"] = sys.path[0]  # for the process that compiles a large list
from lexgate import cli
from model.text import fast
assert cli.__file__.startswith(sys.path[0]) and fast._chosen.__file__.startswith(sys.path[0]) and fast.IS_COMPILED
cli.main()
"""
    return [sys.executable, "-c", script]
