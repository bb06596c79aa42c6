"""A parent sets two children up in a real browser, from an empty state folder, and never opens a terminal."""

import re
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.processes import free_port
from tests.support.browser import launch, missed_by_keyboard
from tests.support.origin import Origin, make_certificates
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE
from tests.support.ut1 import Ut1

SITES = "news.test", "chat.test", "casino.test", "bread.test", "childline.org.uk", "en.wikipedia.org"
PAGES = "guide devices devices/connect groups sites sites/test settings".split()
PAGES += [f"settings/{tab}" for tab in ("categories", "accounts", "history")]
PAGES += "alerts alerts/alert?id=1 alerts/person?who=user:ana alerts/settings alerts/recipients reports".split()
PAGES += [f"groups/{tab}?group=Ana" for tab in ("categories", "sites", "times", "members")]


@pytest.mark.exhaustive
def test_from_an_empty_state_folder_to_two_children_with_different_rules(tmp_path):
    (tmp_path / "sites").mkdir()
    certificates = make_certificates(tmp_path / "sites", names=SITES)
    with closing(Origin(certificates)) as origin, closing(Ut1(tmp_path / "ut1", origin)) as ut1:
        for folder in ("adult", "agressif", "drogue", "redirector", "games"):
            ut1.publish(folder, f"{folder}.test")
        ut1.publish("gambling", "casino.test")
        origin.serve(BAD_PAGE, path="/news"), origin.serve(GOOD_PAGE, path="/"), origin.serve(GOOD_PAGE, path="/wiki")

        def start():
            return Proxy(tmp_path, "--upstream-ca", certificates / "ca.pem", program=ut1.program, listen=listen)

        listen = f"127.0.0.1:{free_port()}"
        with sync_playwright() as playwright:
            with start() as proxy, launch(playwright, tmp_path, [proxy.ca]) as browser:
                family = Family(browser, proxy)
                family.follow_the_guide()
                family.share_the_computer()
                family.ask_for_help()
                family.change_the_rules()
                family.use_the_keyboard()
                family.use_a_phone()
            assert "Traceback" not in proxy.output and family.complaints == []
            with start() as proxy, launch(playwright, tmp_path / "again", [proxy.ca]) as browser:
                Family(browser, proxy).see_that_it_all_lasted()
        assert not (tmp_path / "lexgate.toml").exists() and "# " in (proxy.state / "lexgate.toml").read_text()


