import html
import re
from contextlib import closing

import pytest

from proxy_addon.console.forms import Retry
from proxy_addon.filtering.verdict import Action, CategoryScore, Reason, Verdict
from proxy_addon.journal import export
from proxy_addon.journal.query import JournalQuery, Search
from proxy_addon.net.neighbours import Neighbours
from tests.support.filtering import decide, school_rules
from tests.support.journal import Journal, finished, text_of, total_of

PHONE, TABLET = "3c:22:fb:01:02:03", "3c:22:fb:0a:0b:0c"
SETTINGS = f"""
[users]
anna = "$argon2id$unused"
"joão" = "$argon2id$unused"
[[devices]]
address = "{PHONE}"
name = "Inês’s phone"
[[devices]]
address = "{TABLET}"
name = "Tablet"
[[devices]]
address = "10.0.0.3"
name = "Library PC"
[[groups]]
name = "pupils"
"""
SCORE = CategoryScore("violence", 0.9, 0.5, 2.0, True, (), "abc")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    entries = [
        (None, finished(url="https://www.news.test/story?id=7", reference="6TENRS", user="anna")),
        (None, finished(url="http://savanna.test/a%C3%A7%C3%A3o", user="joão", reference="TWICE2")),
        (None, finished(url="http://10.0.0.99/100%_", client="10.0.0.10", user="Gone", reference="TWICE2")),
        (PHONE, finished(client="10.0.0.5")),
        (PHONE, finished("block paused", client="10.0.0.6", group="old name")),
        (None, finished(url="http://xn--bcher-kva.test/", client="10.0.0.3", group="everyone")),
        (TABLET, finished(client="10.0.0.3")),
        (None, finished(Verdict(Action.BLOCK, Reason.CONTENT, "violence", (SCORE,)), client="::1")),
    ]
    with closing(Journal(tmp_path_factory.mktemp("journal"), SETTINGS)) as journal:
        with journal.writer() as writer, pytest.MonkeyPatch.context() as patch:
            for hardware, entry in entries:
                patch.setattr(Neighbours, "hardware_of", lambda *_, hardware=hardware: hardware)
                writer.record(entry)
        yield journal


@pytest.fixture
def empty(tmp_path):
    with closing(Journal(tmp_path, "")) as journal:
        yield journal


def ids(page):
    return sorted(map(int, re.findall(r'href="/journal/(\d+)"', page)))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("https://www.news.test/story?id=7#top", [1]),
        ("HTTP://me:secret@www.News.test:80/story;session=1", [1]),
        ("news.test/story?id=8", [1]),
        ("savanna.test/ação", [2]),
        ("https://bücher.test/", [6]),
        ("%_", [3]),
        ("?id=7", []),
        ("Anna", [1]),
        ("JOÃO", [2]),
        ("gone", [3]),
        ("twice2", [2, 3]),
        ("Reference 222 222", []),
        ("10.0.0.1", [1, 2]),
        ("10.0.0.99", []),
        ("http://10.0.0.99", [3]),
        ("10.0.0.3", [6, 7]),
        ("127.0.0.1", [8]),
        ("::1", [8]),
        ("3C-22-FB-01-02-03", [4, 5]),
        ("3c:22:fb:ff:ff:ff", []),
        ("INÊS'S PHONE", [4, 5]),
        ("inês", [4, 5]),
        ("library pc", [6]),
    ],
)
def test_the_search_box(filled, text, found):
    page = filled.get("/journal", q=text)
    assert (ids(page), total_of(page)) == (found, len(found))


@pytest.mark.parametrize("text", ["6tenrs", "6TE NRS", "Reference 6TE NRS", "Referência: 6te-nrs.", "ref=6TENRS"])
def test_a_reference_opens_its_entry(filled, text):
    assert "<h1>Reference 6TENRS</h1>" in filled.get("/journal", q=text)


def test_a_device_keeps_its_name_when_its_address_changes(filled):
    shown = text_of(filled.get("/journal"))
    assert (shown.count("Inês’s phone"), shown.count("Tablet"), shown.count("Library PC Everyone else")) == (2, 1, 1)
    entry = filled.get("/journal/5")
    assert f"Device Inês’s phone 10.0.0.6 · {PHONE} Group old name This group has been renamed" in text_of(entry)
    assert ids(filled.get(re.search(r'href="(/journal\?q=.*?)"', entry)[1])) == [4, 5]


def test_exports_do_not_have_the_device(filled):
    (entry,) = JournalQuery(filled.database).entries(Search({"id": 4}))
    assert entry["device"] == PHONE and not [name for name, form in export.FORMATS.items() if PHONE in form(entry)]


def test_the_form_keeps_every_filter_that_a_link_gave(filled):
    given = {"group": "old name", "category": "(none)", "reason": "paused", "action": "block", "kind": "visit"}
    given["period"] = "1000000000-9000000000"
    page = filled.get("/journal", **given)
    chosen = re.findall(r'(?s)<select name="(\w+)">(?:(?!</select>).)*?value="([^"]*)" selected', page)
    assert dict(chosen) == given and ids(page) == [5]


@pytest.mark.parametrize("value", ["0", "1", "9" * 18, "9999999999-000000", "\0", "[", "é" * 9000])
def test_odd_values_in_a_link_still_give_a_list(filled, value):
    for name in ("q", "at", "last", "before", "after", "reason", "period"):
        assert "<h1>Journal</h1>" in filled.get("/journal", **{"period": "30d", name: value})


def test_pages_lead_both_ways_and_say_where_they_are(empty):
    empty.add(*(finished(kind=kind) for _ in range(120) for kind in ("visit", "embed")))
    page, places = empty.get("/journal?kind=visit"), []
    for way in ("next", "next", "prev", "prev"):
        page = empty.get(html.unescape(re.search(f'rel="{way}" href="(.*?)"', page)[1]))
        places.append((re.search(r"\d+ to \d+ of \d+", page)[0], ids(page)[-1], page.count('class="button" rel=')))
    second = ("51 to 100 of 120", 139, 2)
    assert places == [second, ("101 to 120 of 120", 39, 1), second, ("1 to 50 of 120", 239, 1)]
    assert "1 to 50 of 240" in empty.get("/journal?before=1")


def test_an_entry_names_the_schedule_that_caused_it(empty, tmp_path):
    (tmp_path / "school").mkdir()
    verdict = decide(school_rules(tmp_path / "school"), "pupil", "https://facebook.com/").exchange.verdict
    long_detail = f"https://lists.test/{'a' * 600} has a.test; the schedule has mon-fri 08:00-15:00"
    empty.add(finished(verdict), finished(detail=long_detail))
    for number, site in enumerate(["facebook.com", "a.test"], 1):
        sentences = f"has {site}. The group’s schedule blocks this category at these times: mon-fri 08:00-15:00."
        assert sentences in text_of(empty.get(f"/journal/{number}"))


def test_an_address_typed_to_teach_the_model_outlasts_an_error(filled):
    filled.session.retry = Retry("teach", {"address": ["http://a.test/?page=2"]})
    assert 'value="http://a.test/?page=2"' in filled.get("/journal/8")
    assert 'value="http://a.test/"' in filled.get("/journal/8")
