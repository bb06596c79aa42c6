"""Keep what the checked-out release makes, for `test_releases.py` to open with every later one.

    python -m tests.releases.freeze

It writes a folder named after the commit. Never change that folder afterwards.
"""

import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from tests.releases import surface
from tests.support import corpus
from tests.support.origin import Origin
from tests.support.proxy import Proxy, lexgate
from tests.support.samples import BAD_PAGE, GOOD

RANKERS = "weighted", "lexicographic"
# Entries must not expire while the fixture is in use.
SETTINGS = """\
[journal]
mode = "all"
keep_days = 36500

[categories.games]
model = "weighted.json"

[users]
{user}
[[groups]]
name = "pupils"
block = ["games", "violence"]
block_sites = ["allowed.example", "expired.example"]
"""


def run(*arguments, **options):
    result = lexgate(*arguments, **options)
    assert result.returncode in (0, 1) and not result.stderr.startswith("Traceback"), result.stderr
    return result.stdout


def freeze_models(folder, scratch):
    corpus.write(scratch / "games.jsonl", corpus.records())
    rng = random.Random(1)
    texts = {
        "games": corpus.text(rng, corpus.GAMES),
        "other": corpus.text(rng, corpus.OTHER),
        "mixed": GOOD + " Roll the dice, move a pawn and take a card.",
    }
    (folder / "texts").mkdir()
    for name, text in texts.items():
        (folder / "texts" / f"{name}.txt").write_text(text + "\n", encoding="utf-8")
    for ranker in RANKERS:
        name = f"{ranker}.json"
        run("train", "games.jsonl", "--category", "games", "--ranker", ranker, "--out", name, cwd=scratch)
        shutil.copy(scratch / name, folder)
        (folder / f"{ranker}.scores.jsonl").write_text(run("check", "texts", "--model", name, "--json", cwd=folder))


def freeze_state(folder, scratch):
    """Browse, report a block, label it, retrain, install, and allow two sites."""
    settings = SETTINGS.format(user=run("password", "amy", input="open sesame\n"))
    texts = {path.stem: path.read_bytes() for path in (folder / "texts").iterdir()}
    listener = socket.create_server(("127.0.0.1", 18000))
    with closing(Origin(listener=listener)) as origin, Proxy(scratch, settings=settings) as proxy:
        proxy.get(origin.serve(BAD_PAGE, path="/news"))
        proxy.get(origin.serve(texts["other"], path="/other"))
        proxy.report(origin.serve(texts["games"], path="/games"))
    proxy.command("review", "label", 1, "no")
    proxy.command("review", "retrain", "games")
    proxy.command("review", "install", "games", "--even-if-worse")
    proxy.command("review", "allow", "allowed.example", "--group", "pupils")
    proxy.command("review", "allow", "expired.example", "--for", "1m")
    proxy.command("password", "--console", input="correct horse\n")

    shutil.copy(proxy.config, folder)
    # The CA is left out, as its key is a secret.
    shutil.copytree(proxy.state, folder / "state", ignore=shutil.ignore_patterns("ca"))
    (folder / "journal.jsonl").write_text(proxy.command("log", "--json", env=os.environ | {"TZ": "UTC"}))
    (folder / "labels.jsonl").write_text(proxy.command("review", "export"))
    options = "--config", proxy.config, "--state-dir", proxy.state, "--json"
    (folder / "retrained.scores.jsonl").write_text(run("check", "texts", *options, cwd=folder))


def main():
    commit = subprocess.check_output(["git", "rev-parse", "--short=7", "HEAD"], text=True).strip()
    folder = Path(__file__).parent / commit
    folder.mkdir()
    for preset in ("home", "school"):
        run("init", "--preset", preset, "--config", folder / f"{preset}.toml")
    with tempfile.TemporaryDirectory() as scratch:
        freeze_models(folder, Path(scratch))
        freeze_state(folder, Path(scratch))
    for name, entries in (("commands", surface.commands()), ("estimators", surface.estimators())):
        lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
