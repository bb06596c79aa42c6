import html
import re
import socket
import stat

import pytest

from tests.support.browser import chromium
from tests.support.console import Console
from tests.support.proxy import Proxy, lexgate, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE, MISSED_PAGE, PLAY, page

MARKUP = """Act <img src=x onerror="document.title='ran'"> &amp; </title><script>alert(1)</script> {{7*7}}"""
PAGES = ["/", "/journal", "/review", "/review/labels", "/sites", "/models", "/models/violence", "/password"]
GROUPS = '[[groups]]\nname = "staff"\nclients = ["127.0.0.9"]\n[[groups]]\nname = "<i>pupils"\n'


@pytest.mark.exhaustive
def test_in_a_browser_blocked_reported_reviewed_retrained_allowed_and_rolled_back(tmp_path, tls_origin, certificates):
    body = page(PLAY).replace("<title>Notes for the school play", f"<title>{html.escape(MARKUP)}")
    url, violent = tls_origin.serve(body.encode()), tls_origin.serve(BAD_PAGE)
    options = "--upstream-ca", certificates / "ca.pem"
    with Proxy(tmp_path, *options, settings=GROUPS) as proxy, chromium(proxy, tmp_path) as pupil:
        assert pupil.goto(url).status == 403
        reference = pupil.inner_text(".reference")
        pupil.get_by_role("button", name="This is wrong").click()
        assert pupil.inner_text("h1") == "Thank you"
        assert [request.path for request in tls_origin.requests if "lexgate" in request.path] == []

        admin, console, complaints = pupil.context.browser.new_context().new_page(), proxy.said("Console"), []
        admin.on("console", lambda message: complaints.append(message.text) if message.type == "error" else None)
        admin.on("request", lambda request: None if request.url.startswith(console) else complaints.append(request.url))

        def shows_the_title_as_text():
            return MARKUP in admin.inner_text("main") and not admin.locator("main :is(img[src=x], script, i)").count()

        admin.goto(f"{console}journal")
        admin.get_by_label("Password").fill(proxy.said("only now"))
        admin.keyboard.press("Enter")
        wait_for(proxy.stored)
        admin.get_by_role("searchbox").fill(reference.lower())
        admin.keyboard.press("Enter")
        admin.wait_for_url(re.compile(r"/journal/\d+"))
        assert re.search(r"above the threshold of\s0\.\d+.*\bshot\s+\d\.\d\d", admin.inner_text("main"), re.DOTALL)

        admin.get_by_role("link", name="Review 1").click()
        admin.wait_for_url("**/review")
        assert shows_the_title_as_text() and "was shot" in admin.locator("mark").all_inner_texts()
        admin.keyboard.press("n")
        admin.get_by_text("Nothing is waiting").wait_for()
        admin.get_by_role("link", name="Labels").click()
        assert shows_the_title_as_text()

        admin.goto(f"{console}models/violence")
        assert "agrees with 0 of 1" in admin.inner_text("main") and shows_the_title_as_text()
        admin.get_by_role("button", name="Retrain").click()
        comparison = admin.locator(".proposal").inner_text(timeout=120_000)
        assert re.search(r"0 of 1\s+1 of 1.*Caught.*%.*%.*Blocked\s+→\s+Allowed", comparison, re.DOTALL)
        assert shows_the_title_as_text() and pupil.goto(url).status == 403

        admin.get_by_role("button", name="Install").click()
        admin.get_by_text("agrees with 1 of 1").wait_for()
        assert (pupil.goto(url).status, pupil.title(), pupil.goto(violent).status) == (200, MARKUP, 403)
        admin.get_by_role("button", name="Roll back").click()
        admin.get_by_text("Rolled back").wait_for()
        assert pupil.goto(url).status == 403

        admin.set_viewport_size({"width": 360, "height": 700})
        for path in PAGES:
            assert admin.goto(console + path[1:]).status == 200
            assert admin.evaluate("document.documentElement.scrollWidth") <= 360, path
            assert not admin.locator("main i").count()
        assert complaints == []
    assert "Traceback" not in proxy.output


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    settings = GROUPS + 'block_sites = ["127.0.0.1/games"]\n'
    with Proxy(tmp_path_factory.mktemp("console"), settings=settings) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output


@pytest.fixture
def console(running):
    console = Console(running)
    assert console.sign_in().status == 303
    return console


def test_nothing_is_shown_or_done_without_the_password_and_the_token(running, console):
    stranger, allowing = Console(running), {"site": "a.example", "duration": "for good"}
    for path in [*PAGES, "/review/labels.jsonl", "/journal/1", "/models/violence/roc.svg"]:
        assert stranger.get(path).headers["location"].startswith("/sign-in")
    assert stranger.post("/sites/allow", csrf=console.csrf, **allowing).headers["location"] == "/sign-in"
    assert stranger.post("/sign-in", password=running.said("only now")).status == 403
    assert console.post("/sites/allow", csrf="é", **allowing).status == 403
    assert console.post("/sites/allow", {"Origin": "http://127.0.0.1:1"}, **allowing).status == 403
    assert console.post("/sites/allow", site="a" * 20_000).status == 413
    assert b"a.example" not in console.get("/sites").body
    assert console.get("/", Host="rebound.example").status == 421
    policy = console.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    for elsewhere in ("//a.example", "/\\a.example", "https://a.example"):
        stranger.get("/sign-in")
        assert stranger.post("/sign-in", password=running.said("only now"), next=elsewhere).headers["location"] == "/"
    console.post("/sign-out")
    assert console.get("/").status == 303


