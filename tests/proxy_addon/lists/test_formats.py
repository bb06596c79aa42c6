"""Adblock rules, tables and UT1's `usage`."""

import csv
import io

import marisa_trie
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.support.errors import UserError
from model.support.files import file_signature
from model.support.site_table import SiteTable
from proxy_addon.config.schema import ListSettings
from proxy_addon.lists.store import _digest, load_list
from training.crawl.collect import read_addresses


def load(path, **settings):
    return load_list(ListSettings(source=str(path), **settings), "games", path.parent)


def covered(sites, addresses):
    return [one for one in addresses.split() if sites.find(one.partition("/")[0], "/" + one.partition("/")[2])]


@pytest.mark.parametrize(
    ("text", "blocked", "allowed", "skipped"),
    [
        ("||a.test^$all\n||b.test^$document\n||c.test^$popup,doc,important", "a.test x.b.test c.test", "", 0),
        ("||a.test^$document,domain=b.test\n||b.test^$~document\n||c.test^$script", "", "a.test b.test c.test", 3),
        ("||a.test^\n@@||ok.a.test^$document", "a.test", "ok.a.test", 0),
        ("||*.d.test^", "x.d.test y.x.d.test", "d.test xd.test", 0),
        ("||e.test/games", "e.test/games m.e.test/games/1 e.test/games2", "e.test/ e.test/x/games", 0),
        ("||e.test/games^\n||e.test/ads/*$all", "e.test/games?a e.test/ads/1", "e.test/games2 e.test/ads2", 0),
        ("||e.test^\n@@||e.test/kids/", "e.test/ e.test/kids/..%2fx", "e.test/kids/1", 0),
        ("|https://e.test/games\n|http://f.test^", "e.test/games f.test", "m.e.test/games x.f.test", 0),
        ("||e.test/|\n||f.test/*.gif\n||g\n||*^\n*\n.", "", "e.test/x f.test/ g.test a.g", 6),
        ("||zip^\n||*.mov^\n*.xxx\n.рф\n@@||ok.zip^", "a.zip a.mov b.a.xxx сайт.рф", "zip.test ok.zip", 0),
        ("203.0.113.0/24\n2001:db8::/32\n198.51.100.7/12", "203.0.113.5 2001:db8::1", "198.51.100.8", 0),
        ('domain,note\na.test,"games, mostly"\nb.test,c.test\n,\nd.test/x,#1', "a.test b.test d.test/x", "c.test", 0),
        ("a.test,a note; see c.test\nb.test;jeu\nd.test\ta game", "a.test b.test d.test", "c.test", 0),
        ('Added by;Web site\nj.smith;"https://a.test/"\nk.jones;not known', "a.test", "j.smith k.jones", 1),
        ("Blocked sites,,\nIP,Site,URL\n192.0.2.1,A game,a.test\n192.0.2.2,,", "a.test 192.0.2.2", "192.0.2.1", 0),
        ("bu\u0308cher.test,a note\nखेल.test,a note", "bücher.test खेल.test", "", 0),
        ("1,a.test\n01.02.2024,1.5,b.test,c.test", "a.test b.test", "c.test 1.0.0.5", 0),
        ("a.test, b.test,c.test", "a.test b.test c.test", "", 0),
        (
            "a.test/x,y\n0.0.0.0\tb.test\nc.test,d.test##.ad\n# e.test, f.test",
            "a.test/x,y b.test",
            "a.test/x f.test",
            1,
        ),
        ("a.test # like b.test, c.test\nd.test\t# e.test", "a.test d.test", "b.test c.test e.test", 0),
    ],
)
def test_lines(tmp_path, text, blocked, allowed, skipped):
    (tmp_path / "list").write_text(text)
    loaded = load(tmp_path / "list")
    assert (covered(loaded.sites, f"{blocked} {allowed}"), loaded.skipped) == (blocked.split(), skipped)


def test_a_path_can_be_kept_to_its_host(tmp_path):
    (tmp_path / "list").write_text("a.test/games")
    assert covered(load(tmp_path / "list", subdomains=False).sites, "a.test/games m.a.test/games") == ["a.test/games"]


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"])), st.sampled_from(",;\t"), st.booleans())
def test_no_note_hides_its_site(note, delimiter, is_note_first):
    out, order = io.StringIO(), -1 if is_note_first else 1
    csv.writer(out, delimiter=delimiter).writerows([["domain", "note"][::order], ["a.test", f"x{note}"][::order]])
    table = SiteTable("list")
    assert [table.sites(line) for line in out.getvalue().split("\r\n")[:2]] == [[], ["a.test"]]


@pytest.mark.parametrize(
    ("usage", "is_refused"),
    [
        ("black\nwhite\ngames", False),
        ("white\r\nblack", False),
        ("white, black", False),
        ("white supremacy", False),
        ("\ufeffWhite\nnot black at all", True),
    ],
)
def test_only_a_list_that_is_white_alone_is_refused(tmp_path, usage, is_refused):
    (tmp_path / "games").mkdir()
    (tmp_path / "games" / "domains").write_text("a.test")
    (tmp_path / "games" / "usage").write_text(usage)
    if is_refused:
        with pytest.raises(UserError, match="sites to allow"):
            load(tmp_path / "games")
    else:
        assert load(tmp_path / "games").sites.find("a.test")


def test_a_list_compiled_with_the_first_keys_is_compiled_again(tmp_path):
    path = tmp_path / "list"
    path.write_text("a.test")
    old = tmp_path / "lists" / f"{_digest(str(path), 'games', True)}-{_digest(2, file_signature(path))}.trie"
    old.parent.mkdir()
    old.write_bytes(marisa_trie.BinaryTrie([b"test.a."]).tobytes())
    old.with_suffix(".json").write_text('{"entries": 1, "skipped": 0, "examples": []}')
    assert load(path).sites.find("a.test") and not old.exists()


def test_collect_reads_tables_and_adblock_lists_too(tmp_path):
    (tmp_path / "a.csv").write_text('note,url\n"x, y",https://a.test/b\n')
    (tmp_path / "b.txt").write_text("||c.test^$all\n@@||d.test^\n||zip^\n||*.e.test^\n||f.test^$script")
    found = [list(read_addresses(tmp_path / name)) for name in ("a.csv", "b.txt")]
    assert found == [["https://a.test/b"], ["c.test", "e.test"]]
