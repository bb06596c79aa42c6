import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from model.support.errors import UserError
from training.corpora.reader import read_corpora
from training.dataset.documents import text_of


def read(path):
    return [
        (text_of(record).strip(), record.labels.get("board_games"))
        for record in read_corpora([path], ["board_games"], iter)
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\ncafé,board_games\nsoup,food\n"),
        (
            "a.csv",
            'My pages;;\r\n;;\r\n Label ;Text;\r\nBoard Games;"café";\r\n;;\r\nLabel;Text;\r\nFOOD;soup;\r\n\x1a',
        ),
        ("a.csv", "sep=|\ncontent|category\ncafé|TRUE\nsoup|0"),
        ("a.csv", "html,board_games,food\n<p>café</p>,Yes,no\nsoup,no,yes\n"),
        ("a.csv", "```csv\ntext,label\ncafé,Yes.\nsoup,no\n```"),
        ("a.tsv", "text\tlabel\rcafé\t1\rsoup\tno\r"),
        (
            "a.jsonl",
            '\n{"text": "café", "labels": {"Board Games": "true"}}\n\n{"html": "soup", "labels": {"board_games": 0}}',
        ),
        ("a.jsonl", '{"Text": "café", "labels": ["x", "board_games"]}{"text": "soup", "label": "food"}'),
        (
            "a.json",
            '[\n {\n "text": "café",\n "labels": {"board_games": true}\n },\n {"text": "soup", "labels": []}\n]',
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_files_as_people_save_them(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content.encode(encoding)))
    assert read(tmp_path / name) == read(tmp_path / f"{name}.gz") == [("café", True), ("soup", False)]


TEXTS = st.text(st.characters(categories=["L", "P", "Zs"], include_characters='\n\t",;'), min_size=1).map(
    lambda t: f"a{t}z"
)


@given(st.lists(st.tuples(TEXTS, st.booleans()), min_size=1), st.sampled_from([",", ";", "\t", "json"]))
def test_any_text_round_trips(tmp_path, rows, form):
    out = io.StringIO()
    if form == "json":
        out.writelines(
            json.dumps({"text": t, "labels": {"board_games": y}}, ensure_ascii=False) + "\n" for t, y in rows
        )
    else:
        csv.writer(out, delimiter=form).writerows([("text", "label"), *rows])
    (tmp_path / "pages").write_bytes(out.getvalue().encode())
    assert read(tmp_path / "pages") == rows


@given(st.sampled_from([b"", b"text,label\n", b'{"text": ', b"\x1f\x8b", b"WARC/1.0\r\n"]), st.binary())
def test_junk_is_read_or_refused_in_one_line(tmp_path, start, junk):
    (tmp_path / "pages").write_bytes(start + junk)
    try:
        assert read(tmp_path / "pages")
    except UserError as error:
        assert str(error).startswith(str(tmp_path / "pages"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a", "labels": {}}\n{"text": "b" "labels": {}}', "line 2: not valid JSON"),
        ('{"text": "a", "labels": {}}\n{"text": "b", "lab', "line 2: not valid JSON"),
        ('{"text": "a"}', 'line 1: no "labels"'),
        ('{"labels": {}}', 'line 1: no "text"'),
        ('{"text": "a", "labels": {"board_games": "maybe"}}', "line 1: board_games is 'maybe'"),
        ("page,kind\na,b", "no heading row"),
        ('text,label\n"two\nlines",yes\none, two,yes', "line 4: 3 cells under 2 headings"),
        ('text,label\n"open,yes\nb,no', "line 2: .* Close each quotation"),
        ("text,label\n", "no pages found"),
    ],
)
def test_errors_name_the_line(tmp_path, content, message):
    (tmp_path / "pages").write_text(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "pages")


def test_a_label_that_is_not_given_is_unknown(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "labels": {"food": true}}')
    (tmp_path / "b.csv").write_text("text,label\nb,\n")
    assert read(tmp_path) == [("a", None), ("b", None)]


def test_a_folder_for_each_label(tmp_path):
    files = {
        "Board Games/a.HTM": b"<!-- saved from url=(0019)https://www.a.co.uk/ --><meta charset=latin1>caf\xe9",
        "Board Games/a_files/frame.html": b"advert",
        "Board Games/photo.jpg": b"\xff\xd8",
        "other/deep/b.txt": "soup".encode("utf-16"),
        "other/c.mhtml": b"Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p>p=C3=A3o",
        "README.txt": b"notes",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    assert read(tmp_path) == [("café", True), ("pão", False), ("soup", False)]
    assert next(read_corpora([tmp_path], ["x"], iter)).site == "a.co.uk"


def test_a_web_archive_takes_its_label_from_its_name(tmp_path):
    with (tmp_path / "board_games.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for status, kind in (("200 OK", "text/html"), ("404 Gone", "text/html"), ("200 OK", "image/png")):
            headers = StatusAndHeaders(
                status, [("Content-Type", kind), ("Content-Encoding", "gzip")], protocol="HTTP/1.1"
            )
            payload = io.BytesIO(gzip.compress("<p>café".encode()))
            writer.write_record(writer.create_warc_record("http://a.test/", "response", payload, http_headers=headers))
    assert read(tmp_path / "board_games.warc.gz") == [("café", True)]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Вчера вечером мы играли в шахматы с друзьями"),
        ("koi8-r", "Вчера вечером мы играли в шахматы с друзьями"),
        ("cp1250", "Wczoraj wieczorem graliśmy w szachy z przyjaciółmi"),
        ("cp1253", "Χθες το βράδυ παίξαμε σκάκι με φίλους"),
        ("cp1252", "As crianças não jogaram xadrez à noite"),
        ("cp932", "昨日は友達とボードゲームをしました"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 30_000], ids=["at once", "after a megabyte of ASCII"])
def test_a_corpus_in_a_national_code_page(tmp_path, encoding, text, plain_rows):
    filler = "nothing but plain letters in this row,no\n" * plain_rows
    (tmp_path / "a.csv").write_bytes(f"text,label\n{filler}{text},yes\n".encode(encoding))
    (tmp_path / "pages" / "board_games").mkdir(parents=True)
    (tmp_path / "pages" / "board_games" / "a.txt").write_bytes(text.encode(encoding))
    assert read(tmp_path / "a.csv")[-1] == read(tmp_path / "pages")[0] == (text, True)


def test_a_page_in_a_corpus_does_not_declare_the_files_encoding(tmp_path):
    (tmp_path / "a.csv").write_text("html,label\n<meta charset=windows-1251><p>шахматы,yes\n", encoding="utf-8")
    assert read(tmp_path / "a.csv") == [("шахматы", True)]


def test_a_corpus_that_changes_its_encoding_is_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(("text,label\n" + "pão,no\n" * 10_000).encode() + "шахматы,yes\n".encode("cp1251"))
    with pytest.raises(UserError, match="line 10002 is not UTF-8"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(("encoding", "warnings"), [("utf-8", 0), ("utf-16", 0), ("cp1251", 1)])
def test_a_guessed_code_page_is_named_once(tmp_path, caplog, encoding, warnings):
    (tmp_path / "a.tsv").write_bytes("text\tlabel\nВчера вечером мы играли в шахматы\tyes\n".encode(encoding))
    read(tmp_path / "a.tsv")
    assert [f"a.tsv is not UTF-8, and was read as {encoding}" in line for line in caplog.messages] == [True] * warnings


@pytest.mark.parametrize(
    "heading", ["text;label;notes (who, when, where, why)", 'text;label;"a, b"', '"text";"label";"a, b"']
)
def test_a_comma_in_a_heading_is_not_the_delimiter(tmp_path, heading):
    (tmp_path / "a.csv").write_text(f"{heading}\nchess, at last;yes;\n")
    assert read(tmp_path / "a.csv") == [("chess, at last", True)]


def test_a_tab_separated_file_need_not_quote(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tlabel\n"Check, she said\tyes\nsoup"\tno\n"A" b\tno\n')
    assert read(tmp_path / "a.tsv") == [('"Check, she said', True), ('soup"', False), ('"A" b', False)]
