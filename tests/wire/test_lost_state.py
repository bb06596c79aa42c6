"""The state folder or the journal is deleted, moved or replaced under a running proxy, and processes die."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from model.category import save_model
from proxy_addon.config.file import load_settings
from proxy_addon.lists.store import local_path
from proxy_addon.review.service import ReviewService
from proxy_addon.storage.database import Database
from tests.proxy_addon.review.test_review import retrained
from tests.proxy_addon.review.test_upgrade import model_of
from tests.support.processes import children, cpu_seconds, is_running
from tests.support.proxy import LEXGATE, Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux spreads a port over processes")
METRICS = '[metrics]\nlisten = "127.0.0.1:0"\n'
LISTED = "http://listed.test/"


def allow(proxy, url):
    service = ReviewService.open(proxy.config, proxy.state)
    service.allow_site(url, None, None)
    wait_for(lambda: proxy.get(url).status == 200)
    return service


def test_a_deleted_state_folder_costs_no_rule_nor_the_ca_even_if_every_process_then_dies(
    tmp_path, origin, tls_origin, certificates
):
    settings = f'{METRICS}[categories.games]\nlists = ["{origin.url}/games.txt"]\n'
    settings += '[categories.violence]\nmodel = "small.json"\n'
    save_model(model_of("gunman"), tmp_path / "small.json")
    (tmp_path / "lexgate.toml").write_text(settings)
    download = local_path(load_settings(tmp_path / "lexgate.toml").categories["games"].lists[0], tmp_path / "state")
    download.parent.mkdir(parents=True)
    download.write_text("listed.test\n")
    os.utime(download, (1e9, 1e9))
    allowed, bad = origin.serve(BAD_PAGE), tls_origin.serve(BAD_PAGE)
    with Proxy(tmp_path, "--workers", 2, "--upstream-ca", certificates / "ca.pem", settings=settings) as proxy:
        service = allow(proxy, allowed)
        for bias in (-1, -2):
            for replaced in proxy.state.glob("decisions/violence.*"):
                os.utime(replaced, (1e9, 1e9))  # Old enough to be deleted on purpose, which must not be undone.
            versions = service.versions("violence")
            versions.propose(retrained(tmp_path, versions.live().model, bias), "")
            version = service.install("violence", even_if_worse=True).model.version
            in_use = f'lexgate_model{{category="violence",version="{version}"}}'
            wait_for(lambda in_use=in_use: proxy.metrics().get(in_use) == 2)
        assert "put back" not in proxy.output
        key, old = (proxy.state / "ca" / "mitmproxy-ca.pem").read_bytes(), children(proxy)
        time.sleep(1)  # The supervisor reloads after its workers.

        proxy.state.rename(tmp_path / "gone")
        for pid in old:
            os.kill(pid, signal.SIGKILL)
        shutil.rmtree(tmp_path / "gone")

        def is_whole():
            assert proxy.get(LISTED).verdict == "block; reason=listed; category=games"
            assert proxy.get(allowed).status == 200
            return proxy.ca.exists() and proxy.stored("SELECT version FROM models") == [(version,)]

        wait_for(is_whole)
        assert proxy.get(bad).status == 403
        wait_for(lambda: (bad,) in proxy.stored() and proxy.health() == 200 and proxy.metrics().get(in_use) == 2)
        assert len(proxy.stored("SELECT site FROM allowances")) == 1 and is_whole()
        assert proxy.metrics()["lexgate_restarts_total"] == 3
    assert (proxy.state / "ca" / "mitmproxy-ca.pem").read_bytes() == key and download.stat().st_mtime == 1e9
    assert stat.S_IMODE(proxy.state.stat().st_mode) == 0o700
    assert f"{download} was deleted or moved" in proxy.output and "mitmproxy-ca.pem was deleted" in proxy.output
    assert "Traceback" not in proxy.output and "No longer in force" not in proxy.output.partition("ended with")[2]


def test_the_journal_is_moved_deleted_and_replaced(tmp_path, origin):
    with Proxy(tmp_path, settings="") as proxy:
        journal = proxy.state / "journal.sqlite"

        def block():
            url = origin.serve(BAD_PAGE)
            assert proxy.get(url).status == 403
            wait_for(lambda: (url,) in proxy.stored() and not journal.with_name("journal.sqlite-wal").exists())
            return (url,)

        first = block()
        journal.rename(tmp_path / "backup")
        second = block()
        assert proxy.stored() == [second] and stat.S_IMODE(journal.stat().st_mode) == 0o600
        wait_for(lambda: "journal.sqlite was deleted or moved" in proxy.output)

        allow(proxy, allowed := origin.serve(BAD_PAGE))
        journal.unlink()
        wait_for(lambda: "were copied to it" in proxy.output)
        block()
        assert second not in proxy.stored() and proxy.get(allowed).status == 200

        # A backup from when another site was allowed.
        (tmp_path / "backup").rename(tmp_path / "journal.sqlite")
        ReviewService.open(None, tmp_path).allow_site("other.test", None, None)
        (tmp_path / "journal.sqlite").rename(journal)
        wait_for(lambda: "No longer in force, as the database now has it: the allowed site 127.0.0.1" in proxy.output)
        last = block()
        assert proxy.stored() == [first, last] and proxy.stored("PRAGMA integrity_check") == [("ok",)]

        # With a file in the folder's place, nothing can be made again.
        wait_for(lambda: proxy.get(allowed).status == 403)
        allow(proxy, allowed)
        proxy.state.rename(tmp_path / "aside")
        proxy.state.touch()
        wait_for(lambda: "the last good rules stay" in proxy.output and "Do not restart" in proxy.output)
        assert proxy.get(allowed).status == 200
    assert "Traceback" not in proxy.output


def test_health_fails_while_one_worker_of_two_keeps_dying(tmp_path, origin):
    with Proxy(tmp_path, "--workers", 2, settings=METRICS) as proxy:
        wait_for(lambda: proxy.health() == 200)
        steady = children(proxy)[::2]
        for _ in range(3):
            (pid,) = wait_for(lambda: set(children(proxy)) - set(steady))
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda pid=pid: not is_running(pid) and pid not in children(proxy))
        wait_for(lambda: "Worker 2 ended with status -9, and is being replaced. It keeps failing" in proxy.output)
        assert all(proxy.get(origin.serve(GOOD_PAGE)).status == 200 for _ in range(20))
        time.sleep(0.6)  # for the replacement's own status to arrive
        assert (proxy.health(), proxy.metrics()["lexgate_workers_failing"]) == (503, 1)


def add_entries(state, count, client):
    fields = f"{time.time()} + n / 1e9, '{client}', 'GET', 'http://a.test/' || n, 'visit', 'block', 'listed'"
    with closing(Database(state)) as database, database.writing(durable=False) as connection:
        connection.exec_driver_sql(
            f"WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < {count}) "
            f"INSERT INTO verdicts (time, client, method, address, kind, action, reason) SELECT {fields} FROM up"
        )


@contextmanager
def following(state, *options):
    """Gives the process's id, and a function that reads the next address."""
    command = [*LEXGATE, "log", "--follow", "--json", "--state-dir", state, *options]
    ours, theirs = socket.socketpair()
    ours.settimeout(60)
    with ours, theirs, ours.makefile() as lines, subprocess.Popen(command, stdout=theirs) as process:
        try:
            yield process.pid, lambda: json.loads(lines.readline())["address"]
        finally:
            process.kill()


@pytest.mark.exhaustive
def test_following_a_million_entries_starts_at_the_end_idles_and_outlives_the_file(tmp_path, origin):
    state = tmp_path / "state"
    add_entries(state, 1, "127.0.0.1")
    add_entries(state, 1_000_000, "10.0.0.1")
    with following(state) as (_, every), following(state, "--client=127.0.0.1") as (pid, ours):
        assert [every() for _ in range(10)] == [f"http://a.test/{n}" for n in range(999_991, 1_000_001)]
        assert ours() == "http://a.test/1"
        with Proxy(tmp_path) as proxy:
            before = cpu_seconds(pid)
            time.sleep(1.5)
            assert cpu_seconds(pid) - before < 0.1
            for _ in range(2):
                proxy.get(url := origin.serve(BAD_PAGE))
                assert every() == ours() == url
                (state / "journal.sqlite").unlink()
