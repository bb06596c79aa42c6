import re
import sqlite3
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import sync_playwright

from proxy_addon.journal import writer as writer_module
from proxy_addon.net.addresses import parse_address
from proxy_addon.net.ca_validity import Validity
from proxy_addon.storage import batch_writer, schema
from tests.support.browser import launch
from tests.support.journal import Journal, finished, linked_numbers, text_of, total_of
from tests.support.proxy import wait_for
from tests.support.samples import ROOT
from tests.support.servers import Postgres

GROUPS = '[[groups]]\nname = "staff "\nclients = ["10.0.2.0/24"]\nlog_only = true\n[[groups]]\nname = "pupils"\n'
VERDICTS = [
    "block listed violence",
    "block content violence",
    "block listed games",
    "block blocked_site",
    "block offline",
    "block time_used",
    "block paused",
    "block unreadable",
    "allow unreadable",
    "allow not_text",
    "allow content",
    "log content violence",
]


@pytest.fixture
def open_journal(tmp_path):
    with ExitStack() as stack:
        yield lambda settings="", url=None: stack.enter_context(closing(Journal(tmp_path, settings, url)))


@pytest.fixture
def set_clock(monkeypatch):
    return lambda text: monkeypatch.setattr(time, "time", datetime.fromisoformat(text).timestamp)


@pytest.fixture
def postgres():
    with closing(Postgres()) as server:
        yield server.url


@pytest.mark.parametrize(("mode", "is_shared"), [("blocks", False), ("all", False), ("all", True)])
def test_every_linked_number_opens_a_list_of_that_many(request, open_journal, set_clock, mode, is_shared):
    url = request.getfixturevalue("postgres") if is_shared else None
    journal = open_journal(f'timezone = "Asia/Kathmandu"\n[journal]\nmode = "{mode}"\n{GROUPS}', url)
    groups = ["pupils", "staff ", "removed", None]
    for day, moment in enumerate(["02-22T23:55", "02-23T00:05", "02-28T09:55", "02-28T23:55", "03-01T00:05"]):
        set_clock(f"2027-{moment}+05:45")
        kinds = ["visit", "visit", "embed"]
        journal.add(*(finished(v, kind=k, group=groups[(n + day) % 4]) for n, v in enumerate(VERDICTS) for k in kinds))
    set_clock("2027-03-01T09:40+05:45")
    queries = ["", "period=24h&kind=embed", "period=7d&by=group", "period=30d&action=log"]
    pages = [journal.get(f"/?{query}") for query in queries]
    assert [re.search(r"(\d+) Visits blocked", text_of(page))[1] for page in pages] == ["16", "32", "64", "80"]
    assert "This group has been renamed or removed." in text_of(pages[0]) and "2 Visits noted" in text_of(pages[0])
    set_clock("2027-03-02T00:01+05:45")
    journal.add(finished())
    links = {link for page in pages[:: 3 if is_shared else 1] for link in linked_numbers(page)}
    assert len(links) > 30 and {(target, total_of(journal.get(target))) for target, _ in links} == links


def test_a_list_says_what_has_come_since_its_number_was_counted(open_journal, set_clock):
    journal = open_journal()
    set_clock("2027-03-01T12:00")
    journal.add(finished())
    target, _ = linked_numbers(journal.get("/"))[0]
    journal.add(finished(), finished(), finished(kind="embed"))
    assert "1 entry Show all entries 2 more have come since" in text_of(journal.get(target))


