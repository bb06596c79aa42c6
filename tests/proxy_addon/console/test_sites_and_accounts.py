"""Allowing a site, and who may do what."""

from contextlib import closing
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from lexgate.cli import app
from proxy_addon.console.app import ACTIONS, PAGES
from proxy_addon.console.owner_password import note_who_gives_the_password
from proxy_addon.filtering.exchange import FinishedExchange
from proxy_addon.filtering.request import decide_request
from proxy_addon.identity.passwords import hash_password
from proxy_addon.identity.principal import Principal
from proxy_addon.journal.writer import JournalWriter
from proxy_addon.net.addresses import parse_address
from tests.proxy_addon.console.conftest import FAMILY
from tests.support.filtering import request

ANA = "10.0.1.7"


def blocked(install, url, client=ANA):
    """Gives the reference."""
    exchange = decide_request(
        install.watcher.rules, Principal(parse_address(client)), request(url), datetime.now(UTC)
    ).exchange
    with closing(JournalWriter(install.database, lambda: install.settings)) as writer:
        writer.record(FinishedExchange(exchange, 403))
    return exchange.verdict.reference


@pytest.fixture
def teacher(install, tab):
    tab.get("/settings/accounts").send("/settings/accounts/add", name="Ms Silva", password="0123456789", groups="Ana")
    return install.tab("MS  silva ", "0123456789")


@pytest.mark.parametrize("url", ["http://www.chess.test/a", "https://www.video.test/shorts/1", "http://a.games.test/"])
def test_allowing_from_a_blocks_entry_opens_the_page(install, tab, url):
    assert "is allowed for Ana until" in tab.get("/journal", q=blocked(install, url)).send("/sites/allow").done
    assert install.verdict(url, ANA) == "allow allowed_site"


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("http://adult.test/", "always blocked"),
        ("http://a.test:25/", "A closed port"),
        ("https://dns.google/", "DNS over HTTPS"),
    ],
)
def test_where_allowing_cannot_help_the_entry_says_so(install, tab, url, why):
    page = tab.get("/journal", q=blocked(install, url))
    assert why in page.texts("section:last-of-type")[-1] and not page.soup.select('[action="/sites/allow"]')


@pytest.mark.parametrize(
    ("site", "why"), [("adult.test", "no allowed site overrides"), ("dns.google", "DNS over HTTPS")]
)
def test_a_site_that_would_stay_blocked_is_refused_with_the_form_as_typed(tab, site, why):
    page = tab.get("/sites").send("/sites/allow", site=site, group="Ana", duration="for a week")
    typed = page.fields("/sites/allow")
    assert why in page.errors["site"] and "No site is allowed" in page.text
    assert (typed["site"], typed["group"], typed["duration"]) == ([site], ["Ana"], ["for a week"])


def test_what_stays_blocked_inside_an_allowed_site_is_named(tab):
    page = tab.get("/sites").send("/sites/allow", site="chess.test")
    assert page.done and "For Ana, these stay blocked until they are allowed by name: www.chess.test" in page.warnings


@pytest.mark.parametrize("site", ["co.uk", "github.io", "https://video.test/watch?v=1"])
def test_what_opens_more_than_it_seems_to_is_asked_about_first(tab, site):
    page = tab.get("/sites").send("/sites/allow", site=site)
    assert "covers every" in page.errors["anyway"] and "No site is allowed" in page.text
    assert page.send("/sites/allow", anyway="on").done


def test_the_longer_of_two_allowances_stays_and_ending_one_twice_is_no_error(tab):
    for duration in ("for an hour", "for good", "for an hour"):
        page = tab.get("/sites").send("/sites/allow", site="a.test", duration=duration)
    assert "for longer already" in page.done and page.texts("tbody td:nth-child(3)") == ["For good"]
    other = tab.get("/sites")
    assert "has ended" in page.send("/sites/end").done and not other.send("/sites/end").faults


def test_with_no_groups_there_is_one_choice(install_with):
    assert install_with("# none").tab().get("/sites").texts("[name=group] option") == ["Every group"]


def test_a_teacher_looks_up_a_reference_and_allows_the_site_for_a_while(install, tab, teacher):
    reference = blocked(install, "http://games.test/chess")
    page = teacher.get("/sites", reference=f"Reference {reference[:3].lower()} {reference[3:]}")
    assert "http://games.test/chess" in page.text and ANA not in page.text
    assert page.texts("[name=duration] option")[-1] == "For a day" and page.texts("[name=group] option") == ["Ana"]
    page = page.send("/sites/allow")
    assert [install.verdict("http://games.test/", ANA), "Allowed by ms silva" in page.text] == [
        "allow allowed_site",
        True,
    ]
    assert "ms silva, " in tab.get("/settings/history").text and page.send("/sites/end").done


def test_a_block_follows_its_group_through_new_names(install, tab, teacher):
    own, other = blocked(install, "http://games.test/"), blocked(install, "http://adult.test/", "10.0.2.1")
    for group, name in (("others", "Year 9"), ("Ana", "others")):
        tab.get("/groups/members", group=group).send("/groups/members", name=name)
    assert "No block in your groups" in teacher.get("/sites", reference=other).faults
    assert {one.get("/sites", reference=own).fields("/sites/allow")["group"][0] for one in (tab, teacher)} == {"others"}
    tab.get("/groups/members", group="others").send("/groups/remove", sure="on")
    tab.get("/groups").send("/groups/add", name="Bento", age="13-15")
    assert tab.get("/sites", reference=own).send("/sites/allow").errors.keys() == {"group"}


