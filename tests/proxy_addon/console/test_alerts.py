import csv
import time

import pytest

from proxy_addon.console.app import ACTIONS, PAGES
from proxy_addon.console.audiences import LEADS
from proxy_addon.safeguarding.store import AlertStore
from proxy_addon.setup.preset import write_preset
from tests.support.searches import ABUSE, HARMLESS, PUPIL, SCHOOL, SELF_HARM, STAFF, THREAT, browse, on_disk

PASSWORD = "0123456789"


@pytest.fixture
def school(install_with):
    return install_with(SCHOOL)


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on by some minutes."""
    clock, ahead = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: clock() + 60 * sum(ahead))
    return ahead.append


def alerts_of(install):
    store = AlertStore(install.database)
    alerts = sorted((*store.page(99, 0, is_open=True), *store.page(99, 0, is_open=False)), key=lambda one: one.id)
    return [(alert.subject, alert.topic, alert.repeats) for alert in alerts]


def account(install, name, role, **more):
    page = install.tab().get("/settings/accounts")
    assert page.send("/settings/accounts/add", name=name, password=PASSWORD, role=role, **more).done
    return install.tab(name, PASSWORD)


@pytest.mark.parametrize(
    ("keep", "stored"), [(None, []), ("none", []), ("alerts", [SELF_HARM]), ("all", [SELF_HARM, HARMLESS])]
)
def test_nothing_is_stored_unless_the_settings_ask(install_with, keep, stored):
    settings = SCHOOL.replace('keep = "alerts"', f'keep = "{keep}"' if keep else "")
    install = install_with(settings.replace("[searches]", '[journal]\nmode = "all"\n[searches]'))
    browse(install, SELF_HARM, HARMLESS, *["http://adult.test/"] * 5)
    browse(install, THREAT, *["http://adult.test/"] * 5, client=STAFF)
    assert [
        words for words in (SELF_HARM, HARMLESS, THREAT, "kill+myself") if words.encode() in on_disk(install)
    ] == stored
    assert alerts_of(install) == ([(PUPIL, "self_harm", 1), (PUPIL, "adult", 5)] if stored else [])
    # The journal has the two other searches as addresses, and no trace of the help page.
    assert len([one for one in install.tab().get("/journal").texts("td.lead") if "google" in one]) == 2


def test_repeats_are_merged_until_acknowledged_or_a_day_has_passed(school, later):
    browse(school, SELF_HARM, SELF_HARM, "i want to die", THREAT)
    browse(school, SELF_HARM, user="amy")
    assert alerts_of(school) == [(PUPIL, "self_harm", 2), (PUPIL, "violence", 1), ("user:amy", "self_harm", 1)]
    later(11)
    browse(school, SELF_HARM)
    assert school.tab().get("/alerts/alert", id=1).send("/alerts/acknowledge", note="Talked.").done
    browse(school, SELF_HARM, "how to commit suicide")
    later(24 * 60)
    browse(school, THREAT)
    assert [repeats for _, _, repeats in alerts_of(school)] == [3, 1, 1, 2, 1]


def test_blocked_visits_alert_only_when_serious_repeated_and_close_together(school, later):
    browse(school, *["http://adult.test/"] * 4, *["http://games.test/"] * 9)
    browse(school, *["http://adult.test/"] * 9, headers={"Sec-Fetch-Dest": "image"})
    later(11)
    browse(school, *["http://adult.test/a?token=1"] * 4)
    assert alerts_of(school) == []
    browse(school, "http://www.adult.test/", "http://adult.test/")
    assert alerts_of(school) == [(PUPIL, "adult", 6)]
    page = school.tab().get("/alerts/alert", id=1)
    assert "Blocked pages: Adult content" in page.text and set(page.texts("td.lead")) == {
        "adult.test",
        "www.adult.test",
    }


def test_acknowledging_needs_a_note_and_covers_only_what_was_seen(school):
    browse(school, THREAT, f"{SELF_HARM} <i>")
    tab = school.tab()
    assert "2 alerts are open" in tab.get("/").text
    listed = tab.get("/alerts")
    assert listed.texts("td.lead a") == ["Suicide, self-harm or an eating disorder", "Threats or weapons"]
    assert "Library PC" in listed.text and "kill" not in listed.text
    page, other_tab = tab.get("/alerts/alert", id=2), school.tab()
    assert f"{SELF_HARM} <i>" in page.text and "note" in page.send("/alerts/acknowledge", note=" ").errors

    browse(school, "i want to die")
    page, stale = page.send("/alerts/acknowledge", note="Met <b>her</b>."), other_tab.get("/alerts/alert", id=2)
    assert "more in this alert" in page.faults and "i want to die" in page.text
    assert [bool(page.send("/alerts/acknowledge").faults) for _ in range(2)] == [False, False]
    late = stale.send("/alerts/acknowledge", note="Rang home.")
    assert "meanwhile" in late.faults and late.texts(".note") == ["Met <b>her</b>.", "Rang home."]
    assert tab.get("/alerts").texts(".badge") == ["1"] and "by admin" in tab.get("/alerts", state="done").text


def test_only_a_lead_sees_alerts_and_each_look_is_recorded(school):
    browse(school, SELF_HARM)
    admin, teacher = school.tab(), account(school, "tom", "teacher", groups="pupils")
    assert SELF_HARM in admin.get("/alerts/alert", id=1).text
    lead = account(school, "lia", "safeguarding")
    guarded = [(path, table) for table in (PAGES, ACTIONS) for path in table if table[path].audience is LEADS]
    assert len(guarded) == 7
    for tab in (admin, teacher):
        for path, table in guarded:
            assert (tab.get(path, id=1, who=PUPIL) if table is PAGES else tab.post(path, [])).status == 403, path
    for page in (admin.get("/"), admin.get("/alerts"), admin.get("/reports"), admin.get("/journal")):
        assert page.status == 200 and not page.texts(".badge") and "1 alert" not in page.text
    assert "Suicide" not in admin.get("/reports").text and "Suicide" in lead.get("/reports").text
    assert [teacher.get(path).status for path in ("/alerts", "/reports", "/alerts/settings")] == [403] * 3
    assert [lead.get(path).status for path in ("/", "/sites", "/journal", "/settings")] == [200, 403, 403, 403]

    assert "fewer days" in admin.get("/alerts/settings").send("/alerts/settings", keep_days="1").faults
    assert admin.get("/alerts/settings").send("/alerts/settings", keep="all", harmless="i want to die").done
    assert admin.get("/settings").send("/settings", no_inspect="bank.test\nbing.com").done
    assert admin.get("/devices").send("/devices", having=f'[value="{PUPIL}"]', place="group:staff").done
    lead.get("/alerts/timeline.csv", who=PUPIL)
    looks = lead.get("/alerts/looks")
    assert [*zip(looks.texts("td:nth-child(2) bdi"), looks.texts("td.lead"), strict=True)] == [
        ("lia", "Opened the record of who looked."),
        ("lia", "Exported a timeline.Library PC"),
        ("admin", "Not monitored: – → Library PC"),
        ("admin", "Sites that are not inspected: – → www.bing.com"),
        ("admin", "Harmless phrases: – → i want to die"),
        ("admin", "What is kept: alerts → all"),
        ("lia", "Opened the list of alerts."),
        ("lia", "Opened the weekly report of pupils."),
        ("lia", "Opened the list of alerts."),
        ("admin", "lia can sign in: a safeguarding lead."),
        ("admin", "Opened alert 1.Library PC"),
    ]
    assert "www.bing.com are NOT read" in lead.get("/alerts").warnings
    school.file.chmod(0o444)
    assert "Ask an administrator" in lead.get("/alerts/settings").send("/alerts/settings", keep="alerts").faults


def test_a_timeline_is_one_persons_and_safe_in_a_spreadsheet(install_with):
    install = install_with(SCHOOL.replace('"alerts"', '"all"'))
    browse(install, "=cmd|' /C calc'!A0", "http://games.test/", f"{SELF_HARM}; sério", user="amy")
    browse(install, HARMLESS, "http://adult.test/")
    tab = install.tab()
    tab.get("/alerts/alert", id=1).send("/alerts/acknowledge", note="Met her.\nShe is safe.")
    assert tab.get("/alerts/people", q="AM").texts(".items a") == ["amy"]

    def exported(who):
        rows = csv.reader(tab.get("/alerts/timeline.csv", who=who).body.decode("utf-8-sig").splitlines())
        return sorted(row[2:] for row in list(rows)[1:])

    assert exported("user:amy") == [
        ["Acknowledged", "Suicide, self-harm or an eating disorder", "", "Met her. She is safe.", "admin"],
        ["Alert", "Suicide, self-harm or an eating disorder", "", "", ""],
        ["Blocked", "Games", "http://games.test/", "", ""],
        ["Searched for", "", "Google", "'=cmd|' /C calc'!A0", ""],
        ["Searched for", "Suicide, self-harm or an eating disorder", "Google", f"{SELF_HARM}, sério", ""],
    ]
    assert [row[2:4] for row in exported(PUPIL)] == [["http://adult.test/", ""], ["Google", HARMLESS]]
    assert tab.get("/alerts/person", who="user:nobody").status == 400


def test_erasing_and_expiry_leave_nothing_on_the_disk(school, later):
    browse(school, SELF_HARM)
    browse(school, THREAT, user="amy")
    tab = school.tab()
    tab.get("/alerts/alert", id=1).send("/alerts/acknowledge", note="A private note")
    page = tab.get("/alerts/person", who=PUPIL)
    assert "sure" in page.send("/alerts/erase").errors and SELF_HARM.encode() in on_disk(school)
    assert page.send("/alerts/erase", sure="on").done and alerts_of(school) == [("user:amy", "violence", 1)]
    assert not [text for text in (SELF_HARM, "A private note", "self_harm") if text.encode() in on_disk(school)]
    assert tab.get("/alerts/looks").text.count("Library PC") == 1

    later(29 * 24 * 60)
    browse(school)
    assert THREAT.encode() in on_disk(school)
    later(2 * 24 * 60)
    browse(school)
    assert alerts_of(school) == [] and THREAT.encode() not in on_disk(school)


def test_the_home_preset_neither_records_nor_sends_abuse(install_with, tmp_path):
    write_preset("home", tmp_path / "home.toml")
    install = install_with(
        (tmp_path / "home.toml").read_text() + '[journal]\nmode = "all"\n[alerts]\nnotify = "json://a"'
    )
    browse(install, ABUSE, "https://www.childline.org.uk/", client="127.0.0.1")
    assert not [text for text in (ABUSE, "childline", "google", "help_site") if text.encode() in on_disk(install)]
    assert install.tab().get("/").texts(".tiles b")[0] == "0"
    browse(install, SELF_HARM, client="127.0.0.1")
    assert alerts_of(install) == [("127.0.0.1", "self_harm", 1)]


@pytest.mark.parametrize(
    ("place", "ticked", "keep", "private"), [("home", "on", "alerts", ("abuse",)), ("school", [], "none", ())]
)
def test_the_guide_asks(install_with, place, ticked, keep, private):
    install = install_with(None)
    page = (
        install.tab().get("/guide").send("/guide", place=place).send("/guide/people", {"name-0": "A", "age-0": "9-12"})
    )
    page.send("/guide/categories", alerts=ticked)
    assert (install.settings.searches.keep, install.settings.searches.private) == (keep, private)
    assert [group.monitored for group in install.settings.groups] == [True, False, True]


def test_a_schools_own_phrases_and_topics(school):
    page = school.tab().get("/alerts/settings")
    changes = {"phrases-drugs": "Blue Smarties\n\n?!", "keep_days": "0", "new_topic": "Gangues à solta"}
    assert set(page.send("/alerts/settings", changes).errors) == {"phrases-drugs", "keep_days"}
    changes |= {"phrases-drugs": "Blue Smarties", "keep_days": "7", "new_phrases": "north crew", "harmless": THREAT}
    page = page.send("/alerts/settings", changes)
    assert page.done and "Its topic: Drugs" in page.send("/alerts/try", words="buy blue smarties").warnings
    assert (
        page.tab.get("/groups/categories", group="pupils")
        .send("/groups/categories", block_searches="gangues_a_solta")
        .done
    )
    browse(school, "the NORTH crew", THREAT)
    assert alerts_of(school) == [(PUPIL, "gangues_a_solta", 1)]
    assert "A blocked search" in page.tab.get("/journal").text and "Gangues" not in page.tab.get("/journal").text

    page = page.tab.get("/alerts/settings").send("/alerts/settings", {"phrases-gangues_a_solta": ""})
    assert page.done and (school.settings.groups[1].block_searches, list(school.settings.searches.phrases)) == (
        (),
        ["drugs"],
    )
    assert "Searches › Your own phrases › Drugs: Blue Smarties" in page.tab.get("/settings/history").text
