"""Files that are lost or cut short under running rules."""

from contextlib import closing

import pytest

from model.catalogue import BUILTIN_FOLDER
from model.category import load_model
from proxy_addon.config.schema import ListSettings
from proxy_addon.lists.store import local_path
from proxy_addon.review.overrides_sync import sync_overrides
from proxy_addon.rules import watcher as watcher_module
from proxy_addon.rules.losses import describe_losses
from proxy_addon.rules.overrides import Allowance, Overrides, model_path, overrides_path, read_overrides
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.storage.database import Database

REMOTE = "https://lists.test/games"
SETTINGS = f"""# The school's rules
[users]
amy = "$argon2id$secret"
[categories.games]
lists = ["games.txt", "ut1", "{REMOTE}"]
[categories.violence]
model = "own.json"
[[groups]]
name = "staff"
clients = ["10.0.2.0/24"]
[[groups]]
name = "pupils"
block = ["games"]
block_sites = ["a.test", "b.test"]
"""
DOWNLOAD = local_path(ListSettings(source=REMOTE), BUILTIN_FOLDER).relative_to(BUILTIN_FOLDER)
LIST = "one.test\ntwo.test\nthree.test\n"


@pytest.fixture
def watcher(tmp_path):
    lists = dict.fromkeys(["games.txt", "ut1/games/domains", "ut1/games/urls", DOWNLOAD], LIST)
    for name, text in {"lexgate.toml": SETTINGS, **lists}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "own.json").write_bytes((BUILTIN_FOLDER / "violence.json").read_bytes())
    return RulesWatcher(tmp_path / "lexgate.toml", tmp_path)


def write_overrides(folder, **fields):
    overrides_path(folder).parent.mkdir(exist_ok=True)
    overrides_path(folder).write_text(Overrides(**fields).model_dump_json())


@pytest.mark.parametrize("name", ["lexgate.toml", "games.txt", "ut1/games/urls", str(DOWNLOAD), "own.json"])
def test_a_failed_save_leaves_the_last_good_rules(watcher, tmp_path, name):
    path, rules = tmp_path / name, watcher.rules
    whole = path.read_bytes()
    for left in (b"", b" \r\n\t\n", bytes(4096), b"\xef\xbb\xbf", "\r\n".encode("utf-16"), whole[:14], None):
        path.unlink() if left is None else path.write_bytes(left)
        watcher.reload()
        assert watcher.rules is rules and (path.name in watcher.fault or REMOTE in watcher.fault), left
    path.write_bytes(whole)
    watcher.reload()
    assert watcher.fault is None


@pytest.mark.parametrize(
    ("name", "text", "losses"),
    [
        ("games.txt", "# none", "3 of the 3 entries of FOLDER/games.txt"),
        ("games.txt", "one.test", "2 of the 3 entries of FOLDER/games.txt"),
        ("games.txt", "one.test\ntwo.test\nthree.te", ""),
        ("lexgate.toml", "# none", "categories.games; categories.violence; users.amy; groups.staff; groups.pupils"),
        ("lexgate.toml", SETTINGS.partition("block_sites")[0], "groups.pupils.block_sites"),
        ("lexgate.toml", SETTINGS.replace('"a.test", ', ""), "a.test from groups.pupils.block_sites"),
        ("lexgate.toml", SETTINGS.replace(f', "{REMOTE}"', ""), f"{REMOTE} from categories.games.lists"),
        ("lexgate.toml", SETTINGS.replace("secret", "other") + "log_only = true", ""),
    ],
    ids=lambda value: value[-20:],
)
def test_an_edit_applies_and_what_it_took_away_is_named(watcher, tmp_path, name, text, losses):
    old = watcher.rules
    (tmp_path / name).write_text(text)
    watcher.reload()
    assert (watcher.fault, describe_losses(old, watcher.rules).replace(str(tmp_path), "FOLDER")) == (None, losses)


def test_a_file_that_is_no_longer_needed_may_go(watcher, tmp_path):
    (tmp_path / "games.txt").unlink()
    (tmp_path / "lexgate.toml").write_text(SETTINGS.replace('"games.txt", ', ""))
    (tmp_path / "ut1/games/domains").rename(tmp_path / "ut1/games/domains.0")
    watcher.reload()
    assert watcher.fault is None and len(watcher.rules.loaded_lists) == 2


def test_a_file_that_is_empty_only_while_it_is_read(watcher, tmp_path, monkeypatch):
    stock = watcher_module.load_rules

    def load_during_a_save(*arguments, **options):
        monkeypatch.undo()
        (tmp_path / "lexgate.toml").write_text("")
        rules = stock(*arguments, **options)
        (tmp_path / "lexgate.toml").write_text(SETTINGS)
        return rules

    monkeypatch.setattr(watcher_module, "load_rules", load_during_a_save)
    watcher.reload()
    assert watcher.fault is None and len(watcher.rules.groups) == 2


@pytest.mark.parametrize("left", ["", "\0\0", '{"allowances": [', None])
def test_lost_overrides_stay_in_force_and_hold_up_nothing(watcher, tmp_path, left):
    write_overrides(tmp_path, allowances=[Allowance(site="a.test", group=None, until=None)])
    watcher.reload()
    overrides_path(tmp_path).unlink() if left is None else overrides_path(tmp_path).write_text(left)
    (tmp_path / "games.txt").write_text("four.test")
    watcher.reload()
    assert watcher.rules.groups[0].allowances[0][1].find("a.test") and watcher.rules.lists[0][2].find("four.test")
    assert "current.json is damaged or gone" in watcher.rules.warnings[-1]


def test_damaged_overrides_are_written_again_even_if_there_are_none(tmp_path):
    write_overrides(tmp_path)
    overrides_path(tmp_path).write_text("")
    with closing(Database(tmp_path)) as database:
        assert [sync_overrides(database, tmp_path) for _ in range(2)] == [True, False]
    assert read_overrides(tmp_path) == Overrides()


def test_an_emptied_retrained_model_stays_in_use(watcher, tmp_path):
    write_overrides(tmp_path, models={"violence": {load_model(tmp_path / "own.json").version: "v2"}})
    path = model_path(tmp_path, "violence", "v2")
    path.write_bytes((BUILTIN_FOLDER / "weapons.json").read_bytes())
    watcher.reload()
    rules = watcher.rules
    path.write_text("")
    watcher.reload()
    assert watcher.rules is rules and "violence.v2.json: this file is now empty" in watcher.fault
