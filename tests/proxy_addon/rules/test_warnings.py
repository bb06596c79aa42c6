import pytest

from proxy_addon.rules.loader import load_rules

NO_SAFE_SEARCH = '[[groups]]\nname = "all"\nsafe_search = false'


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ('[proxy]\nno_inspect = ["yahoo.com"]', "SafeSearch is OFF on search.yahoo.com,"),
        ('[proxy]\nno_inspect = ["UK.search.yahoo.com"]', "SafeSearch is OFF on uk.search.yahoo.com,"),
        ('[proxy]\nno_inspect = ["duckduckgo.com"]', "OFF on html.duckduckgo.com, lite.duckduckgo.com,"),
        (f'[proxy]\nno_inspect = ["yahoo.com"]\n{NO_SAFE_SEARCH}', None),
        ('[proxy]\nno_inspect = ["google.com", "youtube.com", "www.bing.com", "mail.yahoo.com"]', None),
        ('[proxy]\nno_inspect = ["203.0.113.0/24", "203.0.113.5", "::1", "2001:db8::/32"]', None),
        ('[proxy]\nno_inspect = ["bank.test/login"]', "'bank.test/login' has no effect"),
        *(
            (f'[[groups]]\nname = "a"\nblock_sites = ["{site}"]', f"groups[0].block_sites: '{site}' is not read as")
            for site in ("203.0.113.0/33", "203.0.113.256", "192.168", "10.0.0.1-10.0.0.9", "2001:db8::/129")
        ),
        (" \n", "lexgate.toml is empty, so it sets no rules"),
        ("# none", None),
        ('[categories.games]\nlists = ["empty.txt"]', "blocks nothing, as it is empty"),
        ('[categories.games]\nlists = ["list.txt"]', "blocks nothing, as every line was skipped (line 1: no site)"),
    ],
)
def test_a_setting_without_its_effect_is_named(tmp_path, settings, warning):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "list.txt").write_text("no site")
    (tmp_path / "lexgate.toml").write_text(settings)
    found = [one for one in load_rules(tmp_path / "lexgate.toml", tmp_path).warnings if "pornography" not in one]
    assert [warning in one for one in found] == [True] if warning else found == []
