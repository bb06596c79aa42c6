"""Two nodes behind HAProxy, with PostgreSQL. Each address of 127.0.0.0/8 stands for a machine."""

import http.client
import json
import re
import shutil
import socket
import subprocess
import tomllib
from contextlib import ExitStack, closing

import kubernetes_validate
import pytest
import yaml
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from proxy_addon.config.schema import Settings
from proxy_addon.net.ca import ensure_ca
from proxy_addon.storage import schema
from proxy_addon.storage.database import Database
from tests.support.console import Console
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, DOUBTFUL_PAGE, GOOD_PAGE, PLAY_PAGE, ROOT
from tests.support.servers import Postgres, haproxy, haproxy_program

PUPIL, TEACHER = "127.0.1.7", "127.0.2.7"
SETTINGS = f"""
[proxy]
balancers = ["127.0.0.1"]
[metrics]
listen = "127.0.0.1:0"
[[groups]]
name = "staff"
clients = ["{TEACHER}", "2001:db8::7"]
log_only = true
[[groups]]
name = "pupils"
"""


def via(port, source=PUPIL):
    return http.client.HTTPConnection("127.0.0.1", port, timeout=30, source_address=(source, 0))


@pytest.mark.exhaustive
def test_two_nodes_share_their_decisions_and_outlast_each_other_and_the_database(tmp_path, origin):
    good, bad, play = (origin.serve(body) for body in (GOOD_PAGE, BAD_PAGE, PLAY_PAGE))
    with ExitStack() as stack:
        database = stack.enter_context(closing(Postgres()))
        settings = f'{SETTINGS}[journal]\ndatabase = "{database.url}"'
        shutil.copytree(ensure_ca(tmp_path / "one/state").parent, tmp_path / "two/state/ca")
        one, two = (stack.enter_context(Proxy(tmp_path / name, settings=settings)) for name in ("one", "two"))
        port = stack.enter_context(haproxy(tmp_path, [one, two]))

        def statuses(url, source=PUPIL):
            return {one.get(url, connection=via(port, source)).status for _ in range(6)}

        def logged():
            return [json.loads(line) for line in one.command("log", "--json").splitlines()]

        assert (statuses(bad), statuses(bad, TEACHER), statuses(origin.serve(DOUBTFUL_PAGE))) == ({403}, {200}, {200})
        assert all(any("violence" in name and "requests" in name for name in node.metrics()) for node in (one, two))
        wait_for(lambda: len(logged()) == 12)
        assert {(entry["client"], entry["action"]) for entry in logged()} == {(PUPIL, "block"), (TEACHER, "log")}

        # One node blocks the page, the other takes the report, and the first retrains.
        blocked = one.get(play, connection=via(one.port))
        assert two.report(play, blocked, via(two.port)).status == 200
        one.command("review", input="n\n")
        one.command("review", "retrain", "violence")
        version = re.search(r"Version (\w+)", one.command("review", "install", "violence"))[1]
        in_use = f'lexgate_model{{category="violence",version="{version}"}}'
        wait_for(lambda: in_use in one.metrics() and in_use in two.metrics())
        assert statuses(play) == {200}
        console = Console(two)
        console.sign_in()
        for path in ("/", "/journal?q=PAGE", "/journal/1", "/review", "/review/labels", "/sites", "/models/violence"):
            assert console.get(path).status == 200, path
        assert "a.example" in console.act("/sites/allow", site="a.example", duration="for good")
        assert "Result: passed" in two.command("doctor", "--listen", f"127.0.0.1:{two.port}")

        before = len(logged())
        database.crash()
        assert (statuses(bad), statuses(good), statuses(play)) == ({403}, {200}, {200})
        wait_for(lambda: all(node.metrics()["lexgate_journal_failing"] for node in (one, two)))
        assert one.health() == 200 and one.report(bad, one.get(bad, connection=via(port)), via(port)).status == 503
        assert b"Check the server" in console.get("/").body
        assert re.search("FAILED +Journal", two.command("doctor", "--listen", f"127.0.0.1:{two.port}", status=1))
        database.start()
        wait_for(lambda: len(logged()) >= before + 7)

        two.process.kill()
        two.process.wait()
        assert (statuses(bad), statuses(good)) == ({403}, {200})
        with closing(Database(tmp_path, database.url)) as direct, direct.writing() as connection:
            assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
        database.crash()
        with Proxy(tmp_path / "two", settings=settings) as again:
            assert [again.get(url, connection=via(again.port)).status for url in (play, bad)] == [200, 403]
    assert not [node for node in (one, two, again) if "Traceback" in node.output or "s3cr3t" in node.output]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("node"), settings=SETTINGS) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output


def ask(node, source, data):
    with socket.create_connection(("127.0.0.1", node.port), 20, (source, 0)) as sock:
        sock.sendall(data)
        try:
            return sock.recv(12)[9:]
        except ConnectionResetError:
            return b""


def test_a_clients_address_is_believed_only_from_a_balancer(node, origin):
    request = f"GET {origin.serve(BAD_PAGE)} HTTP/1.1\r\nHost: a\r\nX-Forwarded-For: {TEACHER}\r\n\r\n".encode()
    claim = f"PROXY TCP4 {TEACHER} 127.0.0.1 1 2\r\n".encode()
    assert ask(node, "127.0.0.1", claim + request) == b"200"
    assert ask(node, PUPIL, request) == b"403"
    assert ask(node, PUPIL, claim + request) in (b"400", b"")
    assert ask(node, "127.0.0.1", claim.replace(TEACHER.encode(), PUPIL.encode()) + claim + request) in (b"400", b"")
    assert ask(node, "127.0.0.1", b"PROXY TCP4 203.0.113.9 127.0.0.1 1 2\r\n" + request) == b""
    signature = b"\r\n\r\n\0\r\nQUIT\n"
    for broken in (
        b"",
        b"PROXY TCP4 1\r\n",
        b"PROXY " + b"x" * 70_000,
        signature + b"\x21\x11\0\1x",
        signature + b"\xff" * 2 + b"\0\0",
    ):
        assert ask(node, "127.0.0.1", broken + request) == b""
    wait_for(lambda: "add send-proxy-v2" in node.output)


def test_a_request_that_another_node_sent_on_goes_no_further(node, origin):
    path = origin.serve(GOOD_PAGE).removeprefix(origin.url)
    answer = node.get(f"https://x{path}", {"Host": f"{origin.host}:{origin.port}"}, connection=via(node.port, TEACHER))
    assert b"Filtering is on" in answer.body and not origin.requests


def test_the_kubernetes_manifests_and_the_files_in_them_are_valid(tmp_path, monkeypatch):
    manifests = list(yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text()))
    for manifest in manifests:
        kubernetes_validate.validate(manifest, kubernetes_validate.utils.latest_version(), strict=True)
    files = manifests[0]["data"]
    assert Settings.model_validate(tomllib.loads(files["lexgate.toml"])).proxy.balancers
    # A name server on loopback stands in for the cluster's.
    (tmp_path / "haproxy.cfg").write_text(
        files["haproxy.cfg"].replace("parse-resolv-conf", "nameserver a 127.0.0.1:53")
    )
    monkeypatch.setenv("NAMESPACE", "default")
    subprocess.run([haproxy_program(), "-c", "-f", tmp_path / "haproxy.cfg"], check=True)
