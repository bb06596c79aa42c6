import pytest

from model.text.media import Kind, MediaType
from proxy_addon.filtering.content import ContentScan
from proxy_addon.review.excerpts import missing_terms, paragraphs, passages
from tests.support.samples import PLAY, PLAY_PAGE

_, *PROSE = (" ".join(paragraph.split()) for paragraph in PLAY.split("\n\n"))


def test_paragraphs_are_the_pages_and_not_its_sources_lines(rules):
    scan = ContentScan(rules, {}, MediaType(Kind.HTML, "utf-8"), [])
    list(scan.feed(PLAY_PAGE.replace(b". The audience", b".\r\n    The audience")))
    scan.judge(ended=True)
    assert paragraphs(scan.page_text().text, {})[1:] == [[paragraph] for paragraph in PROSE]


def test_text_that_the_first_release_kept_has_its_lines_joined():
    assert paragraphs(PLAY.replace("\n\n", "\n"), {})[1:] == [[paragraph] for paragraph in PROSE]


@pytest.mark.parametrize(
    ("text", "terms", "marked"),
    [
        ("He WAS\nshot dead, not shotgunned.", ["was shot", "shot dead", "shot"], ["WAS shot"]),
        ("Die Straße, gun_2", ["strasse", "gun"], ["Straße", "gun"]),
        ("他被枪杀了", ["枪 杀"], ["枪杀"]),
        ("Nothing", ["gun"], []),
    ],
)
def test_terms_are_marked_as_the_model_reads_them(text, terms, marked):
    (pieces,) = paragraphs(text, dict.fromkeys(terms, 1.0))
    assert pieces[1::2] == marked and "".join(pieces) == " ".join(text.split())


def test_the_heaviest_passage_is_first_and_a_discount_is_no_term():
    filler, evidence = " and so on" * 100, {"knife": 1.0, "gunman": 3.0, "teaches or helps (bread)": -1.0}
    text = f"A knife{filler} the gunman{filler} the gunman again"
    assert [pieces[1::2] for pieces in passages(text, evidence)] == [["gunman"], ["knife"]]
    assert missing_terms(text, evidence) == []
