import io
import tarfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.support.errors import UserError
from proxy_addon.config.schema import ListSettings
from proxy_addon.lists.site_set import SiteSet
from proxy_addon.lists.store import load_list
from proxy_addon.net.site_patterns import parse_line
from tests.support.origin import Origin
from tests.support.proxy import lexgate
from tests.support.samples import DATA, need


def load(path, state, category="games", **settings):
    return load_list(ListSettings(source=str(path), **settings), category, state)


@pytest.mark.parametrize(
    ("lines", "blocked", "allowed", "skipped"),
    [
        (
            "0.0.0.0 a.test b.test #c.test|127.0.0.1 localhost|10.1.1.1 d.test",
            "a.test b.test",
            "x.a.test c.test d.test",
            2,
        ),
        (
            "a.test|B.Test. # note|*.c.test|bücher.test|192.0.2.1",
            "x.a.test b.test x.c.test xn--bcher-kva.test 192.0.2.1",
            "na.test",
            0,
        ),
        (
            "a.test/games/|http://www.b.test/",
            "www.a.test/games a.test//G%61mes/x a.test/games?x www.b.test",
            "a.test/ a.test/gamestop",
            0,
        ),
        ("¦¦a.test^$important|@@¦¦a.test^|¦¦b.test^|¦¦b.test^$badfilter|! note", "a.test", "b.test", 0),
        (
            "a.test##.x|b.test#@#.x|c.test#$#x|/ads?/|¦¦d.test^$third-party|¦¦e.test/x*y|f.test",
            "f.test",
            "a.test b.test c.test d.test e.test",
            6,
        ),
    ],
)
def test_formats(tmp_path, lines, blocked, allowed, skipped):
    (tmp_path / "list").write_text(lines.replace("|", "\r\n").replace("¦", "|"), encoding="utf-16")
    loaded = load(tmp_path / "list", tmp_path)
    places = [place.partition("/") for place in f"{blocked} {allowed}".split()]
    found = [bool(loaded.sites.find(host, f"/{path}")) for host, _, path in places]
    assert (found, loaded.skipped) == ([True] * len(blocked.split()) + [False] * len(allowed.split()), skipped)


def test_a_bare_name_can_be_made_exact(tmp_path):
    (tmp_path / "list").write_text("a.test")
    sites = load(tmp_path / "list", tmp_path, subdomains=False).sites
    assert (sites.find("a.test"), sites.find("www.a.test")) == ("a.test", None)


NAMES = st.lists(st.sampled_from(["a", "b", "ab", "www"]), min_size=2, max_size=4).map(".".join)


@given(st.lists(NAMES), NAMES)
def test_a_domain_covers_exactly_its_subdomains(listed, host):
    sites = SiteSet.of(key for name in listed for key in parse_line(name, subdomains=True))
    assert sites.find(host) == max((name for name in listed if f".{host}".endswith(f".{name}")), key=len, default=None)


@given(st.text() | st.text("|@^$#/.a* 0"), st.text())
def test_no_line_or_address_raises_or_blocks_everything(line, path):
    assert SiteSet.of(parse_line(line, subdomains=True) or ()).find("unlisted.example", "/" + path) is None


def archive(files, links=()):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
        for name, target in links:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return out.getvalue()


def test_a_ut1_archive(tmp_path):
    files = {
        "b/jeux/domains.0": "a.test",
        "b/jeux/domains.1": "b.test",
        "b/jeux/urls": "c.test/x",
        "b/bank/domains": "d.test",
    }
    (tmp_path / "all.tar.gz").write_bytes(archive(files | {"b/bank/usage": "white\nbanks"}, [("b/games", "jeux")]))
    assert load(tmp_path / "all.tar.gz", tmp_path).entries == 3
    with pytest.raises(UserError, match="list of sites to allow"):
        load(tmp_path / "all.tar.gz", tmp_path, folder="bank")
    with pytest.raises(UserError, match=r"no category 'chess' in it \(it has: bank, jeux\)"):
        load(tmp_path / "all.tar.gz", tmp_path, "chess")


def test_real_lists(tmp_path):
    need(DATA.is_dir(), "the real lists in ../shared/data")
    for source in ("lists/social-hosts", "lists/ut1"):
        assert load(DATA / source, tmp_path, "social_networks").sites.find("www.facebook.com")
    assert load(DATA / "lists/ut1/gambling", tmp_path).entries > 1000


def test_a_bad_download_keeps_the_old_copy(tmp_path):
    good = archive({"adult/domains": "\n".join(f"site{n}.test" for n in range(40)) + "\nnot a name"})
    with closing(Origin()) as origin:
        url = origin.serve(good, {"Last-Modified": "Sat, 01 Jan 2022 00:00:00 GMT"}, path="/list")
        (tmp_path / "lexgate.toml").write_text(f'[categories.adult]\nlists = ["{url}"]')
        row = lexgate("lists", "--state-dir", ".", cwd=tmp_path).stdout.splitlines()[1].split()
        assert row[1] == "40" and int(row[2]) > 1000 and row[4] == "1"
        for body, status in [(b"<html>Sign in", 200), (good[:-40], 200), (b"a.test", 200), (b"", 200), (b"", 500)]:
            origin.serve(body, {}, status, "/list")
            result = lexgate("lists", "--state-dir", ".", cwd=tmp_path)
            assert (result.returncode, result.stdout.splitlines()[1].split()) == (1, row)
            assert result.stderr.count("\n") == 1 and url in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("comment", ["", "# из списка\n" * 600, "# of sites\n" * 600], ids=["none", "Russian", "ASCII"])
def test_an_accented_name_in_a_list(tmp_path, encoding, comment):
    (tmp_path / "list").write_bytes(f"# My own list\n\n{comment}\nbücher.test\n".encode(encoding))
    assert load(tmp_path / "list", tmp_path).sites.find("xn--bcher-kva.test")
