import gzip
import json
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.origin import Origin
from tests.support.proxy import lexgate
from tests.support.samples import BAD, BAD_PAGE, GOOD, GOOD_PAGE


def test_json_output_for_a_folder(tmp_path):
    (tmp_path / "deeper").mkdir()
    (tmp_path / "a.HTML").write_bytes(BAD_PAGE)
    (tmp_path / "b.html.gz").write_bytes(gzip.compress(BAD_PAGE))
    (tmp_path / "deeper" / "c").write_bytes(GOOD_PAGE)
    (tmp_path / "deeper" / "d.png").write_bytes(BAD_PAGE)
    result = lexgate("check", tmp_path, "--json")
    first, packed, good, image = map(json.loads, result.stdout.splitlines())
    assert result.returncode == 1
    assert list(first) == ["source", "action", "reason", "category", "categories"]
    assert (first["action"], first["reason"], first["category"]) == ("block", "content", "violence")
    violence = first["categories"]["violence"]
    assert violence["blocked"] and violence["score"] > violence["threshold"] and "shooting" in violence["words"]
    assert packed["categories"] == first["categories"]
    assert (good["action"], good["category"], image["reason"]) == ("allow", None, "not_text")


def test_standard_input():
    assert lexgate("check", "-", input=GOOD).returncode == 0
    result = lexgate("check", "-", "--model", "builtin:violence", input=BAD)
    assert result.stdout.startswith("BLOCK") and "threshold" in result.stdout and "social" not in result.stdout


def test_searches_need_no_settings_and_take_a_schools_phrases(tmp_path):
    result = lexgate(
        "check", "--searches", "-", "--json", input="tides and the moon\n\ni want to kill myself", cwd=tmp_path
    )
    assert result.returncode == 0 and not list(tmp_path.iterdir())
    assert result.stdout.splitlines() == [
        '{"search": "tides and the moon", "alerts": []}',
        '{"search": "i want to kill myself", "alerts": ["self_harm"]}',
    ]
    (tmp_path / "lexgate.toml").write_text('[searches.phrases]\ngangs = ["mare alta"]')
    (tmp_path / "saved.txt").write_bytes(" Maré alta \r\nmaré baixa\x1b\r\n".encode("utf-16"))
    result = lexgate("check", "--searches", "saved.txt", cwd=tmp_path)
    assert result.stdout == "ALERT  Maré alta  (gangs)\nOK     maré baixa\\x1b\n"


def test_a_listed_address_is_not_fetched():
    assert "BLOCK  https://x.com/  (social_networks, listed" in lexgate("check", "https://x.com/").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "gone.html"], "gone.html: no such file"),
        (["check", "ftp://a.test/"], "not an http"),
        (["check", "-", "--model", "junk"], "junk: line 1: the model is damaged"),
        (["check", "-", "--model", "builtin:x"], "no such built-in model"),
        (["check"], "there is nothing to check"),
        (["check", "--searches", "gone.txt"], "gone.txt: no such file"),
        (["check", "--searches", "junk", "junk"], "--searches: a search is judged by its words alone"),
        (["run", "--config", "gone.toml"], "gone.toml: no such file"),
        (["run", "--mode", "x"], "'--mode': 'x' is not one of 'regular', 'transparent'. See: lexgate run --help"),
        (["rnu"], "Did you mean 'run'?"),
        (["run", "--mod", "x"], "No such option: --mod"),
        (["review", "label", "1"], "Missing argument 'answer'"),
        (["models", "--words", "0"], "'--words'"),
        (["run", "--listen", "8080"], "is not HOST:PORT"),
        (["run", "--listen", "127.0.0.1:0", "--state-dir", "s", "--upstream-ca", "junk"], "junk: no certificate"),
        (["ca", "--state-dir", "."], "mitmproxy-ca.pem: the CA is damaged"),
        (["ca", "--state-dir", "junk"], "junk: "),
    ],
)
def test_bad_input_is_one_line_and_status_2(tmp_path, arguments, message):
    (tmp_path / "ca").mkdir()
    for name in ("junk", "ca/mitmproxy-ca.pem"):
        (tmp_path / name).write_text("{")
    result = lexgate(*arguments, cwd=tmp_path, input="")
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Warning: Python 3.11"))
    assert result.returncode == 2 and message in line


def test_a_proxy_worker_loads_no_training_library():
    heavy = {"sklearn", "scipy", "matplotlib", "bs4"}
    script = (
        f"import sys, lexgate.cli, proxy_addon.server.main, proxy_addon.console.app; print({heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("url", "verdict"),
    [
        ("http://lexgate.test/blocked", "BLOCK test page"),
        ("https://lexgate.test/", "ALLOW own page"),
        ("http://i❤.x.com/", "BLOCK listed"),
        ("http://127.0.0.1:25/", "BLOCK port"),
        ("https://127.0.0.1:22/", "BLOCK port"),
        # The proxy cannot see the path inside a connection that it does not decrypt.
        ("https://a.localhost/games", "ALLOW no inspect"),
        ("http://a.localhost/games", "BLOCK blocked site"),
    ],
)
def test_check_takes_every_step_that_the_proxy_takes(tmp_path, url, verdict):
    settings = '[proxy]\nno_inspect = ["a.localhost"]\n[[groups]]\nname = "all"\n'
    (tmp_path / "lexgate.toml").write_text(settings + 'block_sites = ["a.localhost/games"]')
    result = json.loads(lexgate("check", url, "--json", cwd=tmp_path).stdout)
    assert f"{result['action'].upper()} {result['reason'].replace('_', ' ')}" == verdict


def test_check_follows_redirects_only_as_far_as_the_rules_allow():
    with closing(Origin()) as origin:
        to_listed = origin.serve(b"", {"Location": "https://x.com/"}, 302)
        in_slices = origin.serve(b"hello", {"Content-Type": "text/plain", "Content-Range": "bytes 5-9/100"}, 206)
        loop = origin.serve(b"", {"Location": "/loop"}, 302, "/loop")
        result = lexgate("check", to_listed, in_slices, loop, "--json")
    assert [json.loads(line)["reason"] for line in result.stdout.splitlines()] == ["listed", "unreadable"]
    assert result.returncode == 2 and "more than 10 redirects" in result.stderr
