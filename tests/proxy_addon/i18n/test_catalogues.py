import copy
import json
from string import Formatter

import polib
import pytest
from markupsafe import Markup

from proxy_addon.i18n import extraction
from proxy_addon.i18n.languages import LANGUAGES
from proxy_addon.i18n.messages import category_title, from_json, msg, nmsg, to_json
from proxy_addon.i18n.translator import Translator


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_text_is_translated_with_its_fields(language):
    entries = polib.pofile(extraction.FOLDER / f"{language}.po")
    wanted = {one.id if isinstance(one.id, str) else one.id[0] for one in extraction.template() if one.id}
    assert {entry.msgid for entry in entries} == wanted, "run: make translations"
    assert [entry.msgid for entry in entries if not entry.translated()] == []
    for entry in entries:
        texts = zip((entry.msgid, entry.msgid_plural), entry.msgstr_plural.values() or [entry.msgstr], strict=False)
        for english, translated in texts:
            assert fields(translated) == fields(english) and translated.count("`") == english.count("`"), english


def test_a_message_is_english_until_it_is_translated_even_after_being_stored():
    message = msg("Undone: {change}", change=nmsg("{n} site", "{n} sites", 1200))
    assert message == copy.deepcopy(message) == "Undone: 1,200 sites"
    assert Translator("pt")(from_json(json.loads(json.dumps(to_json(message))))) == "Desfeito: 1200 sites"
    assert Translator("pt")(msg("Blocked for: {groups}", groups=[category_title("games"), "{x}"])).endswith(
        ": Jogos, {x}"
    )


def test_in_a_template_only_markup_stays_markup(tmp_path):
    template = Translator("pt").environment(tmp_path).from_string('{{ _("{name}, {time}", name=name, time=time) }}')
    assert template.render(name="<i>", time=Markup("<b>")) == "&lt;i&gt;, <b>"
