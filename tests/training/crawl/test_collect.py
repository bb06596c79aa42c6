import json
import time
from contextlib import closing
from itertools import pairwise

import pytest

from tests.support.origin import Origin
from tests.support.proxy import lexgate
from tests.support.samples import BAD_PAGE, GOOD_PAGE


@pytest.fixture
def site():
    with closing(Origin()) as site:
        site.serve(b"User-agent: *\nDisallow: /private", {"Content-Type": "text/plain"}, path="/robots.txt")
        yield site


def collect(folder, *options):
    return lexgate("collect", folder, "--category", "games", "--out", folder / "c.jsonl", "--delay", "0", *options)


def test_collecting_is_polite_bounded_and_resumable(site, tmp_path):
    times = []
    pages = [site.route(lambda request: times.append(time.monotonic()) or request.reply(GOOD_PAGE)) for _ in range(3)]
    others = [
        site.serve(GOOD_PAGE, path="/private/a"),
        site.serve(b"", {"Location": "/private/a"}, 302),
        site.serve(b"", {"Location": "/loop"}, 302, "/loop"),
        site.serve(b"png", {"Content-Type": "image/png"}),
    ]
    (tmp_path / "urls").write_text("\n".join(url.removeprefix("http://") for url in pages + others))
    result = collect(tmp_path, "--allow-private", "--delay", "0.1")
    assert "Added 3 pages" in result.stdout and "2 refused by robots.txt" in result.stderr
    assert all(later - earlier >= 0.1 for earlier, later in pairwise(times))
    assert "/private/a" not in [request.path for request in site.requests]

    whole = (tmp_path / "c.jsonl").read_text()
    assert json.loads(whole.splitlines()[0])["labels"] == {"games": True}
    (tmp_path / "c.jsonl").write_text(whole[:-30])
    assert "Added 1 pages" in collect(tmp_path, "--allow-private").stdout
    assert (tmp_path / "c.jsonl").read_text() == whole and len(times) == 4


def test_limits(site, tmp_path):
    (tmp_path / "urls").write_text("\n".join(site.serve(GOOD_PAGE) for _ in range(6)))
    assert "6 a private address" in collect(tmp_path).stderr and site.connections == 0
    assert "Added 2 pages" in collect(tmp_path, "--allow-private", "--most", "2").stdout
    assert "Added 1 pages" in collect(tmp_path, "--allow-private", "--per-site", "3").stdout


def test_a_table_of_addresses_is_fetched(site, tmp_path):
    (tmp_path / "a.csv").write_text(f"url,label\n{site.serve(BAD_PAGE)},Violence\n{site.serve(GOOD_PAGE)},no\n")
    figures = json.loads(
        lexgate("evaluate", "builtin:violence", tmp_path / "a.csv", "--json", "--allow-private").stdout
    )
    assert (figures["positives"], figures["negatives"], figures["auc"]) == (1, 1, 1.0)
