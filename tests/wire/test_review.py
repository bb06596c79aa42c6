import json
import re
import time
from dataclasses import replace

import numpy as np
import pytest

from model.category import load_model, save_model
from tests.support.console import Console
from tests.support.origin import HTML
from tests.support.proxy import Proxy, lexgate, wait_for
from tests.support.samples import BAD_PAGE, DOUBTFUL_PAGE, GOOD_PAGE, MISSED_PAGE, PLAY_PAGE
from training.fit.replay_set import unpack_replay_sets

PRIVATE = {"Cookie": "id=s3cr3t"}
REPORT = "/.well-known/lexgate/report"


def queue(proxy, *options):
    return [json.loads(line) for line in proxy.command("review", "list", "--json", *options).splitlines()]


def is_on_disk(proxy, text):
    return any(text in file.read_bytes() for file in proxy.state.rglob("*") if file.is_file())


@pytest.mark.exhaustive
def test_from_a_terminal_labels_outlive_a_kill_and_a_retrained_model_outlives_a_restart(tmp_path, origin):
    play, missed, bad = (origin.serve(body) for body in (PLAY_PAGE, MISSED_PAGE, BAD_PAGE))
    with Proxy(tmp_path) as proxy:
        assert "no page is labelled" in proxy.command("review", "retrain", "violence", status=2)
        assert proxy.report(play).status == 200
        assert "school play" in proxy.command("review", input="what\nn\n")
        proxy.command("review", "add", missed, "--category", "violence")
        proxy.process.kill()
    proxy.stored(f"UPDATE pages SET time = {time.time() - 400 * 86400}")
    with Proxy(tmp_path) as proxy:
        compared = proxy.command("review", "retrain", "violence")
        assert f"now allowed, as labelled: {play}" in compared and f"now blocked, as labelled: {missed}" in compared
        assert [proxy.get(url).status for url in (play, missed)] == [403, 200]
        version = re.search(r"Version (\w+)", proxy.command("review", "install", "violence"))[1]
        wait_for(lambda: proxy.get(play).status == 200)
    with Proxy(tmp_path) as proxy:
        assert [proxy.get(url).status for url in (play, missed, bad, origin.serve(GOOD_PAGE))] == [200, 403, 403, 200]
        assert version in proxy.command("models") and "ALLOW" in proxy.command("check", play)
        proxy.command("review", "rollback", "violence")
        wait_for(lambda: proxy.get(play).status == 403)
        assert "nothing to roll back" in proxy.command("review", "rollback", "violence", status=2)
    proxy.command("review", "export", "--out", tmp_path / "labels.jsonl")
    figures = json.loads(lexgate("evaluate", "builtin:violence", tmp_path / "labels.jsonl", "--json").stdout)
    assert figures["strictness"]["standard"]["confusion"] == {
        "caught": 0,
        "missed": 1,
        "wrongly_blocked": 1,
        "allowed": 0,
    }


@pytest.mark.exhaustive
def test_a_worse_model_is_not_installed_unasked(tmp_path, origin):
    # With next to no pages to rehearse, a model forgets much when it is told that its own words are harmless.
    model = load_model("builtin:violence")
    memory = unpack_replay_sets(model, "violence")[0]
    forgetful = replace(memory, rehearsal=memory.rehearsal.take(np.arange(2)))
    save_model(model.changed(memory=forgetful.packed()), tmp_path / "m.json")
    with Proxy(tmp_path, settings='[categories.violence]\nmodel = "m.json"\n') as proxy:
        terms = [item.terms[0] for item in model.attributes if item.preferred]
        for start in range(8):
            proxy.report(origin.serve("<p>".join(terms[start::10]).encode()))
        proxy.command("review", input="n\n" * 8)
        assert "worse: it catches fewer pages" in proxy.command("review", "retrain", "violence")
        assert "--even-if-worse" in proxy.command("review", "install", "violence", status=2)
        assert proxy.stored("SELECT installed FROM models") == [(0,)]
        proxy.command("review", "install", "violence", "--even-if-worse")
        assert proxy.stored("SELECT installed FROM models") == [(1,)]


def test_a_blocked_pages_text_is_saved_only_if_it_is_reported_and_reports_are_limited(tmp_path, origin):
    url = origin.serve(BAD_PAGE) + "?token=s3cr3t"
    with Proxy(tmp_path) as proxy:
        blocked = proxy.get(url, PRIVATE)
        wait_for(proxy.stored)
        assert not is_on_disk(proxy, b"Witnesses heard") and b"Witnesses" not in blocked.body
        assert [proxy.report(url, blocked).status for _ in range(2)] == [200, 200]
        assert is_on_disk(proxy, b"Witnesses heard") and not is_on_disk(proxy, b"s3cr3t")
        assert [(row["origin"], row["reports"]) for row in queue(proxy)] == [("reported", 1)]

        for body in (b"page=forged", b"\xff", b"page=" + b"A" * 600_000, iter([b"page=chunked"])):
            assert proxy.get(origin.url + REPORT, method="POST", body=body).status == 400
        assert [proxy.report(url).status for _ in range(10)] == [200] * 9 + [429]
        assert proxy.stored("SELECT reports FROM pages") == [(1,)]
        assert not [request for request in origin.requests if request.path == REPORT]
        assert b"<form" not in proxy.get("http://lexgate.test/blocked").body


