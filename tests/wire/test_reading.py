"""What a browser would read is read, however it is dressed."""

import gzip
import json
import re
import sys
import unicodedata
import zlib

import brotlicffi
import pytest

from model.text.codings import zstd
from model.text.words import split_words
from tests.support.origin import HTML
from tests.support.proxy import Proxy
from tests.support.samples import BAD, BAD_PAGE, GOOD, GOOD_PAGE, page

VIOLENCE = "block; reason=content; category=violence"


def typed(content_type):
    return {"Content-Type": content_type} if content_type else {}


def why(proxy, url):
    """The score and the words, as logged."""
    return proxy.logged(url).partition("; score=")[2]


def inside_words(text, insert):
    return re.sub(r"(?<=[a-z]{2})(?=[a-z]{2})", insert, text)


def test_words_that_no_reader_sees_do_not_count(proxy, origin):
    flat = " ".join(BAD.split())
    hidden = (
        f'<script>say("{flat}")</script><style>/* {flat} */</style><!-- {flat} --><i class="{flat}" data-x="{flat}">'
    )
    body = page(GOOD, f"{hidden}<template><p>{flat}</p></template>").encode()
    assert proxy.get(origin.serve(body)).body == body
    for content_type in ("text/javascript", "application/javascript", "text/css"):
        assert proxy.get(origin.serve(BAD.encode(), typed(content_type))).status == 200


def test_one_page_never_colours_another(proxy, origin):
    bad, tiny = origin.serve(BAD_PAGE), origin.serve(b"<p>Hello</p>")
    connection = proxy.connect(bad)
    for _ in range(200):
        assert proxy.get(bad, connection=connection).status == 403
        assert proxy.get(tiny, connection=connection).body == b"<p>Hello</p>"
    assert proxy.logged(tiny) == "allow; reason=too_little_text"
    (explanation,) = {line.partition("; score=")[2].strip() for line in proxy.lines if bad in line}
    assert all(word in " ".join(split_words(BAD)) for word in explanation.partition("words=")[2].split(","))


CARRIERS = {
    "json": ("application/json", lambda text: json.dumps({"post": {"id": 7, "body": text}})),
    "json all escaped": ("application/json", lambda text: '["' + "".join(f"\\u{ord(c):04x}" for c in text) + '"]'),
    "json holding html": ("application/vnd.api+json", lambda text: json.dumps({"html": page(text)})),
    "json in json": ("application/json", lambda text: json.dumps([json.dumps({"body": text})])),
    "json with a prefix": ("application/json", lambda text: ")]}'\n" + json.dumps([text])),
    "json cut short": ("application/json", lambda text: json.dumps([text])[:-2]),
    "json nested deep": ("application/json", lambda text: "[" * 100_000 + json.dumps(text)),
    "json as plain text": ("text/plain", lambda text: json.dumps({"body": text})),
    "json block": ("text/html", lambda text: f'<script type="application/json">{json.dumps({"a": text})}</script>'),
    "ld+json block": ("text/html", lambda text: f"<SCRIPT TYPE='Application/LD+JSON'>{json.dumps([text])}</SCRIPT>"),
    "plain text": ("text/plain", str),
    "plain text with a control byte": ("text/plain", lambda text: "\x01" + text),
    "markdown": ("text/markdown", str),
    "xhtml": ("application/xhtml+xml", lambda text: page(text, '<script src="a.js"/><style/>')),
    "xhtml with cdata": ("application/xhtml+xml", lambda text: f"<html><p><![CDATA[{text}]]></p></html>"),
    "xhtml as xml": ("text/xml", page),
    "no type": (None, page),
    "no type, plain": (None, str),
    "invalid type": ("html", page),
    "unknown type": ("unknown/unknown", page),
    "two types": ("image/png, TEXT/HTML", page),
    "noscript": ("text/html", lambda text: f"<noscript><p>{text}</p></noscript>"),
    "shadow root": ("text/html", lambda text: f'<div><template shadowrootmode="open">{text}</template></div>'),
    "srcdoc": ("text/html", lambda text: f'<iframe srcdoc="<p>{text}</p>"></iframe>'),
    "textarea": ("text/html", lambda text: f"<textarea>{text}"),
    "alt": ("text/html", lambda text: f'<img alt="{text}">'),
    "deep nesting": ("text/html", lambda text: "<div><table>" * 50_000 + text),
    "open formatting": ("text/html", lambda text: "<b>" * 3000 + "<p>" * 3000 + text),
    "many attributes": ("text/html", lambda text: "<p " + " ".join(f"a{n}=1" for n in range(50_000)) + ">" + text),
    "after a script": ("text/html", lambda text: "<script>" + "if(a<b)c();" * 100_000 + "</script>" + page(text)),
    "after an inline image": ("text/html", lambda text: f'<img src="data:,{"A" * 3_000_000}">' + page(text)),
    "before 20 MB of spaces": ("text/html", lambda text: page(text) + " " * 20_000_000),
}


