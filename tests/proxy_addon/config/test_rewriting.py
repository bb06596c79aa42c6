import copy
import re
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.config import edits
from proxy_addon.config.merge import ConflictError, differences, merged
from proxy_addon.config.rewriting import rewritten
from tests.support.samples import ROOT

ODD = """\
# first
proxy.no_inspect = ["a.test"]  # dotted
groups = [  # inline
    { name = "a", clients = [], schedule = [{ block = ["x"], when = "mon" }] },  # about a
    { name = "b" },
]
[categories.x]  # about x
lists = [{ source = "x.tar.gz", folder = "y" }]
[block_page]
message = '''
[not a header]
'''
# above y
[categories.y]
model = "y.json"
# last"""
TEXTS = [ODD, "", "# none", *(path.read_text() for path in sorted(ROOT.glob("proxy_addon/setup/presets/*.toml")))]
NAMES = st.text("ab\"'\\#[]=\n\té.𝔸", min_size=1, max_size=6)


@st.composite
def versions(draw, text):
    """Each has one more key or entry added or changed, as the console's pages do."""
    found, fields = [], tomllib.loads(text)
    for number in range(draw(st.integers(1, 5))):
        found.append(fields := copy.deepcopy(fields))
        groups, name = fields.get("groups", []), f"{draw(NAMES)}{number}"
        match draw(st.integers(0, 8)):
            case 0:
                edits.add_group(fields, {"name": name, "block": ["x"], "strictness": {"x": "strict"}})
            case 1:
                fields["timezone"] = name
            case 2:
                fields.setdefault("proxy", {}).setdefault("no_inspect", []).extend([name] * draw(st.integers(1, 30)))
            case 3:
                fields.setdefault("users", {})[name] = "hash"
            case 4:
                fields.setdefault("categories", {}).setdefault(draw(st.sampled_from(["adult", "x", "z"])), {})[
                    "lists"
                ] = [name]
            case 5:
                edits.device_table(fields, f"10.0.0.{number}")["name"] = name
            case 6 if groups:
                draw(st.sampled_from(groups)).setdefault("schedule", []).append({"block": ["x"], "when": [name]})
            case 7 if groups:
                draw(st.sampled_from(groups)).update(name=name, daily_minutes=number)
            case 8 if groups and "groups = [" not in text:
                groups.insert(0, groups.pop())
    return found


@given(st.sampled_from(TEXTS), st.data())
def test_the_text_means_the_new_settings_and_keeps_every_comment(text, data):
    old, result = tomllib.loads(text), text
    for new in data.draw(versions(text)):
        result = rewritten(result, new)
        assert tomllib.loads(result) == new and all(comment in result for comment in re.findall("# .*", text))
    assert tomllib.loads(rewritten(result, old)) in (old, old | {"categories": {}})


@pytest.mark.parametrize("text", TEXTS[3:])
def test_no_change_leaves_the_text_as_it_was(text):
    assert rewritten(text, tomllib.loads(text)) == text


def test_a_comment_above_a_table_stays_with_it():
    text = '[[groups]]\nname = "a"\nclients = []\n\n# The rest.\n[[groups]]\nname = "b"\n'
    fields = tomllib.loads(text)
    fields["groups"][0]["log_only"] = True
    edits.add_group(fields, {"name": "c"})
    added = 'clients = []\nlog_only = true\n\n[[groups]]\nname = "c"\nclients = []\n'
    assert rewritten(text, fields) == text.replace("clients = []\n", added)


@given(st.permutations("abcd"))
def test_a_group_that_moves_takes_its_comments_along(order):
    def text(names):
        table = '# above {0}\n[[groups]]\nname = "{0}"  # in {0}\n\n[[groups.schedule]]\nwhen = "{0}"\n'
        return "timezone = 'UTC'\n\n" + "\n".join(map(table.format, names))

    assert rewritten(text("abcd"), tomllib.loads(text(order))) == text(order)


def group(name, **keys):
    return {"name": name, **keys}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result"),
    [
        (
            [group("a", block_sites=["x"])],
            [group("a")],
            [group("a", block_sites=["x", "y"])],
            [group("a", block_sites=["y"])],
        ),
        ([group("z")], [group("a"), group("z")], [group("b"), group("z")], [group("b"), group("a"), group("z")]),
        ([group("a"), group("z")], [group("z")], [group("a"), group("z", log_only=True)], [group("z", log_only=True)]),
        ([group("a"), group("z")], [group("z")], [group("a", log_only=True), group("z")], None),
        ([group("a", offline=["mon"])], [group("a", offline=["tue"])], [group("a", offline=["wed"])], None),
        ([group("a", block=["x"])], [group("a")], [group("a", block=["x", "y"])], None),
    ],
)
def test_merging_groups(base, ours, theirs, result):
    sides = [{"groups": side} for side in (base, ours, theirs)]
    if result:
        assert merged(*sides) == {"groups": result}
    else:
        with pytest.raises(ConflictError):
            merged(*sides)


def test_differences_name_their_place():
    old, new = {"groups": [group("a", block=["x", "y"])]}, {"groups": [group("a", block=["y", "z"], daily_minutes=0)]}
    assert list(differences(old, new)) == [
        (("groups", "a", "block"), ["x"], ["z"]),
        (("groups", "a", "daily_minutes"), [], [0]),
    ]
