import os
import time
from contextlib import closing

import pytest

from proxy_addon.admin import list_updater
from proxy_addon.lists.store import local_path
from tests.support.local_console import Install
from tests.support.origin import Origin


@pytest.fixture
def origin():
    with closing(Origin()) as origin:
        yield origin


@pytest.fixture
def install(tmp_path, origin):
    with closing(Install(tmp_path, f'[categories.games]\nlists = ["{origin.url}/games?key=s3cr3t"]\n')) as install:
        yield install


def step(install):
    install.console.lists.update_one()
    install.watcher.reload()


def pass_time(monkeypatch, seconds, now=time.time):
    monkeypatch.setattr(list_updater.time, "time", lambda: now() + seconds)


def test_a_missing_list_is_told_of_on_every_page_and_tried_again_less_and_less_often(install, origin, monkeypatch):
    tab = install.tab()
    assert "is being downloaded" in tab.get("/").warnings
    for seconds in (0, 10, 31, 62, 95):
        pass_time(monkeypatch, seconds)
        step(install)
    assert len(origin.requests) == 3 and "status 404" in tab.get("/settings/categories").text
    for path in ("/", "/journal", "/settings/categories"):
        assert "has NO effect: Games" in (page := tab.get(path)).text and b"s3cr3t" not in page.body

    origin.serve(b"games.test\n", path="/games")
    tab.get("/settings/categories").send("/settings/lists")
    step(install)
    assert install.verdict("http://games.test/") == "block listed games" and "NO effect" not in tab.get("/").text


def test_a_list_is_fetched_once_a_day_and_the_old_copy_stays_when_that_fails(install, origin):
    def age(days):
        checked = local_path(install.settings.lists[0].entry, install.state).with_suffix(".checked")
        os.utime(checked, (time.time() - days * 86400,) * 2)

    origin.serve(b"old.test\n", {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}, path="/games")
    step(install)
    origin.serve(b"new.test\n", path="/games")
    age(0.9), step(install)
    assert len(origin.requests) == 1 and " days old. Checked" in install.tab().get("/settings/categories").text
    age(1.1), step(install)
    origin.serve(b"<html>Log in", path="/games")
    age(4), step(install)
    assert install.verdict("http://new.test/") == "block listed games"
    assert "has not been updated for days" in install.tab().get("/").warnings


def test_progress_is_shown_while_a_list_comes(install, origin):
    seen = []

    def slowly(request):
        request.head(200, {}, Content_Length=22)
        request.sock.sendall(b"first.test\n")
        while not (install.console.lists.download and install.console.lists.download.received):
            time.sleep(0.01)
        seen.append(tab.get("/settings/lists").soup.progress.attrs)
        request.sock.sendall(b"other.test\n")

    tab = install.tab()
    origin.route(slowly, "/games")
    step(install)
    assert (seen[0]["value"], seen[0]["max"]) == ("11", "22") and not tab.get("/settings/lists").soup.select(
        "[data-busy]"
    )