def test_only_public_pages_near_the_threshold_are_queued_and_without_the_client(tmp_path, origin):
    with Proxy(tmp_path, settings='[[groups]]\nname = "pupils"') as proxy:
        for header in (PRIVATE, {"Authorization": "Bearer x"}, {"Sec-Fetch-Dest": "iframe"}):
            proxy.get(origin.serve(DOUBTFUL_PAGE), header)
        for header in ({"Cache-Control": "max-age=0, Private"}, {"Cache-Control": "no-store"}, {"Set-Cookie": "a=1"}):
            proxy.get(origin.serve(DOUBTFUL_PAGE, HTML | header))
        proxy.get(origin.serve(DOUBTFUL_PAGE) + "?key=1")
        proxy.get(origin.serve(DOUBTFUL_PAGE), method="POST", body=b"a=1")
        for body in (GOOD_PAGE, BAD_PAGE):
            proxy.get(origin.serve(body))
        allowed, blocked, reported = origin.serve(DOUBTFUL_PAGE), origin.serve(PLAY_PAGE), origin.serve(BAD_PAGE)
        assert [proxy.get(url).status for url in (allowed, blocked, allowed)] == [200, 403, 200]
        rows = 'SELECT address, text IS NOT NULL, "group", reference, time % 86400 FROM pages ORDER BY id'
        wait_for(lambda: len(proxy.stored(rows)) >= 2)
        assert proxy.stored(rows) == [(allowed, 1, None, None, 0), (blocked, 0, None, None, 0)]

        for _ in range(5):
            proxy.get(origin.serve(DOUBTFUL_PAGE))
        proxy.report(reported)
    assert [row["origin"] for row in queue(proxy)] == ["reported"] + 3 * ["doubtful"]


@pytest.mark.exhaustive
def test_a_label_fetches_a_missing_text_unless_the_page_has_changed(tmp_path, origin):
    same, changed = origin.serve(PLAY_PAGE), origin.serve(PLAY_PAGE, path="/changed")
    with Proxy(tmp_path) as proxy:
        proxy.get(same), proxy.get(changed)
    origin.serve(GOOD_PAGE, path="/changed")
    assert "warning" not in proxy.command("review", "label", 1, "no")
    assert "no longer says what it did" in proxy.command("review", "label", 2, "no")
    assert proxy.stored("SELECT label, text IS NOT NULL FROM pages ORDER BY id") == [(0, 1), (0, 0)]
    proxy.command("review", "label", 1, "dismiss")
    assert [row["id"] for row in queue(proxy, "--labelled")] == [2] and not is_on_disk(proxy, b"understudy")


@pytest.mark.exhaustive
def test_with_keep_text_off_no_text_is_saved_and_retraining_still_works(tmp_path, origin):
    play = origin.serve(PLAY_PAGE)
    with Proxy(tmp_path, settings="[review]\nkeep_text = false") as proxy:
        proxy.get(origin.serve(DOUBTFUL_PAGE))
        proxy.report(play)
        proxy.command("review", input="n\n")
        proxy.command("review", "add", origin.serve(MISSED_PAGE), "--category", "violence")
        assert re.search(r"0 of 2 +2 of 2", proxy.command("review", "retrain", "violence"))
    assert proxy.stored("SELECT count(*), count(text), count(title) FROM pages") == [(3, 0, 0)]


@pytest.mark.exhaustive
def test_traffic_is_sampled_only_when_that_is_asked_for(tmp_path, origin):
    with Proxy(tmp_path, settings="[review]\nlearn_from_traffic = true") as proxy:
        for _ in range(200):
            proxy.get(origin.serve(GOOD_PAGE))
    assert proxy.stored("SELECT origin, count(text) FROM pages GROUP BY origin") == [("sampled", 3)] and not queue(
        proxy
    )
    with Proxy(tmp_path, settings="") as proxy:
        wait_for(lambda: not proxy.stored("SELECT id FROM pages"))


@pytest.mark.exhaustive
def test_a_site_is_allowed_for_a_while_from_a_terminal(tmp_path, origin):
    url = origin.serve(BAD_PAGE)
    with Proxy(tmp_path) as proxy:
        assert "not a length of time" in proxy.command("review", "allow", "a.example", "--for", "soon", status=2)
        assert 'Did you mean "everyone"' in proxy.command("review", "allow", "a.example", "--group", "every", status=2)
        assert lexgate("review", "--state-dir", proxy.state, "allow", "127.0.0.1", "--for", "2h").returncode == 0
        wait_for(lambda: proxy.get(url).status == 200)
        assert "BLOCK" in proxy.command("check", url, "--at", "2099-01-01 09:00", status=1)
        proxy.stored(f"UPDATE allowances SET until = {time.time() + 1}")
        wait_for(lambda: proxy.get(url).status == 403)


def test_a_page_that_cannot_be_added_stays_in_the_form(tmp_path, origin):
    with Proxy(tmp_path) as proxy:
        console, url = Console(proxy), f"{origin.url}/none"
        console.sign_in()
        shown = console.act("/review/add", form="add", back="/review", address=url, category="social_networks")
    assert re.search(rf'<input value="{url}"[^>]* aria-invalid="true"', shown) and "status 404" in shown
    assert '<option value="social_networks" selected>' in shown
