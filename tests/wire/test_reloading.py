"""Accidents to the files of a running proxy with two workers, and a great many groups."""

import os
import signal
import sys
from pathlib import Path

import pytest

from tests.support.proxy import Proxy, wait_for

SETTINGS = """
[metrics]
listen = "127.0.0.1:0"
[categories.games]
lists = ["games.txt"]
[[groups]]
name = "pupils"
block_sites = ["chat.test"]
"""
# While a file named "full" is beside the state folder, writing a compiled list fails as on a full disk.
WITH_A_SMALL_DISK = """
import errno, os, sys
stock, full = os.open, os.path.join(sys.argv[sys.argv.index("--state-dir") + 1], "..", "full")
def open_(path, flags, *more, **options):
    if ".trie" in str(path) and flags & os.O_CREAT and os.path.exists(full):
        raise OSError(errno.ENOSPC, "No space left on device")
    return stock(path, flags, *more, **options)
os.open = open_
from lexgate.cli import main
main()
"""


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reloading")
    (folder / "games.txt").write_text("games.test\n")
    with Proxy(folder, "--workers", 2, settings=SETTINGS, program=[sys.executable, "-c", WITH_A_SMALL_DISK]) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output


def statuses(proxy, origin, *hosts):
    """Over enough connections to reach both workers. The origin answers 404."""
    return {proxy.get(f"{origin.url}/", {"Host": host}).status for host in hosts for _ in range(12)}


def wait_for_failing(proxy, workers):
    wait_for(lambda: proxy.metrics().get("lexgate_reload_failing", 0) == workers, 60)


def test_emptied_files_leave_the_last_good_rules_in_every_worker(school, origin):
    games = school.config.with_name("games.txt")
    school.config.write_text("")
    wait_for_failing(school, 2)
    school.process.send_signal(signal.SIGHUP)
    wait_for(lambda: school.output.count("lexgate.toml: this file is now empty") == 2)
    assert statuses(school, origin, "games.test", "chat.test") == {403}

    games.write_text("\n")
    school.config.write_text(SETTINGS)
    wait_for(lambda: "games.txt: this file is now empty" in school.output)
    for pid in Path(f"/proc/{school.process.pid}/task/{school.process.pid}/children").read_text().split()[:2]:
        os.kill(int(pid), signal.SIGKILL)
    wait_for(lambda: school.output.count("is being replaced") == 2)
    school.process.send_signal(signal.SIGHUP)
    wait_for(lambda: school.output.count("games.txt: this file is now empty") > 1)
    assert statuses(school, origin, "games.test", "chat.test") == {403} and "Reloaded" not in school.output

    games.write_text("# none\n")
    wait_for(lambda: statuses(school, origin, "games.test") == {404})
    wait_for(lambda: f"No longer there: 1 of the 1 entries of {games}." in school.output)


def test_a_list_is_compiled_once_there_is_room(school, origin):
    wait_for_failing(school, 0)
    school.config.with_name("full").touch()
    school.config.with_name("games.txt").write_text("new.test\n")
    wait_for_failing(school, 2)
    assert statuses(school, origin, "new.test") == {404}
    school.config.with_name("full").unlink()
    wait_for_failing(school, 0)
    assert statuses(school, origin, "new.test") == {403} and school.output.count("No space left") == 1


def test_eight_thousand_groups(school, origin):
    groups = (f'[[groups]]\nname = "g{n}"\nclients = ["10.{n >> 8}.{n & 255}.0/24"]\n' for n in range(8000))
    school.config.write_text(SETTINGS.replace("[[groups]]", "".join(groups) + "[[groups]]").replace("chat", "last"))
    wait_for(lambda: statuses(school, origin, "last.test") == {403}, 120)
