import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model.catalogue import BUILTIN_FOLDER
from model.category import load_model, save_model
from model.support.errors import UserError
from tests.support.samples import ROOT

SHIPPED = (BUILTIN_FOLDER / "violence.json").read_text(encoding="utf-8")


def test_a_saved_model_loads_as_it_was(tmp_path):
    model = load_model("builtin:violence")
    save_model(model, tmp_path / "m.json")
    assert (tmp_path / "m.json").read_text(encoding="utf-8") == SHIPPED
    (tmp_path / "m.json").write_text(SHIPPED, encoding="utf-16")
    assert load_model(tmp_path / "m.json").version == model.version


def test_a_format_1_file_keeps_its_version_and_its_form(tmp_path):
    """Retrained models are filed under the version, and the release that wrote one must still read it."""
    [path] = (ROOT / "tests/releases/b35f242/state/decisions").glob("games.*.json")
    model = load_model(path)
    save_model(model.with_parts(model.parts), tmp_path / "m.json")
    assert path.name == f"games.{model.version}.json"
    assert (tmp_path / "m.json").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "format_version is 99"),
        ({"text_rules": 99}, "text_rules is 99"),
        ({"attribute_kinds": ["word", "picture"]}, "does not know 'picture'"),
        ({"format": "other"}, "not a Lexgate model"),
        ({"thresholds": {"standard": 0.5}}, "no threshold for lenient"),
        ({"attributes": [{"terms": ["a"], "preferred": 1, "page": float("nan")}]}, "attributes.0.page"),
        ({"attributes": []}, "attributes"),
        ({"format_version": 1}, "only a weighted model of format 2 can have purposes"),
        ({"other_parts": [{"languages": ["pt"], "bias": 0, "attributes": []}]}, "other_parts.0.attributes"),
        ({"category": "a\r\nb"}, "category"),
    ],
)
def test_a_bad_model_is_refused_by_name(tmp_path, change, message):
    (tmp_path / "m.json").write_text(json.dumps(json.loads(SHIPPED) | change))
    with pytest.raises(UserError, match=f"m.json: .*{message}"):
        load_model(tmp_path / "m.json")


@settings(max_examples=30)
@given(st.integers(0, len(SHIPPED) - 3))
def test_a_model_cut_short_is_refused(tmp_path, length):
    (tmp_path / "m.json").write_text(SHIPPED[:length], encoding="utf-8")
    with pytest.raises(UserError, match="damaged or cut short"):
        load_model(tmp_path / "m.json")
