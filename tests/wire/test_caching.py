"""A verdict outlives the browser's cache, in real Chromium, and images and scripts are still cached."""

import re
from contextlib import closing

import pytest

from model.catalogue import BUILTIN_FOLDER
from tests.support.browser import chromium
from tests.support.console import Console
from tests.support.origin import HTML, Origin
from tests.support.proxy import Proxy, wait_for
from tests.support.samples import BAD_PAGE, GOOD_PAGE

TAG, DATE = {"ETag": 'W/"one"'}, {"Last-Modified": "Mon, 01 Jan 2018 00:00:00 GMT"}
FOR_A_YEAR = {"Cache-Control": "public, max-age=31536000, immutable"}
GROUP = '[[groups]]\nname = "pupils"\n'
BLOCKING = f'{GROUP}block = ["violence"]\n'
CHANGES = {
    "rule": (f"{GROUP}block = []", BLOCKING),
    "allowed site": (f'{BLOCKING}allow_sites = ["127.0.0.1"]', BLOCKING),
    "log only": (f"{BLOCKING}log_only = true", BLOCKING),
    "model": (f'[categories.violence]\nmodel = "{BUILTIN_FOLDER / "gambling.json"}"\n{BLOCKING}', BLOCKING),
    "schedule": (f"{GROUP}block = []", f'{GROUP}block = []\nschedule = [{{ block = ["violence"], when = "daily" }}]'),
}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, certificates):
    with Proxy(tmp_path_factory.mktemp("proxy"), "--upstream-ca", certificates / "ca.pem", settings=GROUP) as proxy:
        yield proxy
    assert "Traceback" not in proxy.output, proxy.output


@pytest.fixture(scope="module")
def tab(tmp_path_factory, proxy):
    with chromium(proxy, tmp_path_factory.mktemp("home")) as tab:
        yield tab


def configure(proxy, settings):
    if proxy.config.read_text() != settings:
        reloads = proxy.output.count("Reloaded")
        proxy.config.write_text(settings)
        wait_for(lambda: proxy.output.count("Reloaded") > reloads)


def cacheable(origin, body, headers, path=None):
    """Gives its address, and the statuses that the origin has sent for it."""
    statuses = []

    def answer(request):
        is_unchanged = "if-none-match" in request.headers or "if-modified-since" in request.headers
        statuses.append(304 if is_unchanged else 200)
        if is_unchanged:  # As most servers do, it does not repeat the type.
            request.head(304, {name: value for name, value in headers.items() if name != "Content-Type"})
        else:
            request.reply(body, headers)

    return origin.route(answer, path), statuses


@pytest.mark.parametrize("change", CHANGES)
def test_a_cached_page_is_blocked_after_a_change(proxy, tab, origin, tls_origin, change):
    before, after = CHANGES[change]
    configure(proxy, before)
    kinds = (origin, TAG), (tls_origin, DATE), (tls_origin, TAG | FOR_A_YEAR)
    urls = [cacheable(site, BAD_PAGE, HTML | caching)[0] for site, caching in kinds]
    for url in urls:
        assert tab.goto(url).status == tab.reload().status == 200 and "gunman" in tab.content()
    configure(proxy, after)
    assert tab.reload().status == 403
    for url in urls:
        assert tab.goto(url).status == 403 and "gunman" not in tab.content()


def test_also_if_a_script_fetched_it_and_revalidated_it(proxy, tab, any_origin):
    configure(proxy, f"{GROUP}block = []")
    kinds = HTML, HTML | {"Location": "/elsewhere"}, {"Content-Type": "text/plain"}
    urls, statuses = zip(*(cacheable(any_origin, BAD_PAGE, kind | TAG | FOR_A_YEAR) for kind in kinds), strict=True)
    tab.goto(any_origin.serve(GOOD_PAGE))
    for url in urls * 2:
        tab.evaluate("url => fetch(url).then(response => response.text())", url)
    assert statuses == ([200, 304],) * 3
    configure(proxy, BLOCKING)
    assert [tab.goto(url).status for url in urls] == [403] * 3


def test_and_after_an_allowance_has_ended(proxy, tab, tls_origin):
    configure(proxy, BLOCKING)
    (console := Console(proxy)).sign_in()
    page, _ = cacheable(tls_origin, BAD_PAGE, HTML | DATE | FOR_A_YEAR)
    data, _ = cacheable(tls_origin, BAD_PAGE, {"Content-Type": "text/plain"} | TAG | FOR_A_YEAR)
    listed = console.act("/sites/allow", site="127.0.0.1", duration="for an hour")
    wait_for(lambda: proxy.get(page).status == 200)
    fetch = "url => fetch(url).then(response => response.status)"
    assert tab.goto(page).status == tab.evaluate(fetch, data) == 200
    console.act("/sites/end", **dict(re.findall(r'name="(id)" value="(\d+)"', listed)))
    wait_for(lambda: proxy.get(page).status == 403)
    assert tab.evaluate(fetch, data) == tab.goto(page).status == 403


@pytest.mark.parametrize("is_secure", [False, True])
def test_what_is_unchanged_and_allowed_is_not_fetched_again(proxy, tab, certificates, is_secure):
    configure(proxy, BLOCKING)
    with closing(Origin(certificates if is_secure else None)) as site:
        gif = b"GIF89a\1\0\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\0;"
        stale = TAG | {"Cache-Control": "max-age=0"}
        image, of_image = cacheable(site, gif, {"Content-Type": "image/gif"} | stale)
        script, of_script = cacheable(site, b"runs = 1", {"Content-Type": "text/javascript"} | stale)
        fresh, of_fresh = cacheable(site, gif, {"Content-Type": "image/gif"} | TAG | FOR_A_YEAR)
        embeds = f'<img src="{image}"><img src="{fresh}"><script src="{script}"></script>'.encode()
        url, of_page = cacheable(site, GOOD_PAGE + embeds, HTML | TAG)
        for _ in range(2):
            tab.goto(url)
            assert tab.evaluate("runs") == 1 and "bread" in tab.content()
            tab.goto("about:blank")
    assert (of_page, of_image, of_script, of_fresh) == ([200, 304], [200, 304], [200, 304], [200])


@pytest.mark.parametrize(
    ("body", "media_type", "status"),
    [(BAD_PAGE, "text/html", 403), (GOOD_PAGE, "text/html", 304), (BAD_PAGE, "application/pdf", 304)],
    ids=["bad", "good", "not text"],
)
def test_a_copy_that_the_proxy_never_saw_is_judged_once(proxy, origin, body, media_type, status):
    """It was cached at home, or through another worker."""
    configure(proxy, BLOCKING)
    url, statuses = cacheable(origin, body, {"Content-Type": media_type} | TAG)
    assert [proxy.get(url, {"If-None-Match": '"one"'}).status for _ in range(2)] == [status] * 2
    assert statuses == [304, 200, 304] + [200] * (status == 403)
