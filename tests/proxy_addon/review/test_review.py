import time
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.category import load_model, save_model
from model.support.errors import UserError
from model.text.media import Kind, MediaType
from model.text.reader import read_words
from model.text.words import split_words
from proxy_addon.config.file import load_settings
from proxy_addon.config.schema import ReviewSettings
from proxy_addon.filtering.content import ContentScan, PageText
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import RequestInfo, ResponseInfo
from proxy_addon.filtering.verdict import Reason, block
from proxy_addon.net.addresses import parse_address
from proxy_addon.review.model_versions import ModelVersions
from proxy_addon.review.overrides_sync import sync_overrides
from proxy_addon.review.sampler import is_public
from proxy_addon.review.user_reports import UserReports
from proxy_addon.rules.loader import load_rules
from proxy_addon.storage.database import Database

REQUEST = RequestInfo("GET", "https://a.example/x", "https", "a.example", 443, "/x", Headers())
BLOCKED = Exchange(parse_address("10.0.1.7"), REQUEST, block(Reason.CONTENT, "violence"))


def user_reports(secret=b"one"):
    return UserReports(None, secret, ReviewSettings)


def test_the_tokens_text_lasts_a_quarter_of_an_hour_and_opens_only_under_the_same_ca():
    token = user_reports().make_token(replace(BLOCKED, page=PageText("A title", [b"some words"])))
    form, now = urlencode({"page": token}).encode(), time.time()
    assert user_reports().read_token(form, now + 14 * 60).text == "some words"
    late = user_reports().read_token(form, now + 16 * 60)
    assert (late.address, late.text, late.title) == (REQUEST.url, None, None)
    assert (
        user_reports().read_token(form, now + 25 * 3600) is None and user_reports(b"two").read_token(form, now) is None
    )


@given(st.binary() | st.text().map(lambda text: urlencode({"page": text}).encode()))
def test_no_made_up_form_opens(form):
    assert user_reports().read_token(form, time.time()) is None


@given(st.lists(st.sampled_from(["<p>", "<b>", "\0", " ", "\n", "é", "gun", "&amp;", "\xa0", "\x85", "<title>", "中"])))
def test_the_kept_text_gives_the_words_that_were_judged(rules, parts):
    body, media = "".join(parts).encode(), MediaType(Kind.HTML, "utf-8")
    scan = ContentScan(rules, {}, media, [])
    list(scan.feed(body))
    scan.judge(ended=True)
    assert split_words(scan.page_text().text) == read_words(body, media)


@pytest.mark.parametrize(("server", "expected"), [("8.8.8.8", True), ("10.0.0.5", False), ("fd00::5", False)])
def test_a_page_on_the_schools_own_network_is_not_public(server, expected):
    found, missing = (replace(BLOCKED, response=ResponseInfo(status, Headers(), server)) for status in (200, 404))
    assert is_public(found) is expected and not is_public(missing)


def retrained(tmp_path, base, bias):
    rates = {"caught": 1, "positives": 1, "wrongly_blocked": 0, "negatives": 1}
    revision = {"base": base.version, "strictness": "standard", "labels": 1, "agreed_before": 0, "agreed_after": 1}
    revision |= {"before": rates, "after": rates, "first": None, "new_words": [], "unlabelled": 0}
    model = base.changed(bias=bias, training={"revision": revision})
    save_model(model, tmp_path / "new.json")
    return (tmp_path / "new.json").read_text()


def test_installs_stack_up_roll_back_in_turn_and_give_way_to_a_new_model_file(tmp_path):
    named, config = load_model("builtin:violence").changed(memory=None), tmp_path / "lexgate.toml"
    save_model(named, tmp_path / "own.json")
    config.write_text('[categories.violence]\nmodel = "own.json"')
    with closing(Database(tmp_path)) as database:
        versions = ModelVersions(database, load_settings(config), "violence")

        def bias_in_force():
            sync_overrides(database, tmp_path)
            return load_rules(config, tmp_path).scorer.models[0].bias

        for bias in (1, 2):
            versions.propose(retrained(tmp_path, versions.live().model, bias), "")
            versions.install(None)
        versions.propose(retrained(tmp_path, named, 3), "")
        with pytest.raises(UserError, match="has just changed"):
            versions.install(None, compared_with=named.version)
        with pytest.raises(UserError, match="nothing to roll back"):
            versions.roll_back("a version that is not live")
        assert bias_in_force() == 2
        withdrawn = versions.roll_back(None)
        assert bias_in_force() == 1
        versions.install(withdrawn)
        assert bias_in_force() == 2

        save_model(named.changed(bias=-7), tmp_path / "own.json")
        assert bias_in_force() == -7 and "Retrain it" in load_rules(config, tmp_path).warnings[0]
