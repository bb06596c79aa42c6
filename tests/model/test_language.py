import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.category import load_model
from model.corpus import Record
from model.text.language import language_of, normal_language
from training.dataset.documents import tokenize_corpus

BULGARIAN = """България е държава в Югоизточна Европа, която граничи със съседите си по суша и по вода. Всеки човек
има право на образование, което трябва да бъде безплатно, и във всяко училище децата учат български език."""


@pytest.mark.parametrize(
    ("tags", "code"),
    [
        ("bg bul BG bg-BG", "bg"),
        ("pt por PT_br pt_BR.UTF-8", "pt"),
        ("de deu ger", "de"),
        ("zh cmn zh-Hant", "zh"),
        ("no nob nb", "no"),
        ("fa pes", "fa"),
        ("und English ?", "und"),
    ],
)
def test_every_spelling_of_a_language_gives_one_code(tags, code):
    assert {normal_language(tag) for tag in tags.split()} == {code}


@given(st.text() | st.text("abgux-_"))
def test_any_text_gives_a_code_that_stays(tag):
    assert normal_language(normal_language(tag)) == normal_language(tag)


@pytest.mark.parametrize("tag", ["bg", "bul", "Bulgarian", None])
def test_a_corpus_and_the_detector_agree(tag):
    (page,) = tokenize_corpus([Record({}, BULGARIAN, lang=tag)], jobs=1).pages
    assert page.language == language_of(BULGARIAN) == "bg"


def test_a_model_file_with_a_three_letter_code_knows_its_language():
    model = load_model("builtin:violence").changed(languages=("bul",))
    assert language_of(BULGARIAN) in model.language_codes and model.languages == ("bul",)
