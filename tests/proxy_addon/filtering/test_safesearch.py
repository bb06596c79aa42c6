import pytest

from model.sites import normal_host
from proxy_addon.config.schema import GroupSettings
from proxy_addon.filtering import safesearch


@pytest.mark.parametrize(
    ("host", "keys", "dialled"),
    [
        ("www.google.com", {}, "forcesafesearch.google.com"),
        ("www.google.co.uk", {}, "forcesafesearch.google.com"),
        ("www.bing.com", {}, "strict.bing.com"),
        ("start.duckduckgo.com", {}, "safe.duckduckgo.com"),
        ("yandex.co.il", {}, "213.180.193.56"),
        ("search.brave.com", {}, "forcesafe.search.brave.com"),
        ("m.youtube.com", {}, "restrict.youtube.com"),
        ("youtubei.googleapis.com", {"youtube": "moderate", "safe_search": False}, "restrictmoderate.youtube.com"),
        ("www.youtube.com", {"youtube": "off"}, None),
        ("www.youtube.com", {"safe_search": False}, None),
        ("www.google.com", {"safe_search": False}, None),
        ("accounts.youtube.com", {}, None),
        ("mail.google.com", {}, None),
        ("www.google.com.other.test", {}, None),
        ("search.yahoo.com", {}, None),
    ],
)
def test_where_a_connection_that_is_not_decrypted_goes(rules, host, keys, dialled):
    assert safesearch.resolve_as(rules.search_engines, GroupSettings(name="a", **keys), host) == dialled


def rewritten(rules, host, path):
    return safesearch.rewrite(rules.search_engines, rules.everyone_else.settings, [normal_host(host)], path, "")


@pytest.mark.parametrize("host", ["yandex.co.il", "www.yandex.com.tr", "ya.ru", "яндекс.рф", "www.ЯНДЕКС.рф"])
def test_yandex_under_all_its_names(rules, host):
    assert rewritten(rules, host, "/search/?text=x").resolve_as == "213.180.193.56"


@pytest.mark.parametrize("path", ["/search", "/x/../search", "/x/%2e%2e/Search", "//search"])
def test_google_is_filtered_by_its_query_when_decrypted(rules, path):
    assert rewritten(rules, "www.google.com", f"{path}?q=x") == safesearch.Rewrite(f"{path}?q=x&safe=active&ssui=on")
    assert rewritten(rules, "www.google.com", "/maps") is None
