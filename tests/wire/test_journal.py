import csv
import json
import re
import resource
import socket
import ssl
import stat
import subprocess
import sys
import time
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from proxy_addon.storage import schema
from proxy_addon.storage.database import Database
from tests.support.console import Console
from tests.support.journal import text_of
from tests.support.proxy import LEXGATE, Proxy, lexgate, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

VISIT, EMBED = {"Sec-Fetch-Dest": "document"}, {"Sec-Fetch-Dest": "iframe"}


def log(proxy, *options):
    result = lexgate("log", "--state-dir", proxy.state, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_reports_count_one_attempt_and_secrets_never_reach_the_disk(tmp_path, origin):
    good, bad = origin.serve(GOOD_PAGE), origin.serve(BAD_PAGE, path="/bad;session=s3cr3t")
    private = {"Cookie": "id=s3cr3t", "Authorization": "Bearer s3cr3t", "Referer": f"{good}?s3cr3t"}
    with Proxy(tmp_path, settings='[journal]\nmode = "all"') as proxy:
        proxy.get(f"{good}?token=s3cr3t", VISIT | private, "POST", b"password=s3cr3t")
        for _ in range(5):
            proxy.get(f"{bad}?token=s3cr3t", EMBED | private)
        reference = proxy.get(f"{bad}?token=s3cr3t", VISIT | private).headers["x-lexgate-verdict"][-6:]
    assert log(proxy, "--summary")[1].split() == ["block", "content", "violence", "everyone", "1", "5"]
    files = [file for file in proxy.state.rglob("*") if file.is_file()]
    assert not [file for file in files if b"s3cr3t" in file.read_bytes()] and "s3cr3t" not in proxy.output
    assert stat.S_IMODE((proxy.state / "journal.sqlite").stat().st_mode) == 0o600

    (entry,) = map(json.loads, log(proxy, "--ref", f"{reference[:3]} {reference[3:]}".lower(), "--json"))
    assert (entry["address"], entry["kind"], entry["status"]) == (f"{origin.url}/bad", "visit", 403)
    assert entry["score"] > entry["threshold"] and "shooting" in entry["evidence"] and entry["model_version"]
    assert len(log(proxy, "--action", "block", "--since", "1h", "--address", "BAD?token=1")) == 6
    fields = log(proxy, "--format", "squid")[0].split()
    assert re.fullmatch(r"\d+\.\d{3}", fields[0])
    assert fields[2:] == [
        "127.0.0.1",
        "TCP_MISS/200",
        str(len(GOOD_PAGE)),
        "POST",
        good,
        "-",
        "HIER_DIRECT/-",
        "text/html",
    ]


def test_the_overview_keeps_visits_apart_from_embeds_and_names_what_went_unread(tmp_path, origin, tls_origin):
    with Proxy(tmp_path) as proxy:
        for destination in ("document", "iframe", "iframe"):
            proxy.get(origin.serve(BAD_PAGE), {"Sec-Fetch-Dest": destination})
        proxy.get(origin.serve(b"GIF89a", {"Content-Type": "image/gif"}), {"Sec-Fetch-Dest": "image"})
        with proxy.tunnel(tls_origin.host, tls_origin.port)[0] as tunnel, pytest.raises(ssl.SSLError):
            ssl.create_default_context().wrap_socket(tunnel, server_hostname="pinned.example")
        wait_for(lambda: proxy.stored("SELECT * FROM failed_handshakes"))
        console = Console(proxy)
        console.sign_in()
        for query in ("?period=24h", "?period=7d&by=group", "?period=30d"):
            shown = console.get(f"/{query}").body.decode()
            text = text_of(shown)
            assert "1 Visit blocked" in text and "2 Embeds blocked" in text and "Violence 1 2" in text
            assert "downloads 0 1" in text and "127.0.0.1 pinned.example 1 time Stop inspecting" in text
            assert re.findall(r"<title>.*, (.+: \d+)</title>", shown) == [
                "Everyone else: 1" if "group" in query else "Violence: 1"
            ]
    assert "all of the hour" in proxy.command("log", "--summary", "--since", "2020-03-01 08:30")


@pytest.mark.parametrize(("mode", "entries", "counted"), [("blocks", 1, [(2,)]), ("none", 0, [])])
def test_modes(tmp_path, origin, mode, entries, counted):
    with Proxy(tmp_path, settings=f'[journal]\nmode = "{mode}"') as proxy:
        for body in (GOOD_PAGE, BAD_PAGE):
            proxy.get(origin.serve(body))
    assert (len(proxy.stored()), proxy.stored("SELECT sum(count) FROM counts")) == (entries, counted)


def test_an_origins_text_is_no_formula_in_a_spreadsheet(tmp_path, origin):
    with Proxy(tmp_path, settings='[journal]\nmode = "all"') as proxy:
        proxy.get(origin.serve(GOOD_PAGE, {"Content-Type": '=HYPERLINK("x","y")'}), VISIT)
    (row,) = csv.DictReader(log(proxy, "--format", "csv"))
    assert row["media_type"] == '\'=HYPERLINK("x","y")'


def test_an_absurd_status_does_not_cost_the_journal_its_batch(tmp_path, origin):
    with Proxy(tmp_path, settings='[journal]\nmode = "all"') as proxy:
        with socket.create_connection((proxy.host, proxy.port)) as client:
            client.sendall(f"GET {origin.serve(GOOD_PAGE, status=10**20)} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
            client.recv(1)
        proxy.get(origin.serve(BAD_PAGE))
    assert proxy.stored("SELECT status FROM verdicts ORDER BY id") == [(200,), (403,)]  # as a browser reads it


def test_entries_survive_a_kill_can_be_followed_and_expire(tmp_path, origin):
    old, new = origin.serve(BAD_PAGE), origin.serve(BAD_PAGE)
    with Proxy(tmp_path) as proxy:
        proxy.get(old)
        wait_for(lambda: proxy.stored())
        with subprocess.Popen(
            [*LEXGATE, "log", "--follow", "--state-dir", proxy.state], stdout=subprocess.PIPE
        ) as follower:
            try:
                assert old.encode() in follower.stdout.readline()
                proxy.get(new)
                assert new.encode() in follower.stdout.readline()
            finally:
                follower.kill()
        proxy.process.kill()
    proxy.stored(f"UPDATE verdicts SET time = {time.time() - 31 * 86400} WHERE id = 1")
    assert proxy.stored() == [(old,), (new,)]
    with Proxy(tmp_path) as proxy:
        wait_for(lambda: proxy.stored() == [(new,)])


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_is_reported_and_filtering_goes_on(tmp_path, origin):
    url = origin.serve(BAD_PAGE)
    with Proxy(tmp_path) as proxy:
        proxy.get(url)
        wait_for(lambda: proxy.stored())
        before = resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        proxy.get(url)
        wait_for(lambda: "The journal cannot be written" in proxy.output)
        assert (proxy.get(url).status, proxy.get(origin.serve(GOOD_PAGE)).status) == (403, 200)
        resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, before)
        wait_for(lambda: len(proxy.stored()) == 3)
    assert "being written again" in proxy.output and "Traceback" not in proxy.output


def test_the_migrations_give_the_schema_and_a_newer_one_is_refused(tmp_path):
    with closing(Database(tmp_path)) as database, database.writing() as connection:
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, schema.metadata)) == (schema.VERSION, [])
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    result = lexgate("log", "--state-dir", tmp_path)
    assert result.returncode == 2 and "written by a newer Lexgate" in result.stderr
