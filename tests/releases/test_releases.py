"""What each release stored opens whole today, and what it offered is still on offer. `freeze.py` made the folders."""

import base64
import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from mitmproxy.certs import CertStore

from tests.releases import surface
from tests.support.console import Console
from tests.support.origin import Origin
from tests.support.proxy import Proxy, lexgate
from tests.support.samples import BAD_PAGE

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/commands.json"))
IN_UTC = os.environ | {"TZ": "UTC"}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path):
    """A copy, since opening a database may migrate it."""
    return shutil.copytree(request.param, tmp_path / "release")


def run(release, *arguments):
    result = lexgate(*arguments, cwd=release, env=IN_UTC | {"LEXGATE_STATE_DIR": "state"})
    assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr
    return result.stdout


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def assert_same_records(text, frozen):
    """New keys may appear."""
    old = json_lines(frozen.read_text())
    assert [{key: now[key] for key in then} for now, then in zip(json_lines(text), old, strict=True)] == old


def assert_same_scores(text, frozen):
    for now, then in zip(json_lines(text), json_lines(frozen.read_text()), strict=True):
        assert (now["source"], now["action"]) == (then["source"], then["action"])
        assert then["categories"]["games"].items() <= now["categories"]["games"].items()


def test_the_first_release_is_among_them():
    assert "b35f242" in [folder.name for folder in RELEASES]


def test_every_command_option_and_estimator_remains(release):
    commands, estimators = surface.commands(), surface.estimators()
    for name, then in json.loads((release / "commands.json").read_text()).items():
        assert commands[name]["arguments"][: len(then["arguments"])] == then["arguments"], name
        for kind in ("options", "choices", "variables"):
            assert set(then[kind]) <= set(commands[name][kind]), name
    for name, parameters in json.loads((release / "estimators.json").read_text()).items():
        assert estimators[name][: len(parameters)] == parameters


@pytest.mark.parametrize(
    ("preset", "at", "meaning"),
    [
        ("home", "sat 10:00", ("family", "blocks adult, violence.")),
        ("home", "mon 22:00", ("family", "blocks adult, violence, social_networks (sun-thu 21:00-06:00).")),
        ("school", "mon 10:00", ("pupils", "blocks adult, social_networks, violence.")),
    ],
)
def test_the_presets_mean_what_they_meant(release, preset, at, meaning):
    (release / "bad.html").write_bytes(BAD_PAGE)
    heading, verdict, *_ = run(release, "check", "bad.html", "--config", f"{preset}.toml", "--at", at).splitlines()
    assert heading.startswith(f"Group {meaning[0]},") and heading.endswith(meaning[1]) and verdict.startswith("BLOCK")


@pytest.mark.parametrize("ranker", ["weighted", "lexicographic"])
def test_a_model_file_gives_the_same_scores(release, ranker):
    text = run(release, "check", "texts", "--model", f"{ranker}.json", "--json")
    assert_same_scores(text, release / f"{ranker}.scores.jsonl")


def test_the_journal_the_labels_and_the_allowances_are_whole(release):
    assert_same_records(run(release, "log", "--json"), release / "journal.jsonl")
    assert_same_records(run(release, "review", "export"), release / "labels.jsonl")
    allowed = [line.split() for line in run(release, "review", "allow").splitlines()[1:]]
    assert ["1", "allowed.example", "pupils", "for", "good"] in allowed


@pytest.mark.exhaustive
def test_the_retrained_model_is_in_use_and_can_be_rolled_back_and_retrained(release):
    assert_same_scores(run(release, "check", "texts", "--json"), release / "retrained.scores.jsonl")
    run(release, "review", "rollback", "games")
    assert_same_scores(run(release, "check", "texts", "--json"), release / "weighted.scores.jsonl")
    assert "now allowed, as labelled" in run(release, "review", "retrain", "games")


@pytest.mark.parametrize("has_overrides", [True, False], ids=["whole folder", "database alone"])
def test_a_proxy_starts_on_the_old_state(release, has_overrides):
    if not has_overrides:
        shutil.rmtree(release / "state" / "decisions")
    # A release keeps its CA as mitmproxy does. It is made here so that no private key is published.
    CertStore.create_store(release / "state" / "ca", "mitmproxy", 2048, "Lexgate", "Lexgate CA")
    certificate = (release / "state" / "ca" / "mitmproxy-ca-cert.pem").read_bytes()
    settings = (release / "lexgate.toml").read_text() + 'users = ["amy"]\n'
    amy = {"Proxy-Authorization": "Basic " + base64.b64encode(b"amy:open sesame").decode()}
    with closing(Origin()) as origin, Proxy(release, settings=settings) as proxy:
        games = origin.serve((release / "texts" / "games.txt").read_bytes())
        assert [proxy.get(url, amy).status for url in (games, origin.serve(BAD_PAGE))] == [200, 403]
        assert proxy.get("https://lexgate.test/ca.crt").body == certificate
        assert Console(proxy).sign_in("correct horse").status == 303
        assert "allowed.example" in (release / "state" / "decisions" / "current.json").read_text()
