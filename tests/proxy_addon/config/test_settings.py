import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.support.errors import UserError
from proxy_addon.config.file import load_settings
from proxy_addon.net.addresses import Endpoint, parse_endpoint
from proxy_addon.rules.loader import load_rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[proxy]\nlisen = "a:1"', 'proxy.lisen: unknown key. Did you mean "listen"?'),
        (
            "[categories.violence]\nStrictness = 1",
            'categories.violence.Strictness: unknown key. Did you mean "strictness"?',
        ),
        ('[proxy]\nlisten = "8080"', "proxy.listen[0]: '8080' is not HOST:PORT"),
        ('[proxy]\non_unreadable = "yes"', "proxy.on_unreadable: 'yes' is not valid. Use 'block' or 'allow'"),
        ('[proxy]\nallow_clients = ["10.0.0.0/8", "lab"]', "proxy.allow_clients[1]: 'lab' is not an address"),
        ('[proxy]\nallow_clients = "10.0.0.0/8"', "is not a list"),
        ('timezone = "Sao Paulo"', 'Write it as "America/Sao_Paulo"'),
        ('[users]\namy = "secret"', "users.amy: this is not a hashed password"),
        ('[[groups]]\nname = "a"\nalow_sites = []', 'groups[0].alow_sites: unknown key. Did you mean "allow_sites"?'),
        (
            '[[groups]]\nname = "a"\nblock = ["violense"]',
            "groups[0].block: there is no category 'violense'. Did you mean \"violence\"?",
        ),
        ('[[groups]]\nname = "a"\nblock_sites = ["a b"]', "groups[0].block_sites[0]: 'a b' is not a site"),
        ('[[groups]]\nname = "a"\n[[groups]]\nname = "b"', "groups[1]: no client can reach it"),
        ('[[groups]]\nname = "a"\nschedule = [{block = [], when = "mon"}]', "must say what it always blocks"),
        (
            '[[groups]]\nname = "a"\nschedule = [{block = [], when = ["mon-fri 8-3"]}]',
            "groups[0].schedule[0].when[0]: 'mon-fri 8-3'",
        ),
        ("[gateway]\ninterfaces = ['a\" } accept']", "is not the name of an interface"),
        ("[proxy\n", "line 1"),
        (
            '[categories.violence]\nalways_block = "list"',
            "violence.always_block: 'list' is not valid. Use true, false or",
        ),
        ("[categories.chess]", 'categories.chess: this category has no model and no lists. Add model = "chess.json"'),
    ],
)
def test_an_error_names_the_place_and_the_fix(tmp_path, text, message):
    (tmp_path / "lexgate.toml").write_text(text)
    with pytest.raises(UserError) as error:
        load_rules(tmp_path / "lexgate.toml")
    assert str(error.value).startswith(str(tmp_path / "lexgate.toml")) and message in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_settings_as_windows_saves_them(tmp_path, rules, encoding):
    (tmp_path / "lexgate.toml").write_bytes(
        '# ação\r\n[categories.violence]\r\nstrictness = "strict"\r\n'.encode(encoding)
    )
    assert (
        load_rules(tmp_path / "lexgate.toml").everyone_else.thresholds["violence"]
        < rules.everyone_else.thresholds["violence"]
    )


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "lexgate.toml").write_text('[categories.games]\nmodel = "models/games.json"')
    assert load_settings(tmp_path / "lexgate.toml").categories["games"].model == str(tmp_path / "models" / "games.json")


@given(st.ip_addresses(), st.integers(0, 65535))
def test_endpoints_round_trip(address, port):
    assert parse_endpoint(str(Endpoint(str(address), port))) == (str(address), port)


@pytest.mark.parametrize("name", ["João", "mãe", "niños", "3º ano", "maîtres", "£5"])
def test_one_accent_in_the_settings_is_read_as_it_was_typed(tmp_path, name):
    (tmp_path / "lexgate.toml").write_bytes(f'[[groups]]\nname = "{name}"'.encode("cp1252"))
    assert load_settings(tmp_path / "lexgate.toml").groups[0].name == name


@pytest.mark.parametrize("encoding", ["cp932", "gbk", "cp1251"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_comment_in_a_national_code_page_does_no_harm(tmp_path, encoding, end):
    (tmp_path / "lexgate.toml").write_bytes(
        f'# Ѓ учителя 、先生\n[[groups]]\nname = "staff"{end}'.encode(encoding, "ignore")
    )
    assert load_settings(tmp_path / "lexgate.toml").groups[0].name == "staff"