@pytest.mark.parametrize("name", CARRIERS)
def test_every_carrier_is_read(proxy, origin, name):
    content_type, wrap = CARRIERS[name]
    assert proxy.get(origin.serve(wrap(BAD).encode(), typed(content_type))).verdict == VIOLENCE
    good = wrap(GOOD).encode()
    assert proxy.get(origin.serve(good, typed(content_type))).body == good


def test_blocked_json_gets_json(proxy, origin):
    answer = proxy.get(origin.serve(json.dumps([BAD]).encode(), typed("application/json")))
    assert (answer.status, answer.headers["content-type"]) == (403, "application/json")
    assert json.loads(answer.body)["category"] == "violence"


def test_json_of_ids_and_addresses_passes(proxy, origin):
    slugs = re.findall(r"\w+", BAD)
    body = json.dumps(
        [{"id": f"{a}_{b}", "url": f"https://a.test/{a}-{b}"} for a in slugs[:20] for b in slugs]
    ).encode()
    url = origin.serve(body, typed("application/json"))
    assert proxy.get(url).body == body
    assert proxy.logged(url) == "allow; reason=too_little_text"


PLAIN = page(BAD)
SPELLINGS = {
    "utf-16 le": ("text/html", PLAIN.encode("utf-16")),
    "utf-16 be against the header": ("text/html; charset=utf-8", b"\xfe\xff" + PLAIN.encode("utf-16-be")),
    "utf-16 by header": ("text/html; charset=UTF-16", PLAIN.encode("utf-16-le")),
    "utf-16 with no type": (None, PLAIN.encode("utf-16")),
    "windows-1252 in meta": ("text/html", page(BAD, "<meta charset=windows-1252>").encode("cp1252")),
    "utf-16 in meta": ("text/html", page(BAD, "<meta charset=utf-16>").encode()),
    "undeclared windows-1252": ("text/html", PLAIN.encode("cp1252")),
    "an invalid byte": ("text/html; charset=utf-8", PLAIN.encode().replace(b"<p>", b"<p>\xff", 1)),
    "utf8mb4": ("text/html; charset=utf8mb4", PLAIN.encode()),
    "a codec that only Python has": ("text/html; charset=rot13", PLAIN.encode()),
    "x-sjis": ("text/html; charset=x-sjis", PLAIN.encode("shift_jis", "xmlcharrefreplace")),
    "windows-874": ("text/html; charset=windows-874", PLAIN.encode("cp874", "xmlcharrefreplace")),
    "capitals": ("text/html", PLAIN.upper().encode()),
    "entities": ("text/html", page(re.sub("[aeé]", lambda letter: f"&#{ord(letter[0])};", BAD)).encode()),
    "soft hyphens": ("text/html", page(inside_words(BAD, "&shy;")).encode()),
    "zero width": ("text/html", page(inside_words(BAD, "\u200b\u2060")).encode()),
    "inline tags": ("text/html", PLAIN.replace("olice", "<b>ol</b><wbr><x-y>i</x-y><!-- -->ce").encode()),
    "decomposed": ("text/html", unicodedata.normalize("NFD", PLAIN).encode()),
    "full width": ("text/html", page(re.sub("[a-z]", lambda letter: chr(ord(letter[0]) + 0xFEE0), BAD)).encode()),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_scores_the_same(proxy, origin, name):
    content_type, body = SPELLINGS[name]
    plain, spelled = origin.serve(BAD_PAGE), origin.serve(body, typed(content_type))
    assert proxy.get(plain).verdict == proxy.get(spelled).verdict == VIOLENCE
    assert why(proxy, spelled) == why(proxy, plain)


CODINGS = {
    "gzip": ("gzip", gzip.compress),
    "x-gzip in capitals": ("X-GZIP", gzip.compress),
    "two gzip members": ("gzip", lambda body: gzip.compress(body[:20]) + gzip.compress(body[20:])),
    "gzip and padding": ("gzip", lambda body: gzip.compress(body) + bytes(9)),
    "zlib deflate": ("deflate", zlib.compress),
    "raw deflate": ("deflate", lambda body: zlib.compress(body, wbits=-15)),
    "br": ("br", brotlicffi.compress),
    "zstd": ("zstd", zstd.compress),
    "two zstd frames": ("zstd", lambda body: zstd.compress(body[:20]) + zstd.compress(body[20:])),
    "stacked": ("gzip, br", lambda body: brotlicffi.compress(gzip.compress(body))),
    "stacked with identity": ("zstd,identity , gzip", lambda body: gzip.compress(zstd.compress(body))),
    "gzip cut short": ("gzip", lambda body: gzip.compress(body)[:-20]),
    "br cut short": ("br", lambda body: brotlicffi.compress(body)[:-12]),
    "zstd cut short": ("zstd", lambda body: zstd.compress(body + b" " * 200_000)[:-3]),
    "a charset as the coding": ("UTF-8", bytes),
}


@pytest.mark.parametrize("name", CODINGS)
def test_every_coding_is_undone(proxy, origin, name):
    coding, encode = CODINGS[name]
    headers = {**HTML, "Content-Encoding": coding}
    assert proxy.get(origin.serve(encode(BAD_PAGE), headers)).verdict == VIOLENCE
    good = encode(GOOD_PAGE)
    assert proxy.get(origin.serve(good, headers)).body == good


@pytest.mark.parametrize("status", [404, 500, 302, 206])
def test_any_status_is_read(proxy, origin, status):
    headers = {**HTML, "Content-Range": f"bytes 0-{len(BAD_PAGE) - 1}/{len(BAD_PAGE)}"}
    assert proxy.get(origin.serve(BAD_PAGE, headers, status)).verdict == VIOLENCE


def test_chunks_of_any_size_and_trailers(proxy, origin):
    def in_chunks(body):
        def handler(request):
            request.head(Transfer_Encoding="chunked")
            for at in range(0, len(body), 3):
                request.chunk(body[at : at + 3])
            request.sock.sendall(b"0\r\nServer-Timing: total\r\n\r\n")

        return origin.route(handler)

    assert proxy.get(in_chunks(BAD_PAGE)).verdict == VIOLENCE
    assert proxy.get(in_chunks(GOOD_PAGE)).body == GOOD_PAGE


def test_headers_that_lead_around_the_filter_are_removed(proxy, any_origin):
    sent = {"Accept-Encoding": "gzip, dcb;q=1, br, dcz, *", "Available-Dictionary": ":abc=:", "Upgrade": "h2c"}
    for content_type in ("text/html", "image/png"):
        extras = {
            "Alt-Svc": 'h3=":443"',
            "Use-As-Dictionary": 'match="/*"',
            "X-Lexgate-Verdict": "block",
            "ETag": '"1"',
        }
        answer = proxy.get(any_origin.serve(GOOD_PAGE, {**typed(content_type), **extras}), sent)
        assert [name for name in extras if name in answer.headers] == ["ETag"]
    seen = any_origin.requests[-1].headers
    assert seen["accept-encoding"] == "gzip, br"
    assert not {"available-dictionary", "upgrade"} & set(seen)


def ranged(body, headers):
    """(status, headers, body) from a server that honours Range."""

    def respond(asked):
        if "range" not in asked:
            return 200, headers, body
        first, last = map(int, re.findall(r"\d+", asked["range"])[:2])
        return 206, {**headers, "Content-Range": f"bytes {first}-{last}/{len(body)}"}, body[first : last + 1]

    return respond


def serve_ranged(origin, body, headers):
    def handler(request):
        status, fields, part = ranged(body, headers)(request.headers)
        request.reply(part, fields, status)

    return origin.route(handler)


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", "application/json", None])
@pytest.mark.parametrize("wanted", ["bytes=100-160", "bytes=0-0", "bytes=0-9,20-29"])
def test_a_range_of_a_page_is_judged_as_the_whole(proxy, any_origin, content_type, wanted):
    connection = proxy.connect(any_origin.url)
    bad, good = (serve_ranged(any_origin, body, typed(content_type)) for body in (BAD_PAGE, GOOD_PAGE))
    assert proxy.get(bad, {"Range": wanted}, connection=connection).verdict == VIOLENCE
    answer = proxy.get(good, {"Range": wanted}, connection=connection)
    assert (answer.status, answer.body) == (200, GOOD_PAGE)


@pytest.mark.parametrize("content_type", ["video/mp4", "text/plain", None])
def test_a_range_of_a_video_is_untouched(proxy, origin, content_type):
    video = bytes(range(256)) * 400
    answer = proxy.get(serve_ranged(origin, video, typed(content_type)), {"Range": "bytes=1000-5999"})
    assert (answer.status, answer.body, len(origin.requests)) == (206, video[1000:6000], 1)


def damaged(body):
    return gzip.compress(body)[:-8] + b"not a sum"


UNREADABLE = {
    "a dictionary coding": (200, {"Content-Encoding": "dcz"}, b"\x5e\x2a\x4d\x18"),
    "not gzip": (200, {"Content-Encoding": "gzip"}, GOOD_PAGE),
    "damaged gzip": (200, {"Content-Encoding": "gzip"}, damaged(GOOD_PAGE)),
    "five codings": (200, {"Content-Encoding": "gzip," * 5}, b"?"),
    "endless members": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"") * 5000),
    "only ever a part": (206, {"Content-Range": "bytes 5-9/100"}, b"hello"),
    "an endless tag": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"<p " + b'a="" ' * 1_000_000)),
}