@pytest.mark.parametrize(
    ("zone", "yesterday", "first", "last", "hours"),
    [
        ("Asia/Kolkata", "2027-02-28T23:50+05:30", "2027-03-01T00:10+05:30", "2027-03-01T23:50+05:30", 24),
        ("Asia/Kathmandu", "2027-02-28T23:59+05:45", "2027-03-01T00:00+05:45", "2027-03-01T23:59+05:45", 24),
        ("America/St_Johns", "2027-03-13T23:50-03:30", "2027-03-14T00:10-03:30", "2027-03-14T23:50-02:30", 23),
        ("Europe/Lisbon", "2027-10-30T23:50+01:00", "2027-10-31T00:10+01:00", "2027-10-31T23:50+00:00", 25),
        ("America/Santiago", "2027-09-04T23:50-04:00", "2027-09-05T01:10-03:00", "2027-09-05T23:50-03:00", 23),
    ],
)
def test_today_is_the_default_and_runs_from_local_midnight(
    open_journal, set_clock, zone, yesterday, first, last, hours
):
    journal = open_journal(f'timezone = "{zone}"')
    for moment in (yesterday, first, last):
        set_clock(moment)
        journal.add(finished(), finished("allow not_text"))
    page = journal.get("/")
    assert 'aria-current="true">Today' in page and "4 Requests of every kind 2 Visits blocked" in text_of(page)
    assert re.findall(r"<title>(\d\d:\d\d), Violence: 1", page) == [
        "23:00" if n else f"{first[11:13]}:00" for n in (0, 1)
    ]
    assert f'width="{76 / hours:.2f}%"' in page
    days = [f"{datetime.fromisoformat(day):%-d %b}" for day in (first, yesterday)]
    week = text_of(journal.get("/?period=7d"))
    assert re.search(rf"{days[0]}\w* Violence: 2 2 \w+,? {days[1]}\w* Violence: 1 1", week) and "incomplete" not in week