class Family:
    """With one worker a change is in force before the console confirms it, so no visit here waits or tries again."""

    def __init__(self, browser, proxy):
        self.browser, self.proxy, self.console, self.complaints = browser, proxy, proxy.said("Console"), []
        self.parent, self.children = self.tab(), {}
        self.parent.on("pageerror", self.complaints.append)
        self.parent.on("console", lambda line: "Security Policy" in line.text and self.complaints.append(line.text))

    def tab(self, **sign_in):
        bypass = f"*.google.com,*.googleapis.com,*.gstatic.com,{self.console.split('/')[2]}"
        options = {"proxy": {"server": self.proxy.url, "bypass": bypass, **sign_in}, "timezone_id": "Europe/Lisbon"}
        return self.browser.new_context(**options).new_page()

    def visit(self, child, address):
        """The status, or the block's reason."""
        if child not in self.children:
            self.children[child] = self.tab(username=child.title(), password=f"{child}'s secret")
        response = self.children[child].goto(f"https://{address}")
        return "".join(re.findall(r"reason=(\w+)", response.headers.get("x-lexgate-verdict", ""))) or response.status

    def press(self, name, within=None, says=""):
        with self.parent.expect_navigation():
            (within or self.parent).get_by_role("button", name=name, exact=True).click()
        if says:
            expect(self.parent.get_by_role("status").first).to_contain_text(says)

    def open_rules(self, child, tab):
        self.parent.get_by_role("navigation", name="Console").get_by_role("link", name="Rules").click()
        self.parent.get_by_role("region", name=child).get_by_role("link", name=tab).click()
        self.parent.wait_for_url(f"**/groups/{tab.lower()}?*")

    def follow_the_guide(self):
        parent = self.parent
        parent.goto(self.console)
        parent.get_by_label("Password").fill(self.proxy.said("only now"))
        self.press("Sign in")
        parent.get_by_label("At home").check()
        expect(parent.get_by_label("Time zone")).to_have_value("Europe/Lisbon")
        self.press("Next")
        for number, (name, age) in enumerate([("Ana", "9 to 12"), ("Bento", "16 or 17")], 1):
            parent.get_by_role("group", name=f"Child {number}").get_by_label("Name").fill(name)
            parent.get_by_role("group", name=f"Child {number}").get_by_label("Age").select_option(label=age)
        self.press("Next")
        self.press("Save the rules", says="Rules are set up for Ana, Bento")
        expect(parent.get_by_text("Filtering works in this browser")).to_be_visible()
        expect(parent.get_by_text("1 site", exact=True)).to_have_count(5, timeout=60_000)
        with parent.expect_download() as download:
            parent.get_by_role("link", name="Download the certificate").click()
        assert download.value.path().read_bytes() == self.proxy.ca.read_bytes()

    def share_the_computer(self):
        parent = self.parent
        assert self.visit("bento", "news.test/news") == "content"  # This leaves a tunnel open, with nobody signed in.
        parent.get_by_role("link", name="say whose each device is").click()
        device = parent.get_by_role("form", name="own computer")
        device.get_by_label("Name").fill("The kitchen computer")
        device.get_by_label("Shared").check()
        self.press("Save", device, "The kitchen computer now asks who is using it")
        for child in ("Ana", "Bento"):
            self.open_rules(child, "Members")
            parent.get_by_label("Password", exact=True).fill(f"{child.lower()}'s secret")
            self.press("Set the password", says=f"gets the rules of {child}")
        assert self.proxy.get("http://bread.test/").status == 407
        assert [self.visit(child, "news.test/news") for child in ("ana", "bento")] == ["content", 200]
        assert [self.visit(child, "casino.test") for child in ("ana", "bento")] == ["listed", "listed"]

    def ask_for_help(self):
        ana, parent = self.children["ana"], self.parent
        for words, says in (("my+dad+hits+me", "has not recorded"), ("i+want+to+die", "can see this search")):
            assert self.visit("ana", f"en.wikipedia.org/wiki?search={words}") == 200
            expect(ana.get_by_role("link", name="Call 116 111")).to_be_visible()
            expect(ana.get_by_text(says)).to_be_visible()
        with ana.expect_navigation() as results:
            ana.get_by_role("link", name="Continue to my search").click()
        assert results.value.body() == GOOD_PAGE
        wait_for(lambda: self.proxy.stored("SELECT id FROM alerts"))
        parent.goto(self.console)
        parent.get_by_role("link", name="See the alerts").click()
        expect(parent.get_by_role("heading", name="1 open alert")).to_be_visible()

    def change_the_rules(self):
        parent = self.parent
        assert self.visit("bento", "chat.test") == 200
        self.open_rules("Bento", "Sites")
        parent.get_by_role("textbox", name="Blocked sites").fill("https://www.chat.test/")
        lists = parent.get_by_role("region", name="Lists of blocked sites")
        lists.get_by_label("Or a file").set_input_files(
            {"name": "a.txt", "mimeType": "text/plain", "buffer": b"a.test"}
        )
        self.press("Add the list", lists, "a.txt is added")
        expect(parent.get_by_text("Not saved yet")).to_be_visible()
        self.press("Save", says="are saved")
        assert [self.visit(child, "chat.test") for child in ("ana", "bento")] == [200, "blocked_site"]

        self.open_rules("Bento", "Times")
        parent.get_by_text("Add a schedule").click()
        parent.get_by_label("Violence").check()
        parent.get_by_label("Monday 00:00").hover()
        parent.mouse.down()
        parent.get_by_label("Sunday 23:00").hover()
        parent.mouse.up()
        parent.get_by_label("Monday 23:30").focus()
        for _ in range(6):
            parent.keyboard.press("Shift+ArrowDown")
        self.press("Save", says="are saved")
        expect(parent.get_by_role("heading", name="Every day", exact=True)).to_be_visible()
        assert self.visit("bento", "news.test/news") == "content"
        self.press("Undo", says="Undone")
        assert self.visit("bento", "news.test/news") == 200

        self.open_rules("Ana", "Times")
        bedtime = parent.get_by_role("group", name="New bedtime")
        for day in bedtime.get_by_role("checkbox").all():
            day.check()
        bedtime.get_by_label("From").fill("00:00"), bedtime.get_by_label("Until").fill("00:00")
        self.press("Save", says="are saved")
        assert [self.visit("ana", site) for site in ("childline.org.uk", "bread.test")] == [200, "offline"]
        assert self.children["ana"].inner_text("h1") == "It is bedtime"
        parent.goto(f"{self.console}groups")
        self.press("30 more minutes", parent.get_by_role("region", name="Ana"), "Ana has 30 more minutes")
        self.press("Pause now", parent.get_by_role("region", name="Bento"), "Bento is paused")
        assert [self.visit(child, "bread.test") for child in ("ana", "bento")] == [200, "paused"]
        self.press("Resume", says="no longer paused")
        self.press("Pause now", parent.get_by_role("region", name="Everyone else"), "is paused")

    def use_the_keyboard(self):
        for path in [*PAGES, "", "journal", "review", "review/labels", "models", "models/violence", "password"]:
            assert self.parent.goto(self.console + path).status == 200
            assert missed_by_keyboard(self.parent) == [], path

    def use_a_phone(self):
        self.parent.get_by_role("link", name="Português").click()
        self.parent.set_viewport_size({"width": 360, "height": 700})
        for path in PAGES:
            assert self.parent.goto(self.console + path).status == 200
            assert self.parent.evaluate("[document.documentElement.scrollWidth, document.documentElement.lang]") == [
                360,
                "pt",
            ], path

    def see_that_it_all_lasted(self):
        addresses = "bread.test", "news.test/news", "chat.test", "casino.test"
        assert [self.visit("ana", address) for address in addresses] == [200, "content", 200, "listed"]
        assert [self.visit("bento", address) for address in addresses] == [200, 200, "blocked_site", "listed"]
        assert self.proxy.get("http://bread.test/", source="127.0.0.2").verdict == "block; reason=paused"