@pytest.fixture(scope="module")
def lenient_proxy(tmp_path_factory):
    with Proxy(tmp_path_factory.mktemp("lenient"), settings='[proxy]\non_unreadable = "allow"') as proxy:
        yield proxy


@pytest.mark.parametrize("name", UNREADABLE)
def test_what_cannot_be_read_follows_the_policy(proxy, lenient_proxy, origin, name):
    status, headers, body = UNREADABLE[name]
    url = origin.serve(body, {**HTML, **headers}, status)
    assert proxy.get(url).verdict == "block; reason=unreadable"
    assert lenient_proxy.get(url).body == body
    assert lenient_proxy.logged(url).startswith("allow; reason=unreadable (")
    assert re.search(
        rb"Allowed</td><td>Could not be read</td><td>[1-9]", lenient_proxy.get("http://lexgate.test/").body
    )


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", damaged(BAD_PAGE)),
        ("br", brotlicffi.compress(BAD_PAGE) + b"junk"),
        ("zstd", zstd.compress(BAD_PAGE) + b"junk"),
    ],
)
def test_what_came_before_a_fault_is_judged_even_if_faults_are_allowed(lenient_proxy, origin, coding, body):
    assert lenient_proxy.get(origin.serve(body, {**HTML, "Content-Encoding": coding})).verdict == VIOLENCE


@pytest.mark.parametrize(
    "broken", ["policy.decide", "response.parse_content_type", "content._Text.add", "content.CategoryScore"]
)
def test_a_fault_of_our_own_blocks(tmp_path, origin, broken):
    module = broken.partition(".")[0]
    script = f"from proxy_addon.filtering import {module}; {broken} = None; from lexgate.cli import main; main()"
    with Proxy(tmp_path, program=[sys.executable, "-c", script]) as proxy:
        url = origin.serve(GOOD_PAGE)
        assert proxy.get(url).verdict == "block; reason=unreadable"
        assert "internal error" in proxy.logged(url)