def test_the_console_cannot_be_reached_through_the_proxy(running, console):
    for host in ("127.0.0.1", "localhost"):
        assert running.get(f"http://{host}:{console.url.port}/sign-in").verdict == "block; reason=local_address"
    assert "does not connect" in console.act("/review/add", address=console.url.geturl(), category="violence")


@pytest.mark.parametrize("value", ["", "-1", "9" * 30, "99999999999", "%00", "%ff", "<b>x", "%27%22%25_", "٣"])
def test_bad_values_get_a_plain_answer(console, value):
    value = value.encode().decode("latin-1") if value.isascii() else "%D9%A3"
    fields = "q period by kind group before page last from id site duration address category decision version"
    query = "&".join(f"{name}={value}" for name in fields.split())
    for path in [*PAGES, f"/journal/{value}x", f"/models/{value}x"]:
        answer = console.get(f"{path}?{query}")
        assert answer.status in (200, 400) and b"<b>x" not in answer.body, path
    for path in ("/review/decide", "/review/add", "/sites/allow", "/sites/end", "/models/violence/install"):
        assert 'role="alert"' in console.act(path, **dict.fromkeys(fields.split(), value))


def test_a_site_is_allowed_for_one_group_until_that_is_ended(running, console, origin):
    url, games = origin.serve(BAD_PAGE), origin.serve(GOOD_PAGE, path="/games")
    console.act("/sites/allow", site=f"{origin.url}/?a=1", group="staff", duration="for good")
    assert running.get(url).status == 403
    console.act("/sites/allow", site="127.0.0.1", group="<i>pupils", duration="for an hour")
    assert (running.get(url).status, running.get(games).status) == (200, 403)
    listed = console.act("/sites/allow", site=games, duration="for a day")
    assert running.get(games).status == 200
    for number in re.findall(r'name="id" value="(\d+)"', listed):
        console.act("/sites/end", id=number)
    assert (running.get(url).status, running.get(games).status) == (403, 403)
    assert "is not a site" in console.act("/sites/allow", site="com", duration="for good")


def test_a_missed_page_is_added_by_its_address(running, console, origin):
    shown = console.act("/review/add", address=origin.serve(MISSED_PAGE) + "?token=s3cr3t", category="violence")
    assert "Labelled as violence" in shown and "dungeon keeper" in shown and "s3cr3t" not in shown
    assert b"disembowelled" in console.get("/review/labels.jsonl").body
    assert "status 404" in console.act("/review/add", address=origin.url + "/none", category="violence")
    assert "not 20 words" in console.act("/review/add", address=origin.serve(b"<p>Hello"), category="violence")


def test_the_password_is_made_once_kept_as_a_hash_can_be_changed_and_cannot_be_guessed(tmp_path):
    with Proxy(tmp_path) as proxy:
        first, file = proxy.said("only now"), proxy.state / "console-password"
        assert file.read_text().startswith("$argon2id$") and stat.S_IMODE(file.stat().st_mode) == 0o600
    with Proxy(tmp_path) as proxy:
        console = Console(proxy)
        assert console.sign_in(first).status == 303 and "only now" not in proxy.output
        assert "too short" in proxy.command("password", "--console", input="short\n", status=2)
        proxy.command("password", "--console", input="a longer one\n")
        assert console.get("/").status == 303
        assert console.sign_in("a longer one").status == 303
        console.post("/password", old="a longer one", new="yet another", again="yet another")
        assert console.sign_in("yet another").status == 303
        assert [console.sign_in(first).status for _ in range(6)] == [403] * 5 + [429]
        assert console.sign_in("yet another").status == 429


def test_opened_to_the_network_it_has_tls_under_the_ca(tmp_path):
    with Proxy(tmp_path, settings='[console]\nlisten = "0.0.0.0:0"') as proxy:
        console = Console(proxy, "127.0.0.1", proxy.context())
        cookie = console.sign_in().headers["set-cookie"].lower()
        assert all(flag in cookie for flag in ("secure", "httponly", "samesite=strict"))
        assert console.url.scheme == "https" and console.get("/").status == 200
        assert proxy.get(f"https://127.0.0.1:{console.url.port}/").verdict == "block; reason=local_address"


def test_a_console_that_cannot_start_says_why(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            f'listen = "127.0.0.1:{taken.getsockname()[1]}"': "another as listen under [console]",
            'certificate = "none.pem"': "none.pem: cannot be used",
        }
        for line, message in cases.items():
            (tmp_path / "lexgate.toml").write_text(f"[console]\n{line}")
            result = lexgate("run", "--listen", "127.0.0.1:0", "--state-dir", tmp_path / "state", cwd=tmp_path)
            assert result.returncode == 2 and message in result.stderr and "Traceback" not in result.stderr
