"""The catalogue, and what settings make of it. Nothing here depends on a built-in model's words."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from lexgate.cli import app
from model.catalogue import BUILTIN_FOLDER, CATALOGUE, builtin_models
from model.category import Attribute, CategoryModel, load_model, save_model
from model.support.errors import UserError
from proxy_addon.config.file import load_settings
from proxy_addon.i18n.messages import category_title
from proxy_addon.i18n.translator import Translator
from proxy_addon.rules.loader import load_rules

RELEASED = {"violence", "social_networks"}
OPTIONAL = [name for name in CATALOGUE if name not in RELEASED]


@pytest.fixture
def config(tmp_path):
    """Writes the settings, beside a list."""
    (tmp_path / "sites.txt").write_text("listed.test")

    def write(text):
        (tmp_path / "lexgate.toml").write_text(text)
        return tmp_path / "lexgate.toml"

    return write


@pytest.fixture
def bare(monkeypatch):
    """Two categories with no model, whichever of the real ones have been given one."""
    for name, ut1 in (("chess", "echecs"), ("knitting", None)):
        entry = CATALOGUE["games"].model_copy(update={"name": name, "has_model": False, "ut1": ut1})
        monkeypatch.setitem(CATALOGUE, name, entry)


def error_of(path):
    with pytest.raises(UserError) as error:
        load_settings(path)
    return str(error.value).removeprefix(f"{path}: ")


def test_the_catalogue_agrees_with_what_ships():
    assert {path.stem for path in BUILTIN_FOLDER.glob("*.json")} == {*builtin_models(), "rates"}
    assert [load_model(f"builtin:{name}").category for name in builtin_models()] == builtin_models()
    for entry in CATALOGUE.values():
        assert entry.has_model or not (entry.in_every_install or entry.without_settings or entry.sites)


def test_display_names():
    assert [Translator("pt")(category_title(name)) for name in ("gambling", "exam_cheats")] == [
        "Apostas",
        "Exam cheats",
    ]


def test_only_the_lack_of_any_settings_file_adds_a_category(config):
    assert load_settings(config("")).category_names == RELEASED
    assert load_settings(None).model_sources == {name: f"builtin:{name}" for name in {*RELEASED, "adult"}}


@pytest.mark.parametrize("name", OPTIONAL)
def test_a_list_only_category_stays_so(config, name):
    settings = load_settings(config(f'[categories.{name}]\nlists = ["sites.txt"]'))
    assert settings.model_sources.keys() == RELEASED and name in settings.category_names


@pytest.mark.parametrize("name", builtin_models())
def test_a_built_in_model_is_turned_on_by_either_spelling(config, name):
    text = f'[categories.{name}]\nmodel = "builtin"\n[categories.own]\nmodel = "builtin:{name}"'
    sources = load_settings(config(text)).model_sources
    assert sources[name] == sources["own"] == f"builtin:{name}"


@pytest.mark.parametrize("is_relative", [True, False])
def test_a_model_file_named_builtin_is_still_a_file(tmp_path, config, monkeypatch, is_relative):
    thresholds, attributes = {"lenient": 0.9, "standard": 0.5, "strict": 0.1}, [Attribute(terms=["rook"], preferred=1)]
    own = CategoryModel(category="gambling", ranker="weighted", thresholds=thresholds, attributes=attributes)
    save_model(own, tmp_path / "builtin")
    path = config('[categories.gambling]\nmodel = "builtin"')
    monkeypatch.chdir(tmp_path)
    assert load_rules(Path(path.name) if is_relative else path, tmp_path).scorer.models[-1].version == own.version


@pytest.mark.parametrize("name", OPTIONAL)
@pytest.mark.parametrize(
    ("group", "place"),
    [
        ('block = ["NAME"]', "block"),
        ('strictness = { NAME = "strict" }', "strictness"),
        ('block = []\nschedule = [{ block = ["NAME"], when = "mon" }]', "schedule[0].block"),
    ],
)
def test_a_group_that_names_a_category_which_is_off_is_given_a_line_that_works(config, name, group, place):
    group, line = f'[[groups]]\nname = "a"\n{group}'.replace("NAME", name), CATALOGUE[name].setting
    error = error_of(config(group))
    assert error.startswith(f"groups[0].{place}: ") and error.endswith(f"{line} under [categories.{name}].")
    assert name in load_settings(config(f"[categories.{name}]\n{line}\n{group}")).category_names


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("chess", 'Write lists = ["https://dsi.ut-capitole.fr/blacklists/download/echecs.tar.gz"] under'),
        ("knitting", 'Train a model with `lexgate train`, and write model = "knitting.json" under'),
        ("own", "no such built-in model. Use one of: builtin:violence, "),
    ],
)
def test_asking_for_a_model_that_does_not_ship_says_what_to_write(config, bare, name, fix):
    error = error_of(config(f'[categories.{name}]\nmodel = "builtin"'))
    assert error.startswith(f"categories.{name}.model: ") and fix in error
    with pytest.raises(UserError) as raised:
        load_model(f"builtin:{name}")
    assert fix in str(raised.value)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("", "pornography is NOT blocked"),
        ('[categories.adult]\nlists = ["https://lists.test/not-downloaded"]', "pornography is NOT blocked"),
        ('[categories.adult]\nmodel = "builtin"', "recognised only by its words"),
        ('[categories.own]\nmodel = "builtin:adult"', "recognised only by its words"),
        ('[categories.adult]\nlists = ["sites.txt"]', None),
        ('[categories.own]\nlists = [{ source = "sites.txt", folder = "porn" }]', None),
        ('[categories.adult]\nmodel = "builtin"\nlists = ["sites.txt"]', None),
    ],
)
def test_the_warning_about_pornography_is_true(tmp_path, config, text, warning):
    found = [one for one in load_rules(config(text), tmp_path).warnings if "pornography" in one]
    assert [warning in one for one in found] == [True] if warning else not found


def test_lexgate_models_shows_what_is_off_and_how_to_turn_it_on(tmp_path, config, bare):
    path = config('[categories.adult]\nlists = ["sites.txt"]\n[categories.gambling]\nmodel = "builtin"')
    command = ["models", "--config", str(path), "--state-dir", str(tmp_path)]
    on, off = CliRunner().invoke(app, command).stdout.split("Not in use")
    rows = {line.split()[0]: line for line in off.splitlines()[1:-1]}
    assert "builtin:gambling" in on and rows.keys() == set(OPTIONAL) - {"gambling"} | {"chess", "knitting"}
    assert 'model = "builtin"  # it has only lists now' in rows["adult"]
    assert "echecs.tar.gz" in rows["chess"] and "lexgate train" in rows["knitting"]
    assert "name builtin:adult" in str(CliRunner().invoke(app, [*command, "adult"]).exception)
