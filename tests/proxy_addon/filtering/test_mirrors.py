import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.filtering import mirrors
from tests.support.filtering import decide, school_rules, summary

TO_THE_PAGE = r"""
    www-bad--site-test.translate.goog/games
    site-test.translate.goog/games?_x_tr_hp=bad--
    translate.google.com/translate?u=https%3A%2F%2FBad-site.test%2Fgames
    translated.turbopages.org/proxy_u/en-ru.x/https/bad-site.test/games
    web.archive.org/web/2024/https://bad-site.test/games
    web.archive.org/web/20240101000000id_/http://user:a@BAD-SITE.test.:80/games
    web.archive.org/web/2024/https:/bad-site.test/x/..%2fgames
    web.archive.org/web/2024*/bad-site.test/games
    web.archive.org/web/*/bad-site.test/games*
    web.archive.org/web/bad-site.test/games
    web.archive.org/web/2/https%3A%2F%2Fbad-site.test%2Fgames
    web.archive.org/web/2/https://good.test%2f@bad%2dsite.test/games
    web.archive.org/x/..//WEB/2024/https:\\bad-site.test\games
    web.archive.org/save/https://bad-site.test/games
    archive.ph/newest/https://bad-site.test/games
    archive.is/2024.01.01-120000/https://bad-site.test/games
    archive.today/https://bad-site.test/games
    archive.today/?run=1&url=https%3A%2F%2Fbad-site.test%2Fgames
    arquivo.pt/wayback/20240101000000mp_/https://bad-site.test/games
    wayback.archive-it.org/123/2024/bad-site.test/games
    bad--site-test.cdn.ampproject.org/c/s/bad-site.test/games
    cdn.ampproject.org/ii/w800/s/bad-site.test/games
    bad--site-test.cdn.ampproject.org/games
    x.bing-amp.com/c/bad-site.test/games
    www.google.co.uk/amp/s/bad-site.test/games
    x.webpkgcache.com/doc/-/s/bad-site.test/games
    webcache.googleusercontent.com/search?hl=en&q=cache%3Aabcdefghijkl%3Ahttps%3A%2F%2Fbad-site.test%2Fgames+&cd=1
    yandex.ru/turbo?text=https%3A%2F%2Fbad-site.test%2Fgames
    r.jina.ai/https://bad-site.test/games
    docs.google.com/viewer?url=bad-site.test%2Fgames&embedded=true
    web-archive-org.translate.goog/web/2024/https://www.google.com/amp/s/bad-site.test/games
    translate.google.com/translate?u=https://archive.ph/newest/https://bad--site-test.translate.goog/games
    web.archive.org/web/1/https://translate.google.com/translate?u=https%3A%2F%2Fbad-site.test%2Fgames
"""
TO_NO_OTHER_SITE = """
    web.archive.org/ web.archive.org/web/2024/ web.archive.org/_static/js/a.js archive.org/details/a.b archive.ph/AbC12
    cdn.ampproject.org/v0.js cdn.ampproject.org/v0/amp-a-0.1.js www.google.com/search?q=bad-site.test
    other.test/web/2024/https://bad-site.test/ web.archive.org.other.test/web/2024/https://bad-site.test/
    docs.google.com/document/d/1?url=bad-site.test
"""


def places(rules, address):
    host, _, path = address.partition("/")
    return mirrors.places(rules.mirrors, [host], f"/{path}")


@pytest.mark.parametrize("address", TO_THE_PAGE.split())
def test_the_page_behind_a_mirror(rules, address):
    found, is_complete = places(rules, address)
    assert is_complete
    assert any(host.removeprefix("www.") == "bad-site.test" and path.startswith("/games") for host, path in found)


@pytest.mark.parametrize("address", TO_NO_OTHER_SITE.split())
def test_a_page_of_the_service_itself(rules, address):
    assert {host for host, _ in places(rules, address)[0]} == {address.partition("/")[0]}


@pytest.mark.parametrize(
    ("who", "url", "verdict"),
    [
        ("pupil", "https://web.archive.org/web/2024/" * 8 + "https://games.test/", "block listed games"),
        ("pupil", "https://web.archive.org/web/2024/" * 8 + "https://other.test/", "allow no_response"),
        ("pupil", "https://web.archive.org/web/2024/" * 99 + "https://games.test/", "block unreadable"),
        ("pupil", "https://web.archive.org/web/2024/%" + "25" * 200 + "67ames.test/", "block unreadable"),
        ("infant", "https://web.archive.org/web/2024/https://school.test/", "block not_allowed"),
    ],
    ids=["listed", "unlisted", "too deep", "too tangled", "allow list"],
)
def test_verdicts(tmp_path, who, url, verdict):
    assert summary(decide(school_rules(tmp_path), who, url).exchange.verdict) == verdict


@given(st.sampled_from(TO_THE_PAGE.split()), st.integers(0, 80), st.text("/\\%2f.:@[]?&=#*-\né", max_size=8))
def test_any_address_keeps_its_own_host_first(rules, address, at, noise):
    host, _, path = address.partition("/")
    assert places(rules, f"{host}/{path[:at]}{noise}{path[at:]}")[0][0][0] == host