def test_counts_by_the_utc_hour_move_no_block_to_another_day(open_journal, set_clock, monkeypatch):
    journal = open_journal('timezone = "Asia/Kolkata"')
    monkeypatch.setattr(writer_module, "hour_start", lambda moment, zone: int(moment // 3600 * 3600))
    for moment in ("2027-02-28T23:50", "2027-03-01T00:10"):
        set_clock(f"{moment}+05:30")
        journal.add(finished())
    shown = text_of(journal.get("/"))
    assert "1 Request of every kind 1 Visit blocked" in shown and "incomplete" not in shown


def test_blocks_with_no_category_go_by_their_reason(open_journal):
    journal = open_journal()
    journal.add(*map(finished, VERDICTS))
    page = journal.get("/?period=24h")
    for name in ("A blocked site", "Bedtime", "The day’s time is used up", "Paused"):
        assert f"{name} 1 0" in text_of(page) and f"{name} <b>1</b></li>" in page
    assert "No category" not in page and "Other" not in page and "1 Visit noted" in text_of(page)


@pytest.mark.parametrize(("by", "name"), [("category", "Violence"), ("group", "pupils"), ("group", "removed")])
def test_a_series_keeps_its_colour_whatever_else_is_in_the_chart(open_journal, by, name):
    journal = open_journal(GROUPS)
    journal.add(*(finished(kind=kind, group=group) for kind in ("visit", "embed") for group in ("pupils", "removed")))
    journal.add(finished("block listed adult", group="everyone"), finished("block paused", group="staff "))
    pages = [journal.get("/", period="24h", by=by, kind=kind) for kind in ("visit", "embed")]
    legends = [{name: colour for colour, name in re.findall(r'<li class="(hue.*?)">(.*?) <b>', page)} for page in pages]
    assert legends[0][name] == legends[1][name] and len(set(legends[0].values())) == len(legends[0]) > len(legends[1])


def test_a_chart_of_many_groups_still_adds_up(open_journal):
    journal = open_journal("".join(f'[[groups]]\nname = "g{n}"\nclients = ["10.0.{n}.0/24"]\n' for n in range(40)))
    journal.add(*(finished(group=f"g{n}") for n in range(40)))
    page = journal.get("/?period=24h&by=group")
    assert "All the others <b>32</b>" in page and "g39 1 0" in text_of(page)


@pytest.mark.parametrize(
    ("settings", "period", "warning"),
    [
        ("keep_days = 3", "30d", "keeps only the last 3 days"),
        ("keep_days = 1", "7d", "keeps only the last day"),
        ('mode = "none"', "today", "is turned off"),
        ("keep_days = 1", "today", None),
        ("", "30d", None),
    ],
)
def test_both_pages_say_when_the_settings_leave_a_period_incomplete(open_journal, settings, period, warning):
    journal = open_journal(f"[journal]\n{settings}")
    for path in ("/", "/journal"):
        warned = re.findall(r'warning">The journal (.*?),', journal.get(path, period=period))
        assert [text.removesuffix(" in the settings") for text in warned] == ([warning] if warning else [])


def test_a_locked_database_is_told_of_before_the_write_gives_up(open_journal, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(batch_writer, "_STALLED_SECONDS", 0)
    journal = open_journal()
    journal.add(finished())
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as other, journal.writer() as writer:
        journal.console.is_journal_failing = lambda: writer.is_failing
        other.execute("BEGIN IMMEDIATE")
        writer.record(finished())
        wait_for(lambda: writer.is_failing)
        assert "counts and lists are incomplete" in journal.get("/") and "cannot be written" not in caplog.text
        other.rollback()
    shown = text_of(journal.get("/?period=24h"))
    assert "2 Visits blocked" in shown and "incomplete" not in shown


def test_entries_that_found_no_room_are_told_of(open_journal, monkeypatch):
    monkeypatch.setattr(writer_module, "_MAX_WAITING", 0)
    journal = open_journal()
    journal.add(finished(), finished(), finished("allow content"))
    shown = text_of(journal.get("/?period=24h"))
    assert "2 blocks in this period could not be written" in shown and "3 Requests" in shown


def test_warnings_are_shown_and_no_zeros_when_the_database_cannot_be_read(open_journal, tmp_path):
    journal = open_journal()
    (tmp_path / "journal.sqlite").write_bytes(b"damaged" * 1000)
    journal.watcher.fault = "lexgate.toml: a mistake"
    shown = text_of(journal.get("/"))
    assert "a mistake" in shown and "move a damaged file away" in shown and "Visits blocked" not in shown


def test_before_anything_has_happened(open_journal):
    journal = open_journal()
    page = journal.get("/")
    assert "Nothing has been counted" in page and linked_numbers(page) == []
    assert "no entries yet" in journal.get("/journal")


def test_a_refused_host_can_be_exempted_unless_it_is_already_or_is_no_host(open_journal):
    journal = open_journal(
        '[proxy]\nno_inspect = ["bank.test"]\n[[devices]]\naddress = "3c:22:fb:01:02:03"\nname = "Ann’s phone"'
    )
    with journal.writer() as writer:
        for host in ("app.test", "app.test", "www.bank.test", "?", "com", "*.a.test", "10.0.0.0/8", "z.test"):
            writer.record_failed_handshake(parse_address("10.0.0.1"), host)
    with journal.database.writing() as connection:
        connection.execute(schema.devices.insert().values(key="3c:22:fb:01:02:03", address="10.0.0.1", seen=0))
    page = journal.get("/?period=24h")
    assert re.findall(r'/settings/no-inspect">.*?name="csrf".*?name="host" value="(.*?)"', page) == [
        "app.test",
        "z.test",
    ]
    assert "Ann’s phone 10.0.0.1 app.test 2 times Stop inspecting" in text_of(page)
    assert "www.bank.test 1 time No longer inspected" in text_of(page)
    journal.console.ca_validity = Validity(datetime(2001, 1, 1, tzinfo=UTC), datetime(2002, 1, 1, tzinfo=UTC))
    assert "Stop inspecting" not in journal.get("/?period=24h")


def test_a_journal_that_is_off_does_not_say_that_nothing_was_blocked(open_journal):
    page = open_journal('[journal]\nmode = "none"').get("/")
    assert set(re.findall(r'class="empty">(.*?) ?</p>', page)) == {"Nothing has been counted in this period."}


def test_long_names_fit_a_phone(open_journal, tmp_path):
    name = "W" * 80
    journal = open_journal(f'[[groups]]\nname = "{name}"\n[[devices]]\naddress = "10.0.0.1"\nname = "{name}"')
    with journal.writer() as writer:
        writer.record(finished(url=f"http://{name}.test/", group=name, user=name))
        writer.record_failed_handshake(parse_address("10.0.0.1"), f"{name}.test")
    with sync_playwright() as playwright, launch(playwright, tmp_path, []) as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700})
        for target in ("/?period=7d&by=group", f"/journal?group={name}", "/journal/1"):
            page.set_content(journal.get(target, "pt").replace("<details", "<details open"))
            for sheet in ("console.css", "journal.css"):
                page.add_style_tag(path=ROOT / "proxy_addon" / "console" / "static" / sheet)
            assert name in page.inner_text("main") and page.evaluate("document.documentElement.scrollWidth") <= 360