def test_a_listed_adult_site_is_asked_about_and_then_shown_beside_the_groups_own_sites(install_with):
    tab = install_with(FAMILY.replace('always_block = "lists"', "").replace('"games"]', '"adult"]')).tab()
    page = tab.get("/sites").send("/sites/allow", site="adult.test")
    assert "list of adult sites" in page.errors["anyway"] and page.send("/sites/allow", anyway="on").done
    assert "even if blocked here: adult.test" in tab.get("/groups/sites", group="Ana").text


def test_a_teacher_can_do_nothing_else(install, tab, teacher):
    theirs = blocked(install, "http://adult.test/", "10.0.2.1")
    page = teacher.get("/sites", reference=theirs)
    assert (
        "adult.test" not in page.text and "No block in your groups" in page.faults and teacher.get("/").url == "/sites"
    )
    for wish in ({"group": ""}, {"group": "others"}, {"duration": "for good"}, {"site": "co.uk", "anyway": "on"}):
        assert page.send("/sites/allow", {"site": "a.test"} | wish).errors.keys() == {next(iter(wish))}

    number = tab.get("/sites").send("/sites/allow", site="b.test", group="Ana").fields("/sites/end")["id"][0]
    csrf = [("csrf", page.fields("/sites/allow")["csrf"][0])]
    assert "Only an administrator" in teacher.post("/sites/end", [*csrf, ("id", number)]).faults
    open_to_them = {"/", "/sites", "/password", "/{anything:path}", "/sites/allow", "/sites/end", "/sign-out"}
    assert {teacher.get(path.format(id=1, category="violence")).status for path in PAGES.keys() - open_to_them} == {403}
    assert {teacher.post(path.format(category="violence"), csrf).status for path in ACTIONS.keys() - open_to_them} == {
        403
    }


def test_a_change_to_an_account_applies_to_its_open_session(tab, teacher):
    def change(action, **fields):
        return tab.get("/settings/accounts").send(f"/settings/accounts/{action}", **fields)

    assert "is taken" in change("add", name="Admin", password="0123456789", role="administrator").errors["name"]
    refused = change("add", name="b", password="short")
    assert refused.errors.keys() == {"password", "groups"} and b'short"' not in refused.body
    change("save", role="administrator")
    assert teacher.get("/settings").status == 200
    own = [("csrf", teacher.get("/settings").fields("/settings")["csrf"][0]), ("name", "ms silva")]
    assert "Another administrator" in teacher.post("/settings/accounts/remove", own).faults
    change("remove")
    assert teacher.get("/sites").url.startswith("/sign-in")


def test_a_new_password_is_confirmed_and_ends_only_the_other_sessions(install, teacher):
    other = install.tab("ms silva", "0123456789")
    page = teacher.get("/password").send("/password", old="0123456789", new="another one", again="another 1")
    assert page.errors.keys() == {"again"}
    assert "is changed" in page.send("/password", old="0123456789", new="another one", again="another one").done
    assert (
        other.get("/sites").url.startswith("/sign-in")
        and install.tab("ms silva", "another one").get("/").url == "/sites"
    )


def reset(install, *options):
    (install.state / "ca").mkdir(exist_ok=True)
    return CliRunner().invoke(
        app, ["password", "--console", "--state-dir", str(install.state), *options], input="a new secret\n"
    )


def test_resetting_the_password_ends_a_lock_out_which_is_one_accounts_alone(install, teacher):
    page = install.tab(password="wrong").get("/sign-in")
    assert [page.send("/sign-in", password="wrong").status for _ in range(5)] == [403] * 4 + [429]
    assert page.send("/sign-in", name="ms silva", password="0123456789").url == "/sites"
    assert reset(install).exit_code == 0 and page.send("/sign-in", password="a new secret").url == "/"


def test_a_password_that_the_settings_give_is_not_said_to_have_changed(install_with):
    install = install_with(f'{FAMILY}[console]\npassword = "{hash_password("from the file")}"\n')
    assert "console.password gives" in str(reset(install, "--config", str(install.file)).exception)
    note_who_gives_the_password(install.state, install.file)
    assert "console.password gives" in str(reset(install).exception)
    tab = install.tab(password="from the file")
    csrf = tab.get("/settings").fields("/settings")["csrf"][0]
    fields = {"csrf": csrf, "old": "from the file", "new": "a new secret", "again": "a new secret"}
    assert "settings file gives" in tab.post("/password", list(fields.items())).faults


@pytest.mark.parametrize(
    ("site", "warning"),
    [("adult.test", "adult.test stays blocked"), ("chess.test", "by name: www.chess.test"), ("co.uk", "not one site")],
)
def test_a_terminal_gets_the_same_warnings(install, site, warning):
    (install.state / "ca").mkdir()
    options = "--state-dir", str(install.state), "--config", str(install.file)
    assert warning in CliRunner().invoke(app, ["review", "allow", site, *options]).output
