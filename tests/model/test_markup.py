from collections import Counter

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from model.text.markup import BLOCK_TAGS, VisibleText, visible_text
from model.text.prose import Workload
from model.text.words import split_words
from tests.support.samples import shared_records


@pytest.mark.parametrize(
    ("markup", "words"),
    [
        ("ki<b>ll</b>ed<p>one</p><li>two<br>three", "killed one two three"),
        ("<button>yes</button><button>no</button><td>a<td>b", "yes no a b"),
        ("<title>a &amp; b</title><meta name=Description content=c><meta name=keywords content=d>", "a b c"),
        ("<meta name=description content=once><meta property=og:description content=once>", "once"),
        ("<img alt=cat><input placeholder=name value=secret><input type=submit value=go>", "cat name go"),
        ("ki<i aria-label=label>ll</i>ed<p>", "killed label"),
        ("<script>a</script><style>b</style><!--c--><iframe>d</iframe><noembed>e</noembed>f", "f"),
        ("<script><!--<script>a</script>b--></script>c", "c"),
        ("<template>a<template shadowrootmode=open>b</template><img alt=c></template>d", "d"),
        ("<svg><title>a</title><style/><text>b</text><style>c</style></svg>d", "a b d"),
        ("<svg><title><b>a</b></title></svg><textarea><b></textarea>", "a b"),
        ("<noscript><noscript><noscript><noscript>a", ""),
        ('<script type=application/json>{"a_key": "one two three four", "id": "xyz"}</script>', "one two three four"),
        ('<script type=application/json>["function f(a, b) { if (a) return new b; else x = y; }"]</script>', ""),
        ("1 < 2 <3 a</> b <", "a b"),
    ],
)
def test_visible_words(markup, words):
    assert split_words(visible_text(markup)) == words.split()


@pytest.mark.parametrize(
    "opening", ["", "<p>", "<p>a < b</>", "<textarea>", "<plaintext>", "<noscript><p>", "<svg><text>"]
)
def test_flush_gives_text_whose_element_is_still_open(opening):
    reader = VisibleText(Workload())
    assert reader.feed(opening + " one &am") + reader.flush()
    assert split_words(reader.feed("p; two ") + reader.flush()) == ["amp", "two"][opening != "<plaintext>" :]


FRAGMENTS = st.sampled_from(
    [
        *("<p>", "</p>", "<b>", "</b>", "<a href='x>y'>", "<img alt='cat'>", "<!-- <p>no -->", "<!>", "<br/>", "</>"),
        *("<script>", "</script>", "<style>", "</style>", "<title>", "</title>", "<textarea>", "</textarea>"),
        *(
            "<template>",
            "</template>",
            "<svg><text>in</text></svg>",
            "&amp;",
            "&eacute;",
            "&#107;",
            "<",
            " ",
            "one",
            "dé",
        ),
    ]
)


@given(st.lists(FRAGMENTS, max_size=25).map("".join), st.integers(1, 9), st.booleans())
def test_pieces_read_as_the_whole(markup, size, flushing):
    if "<script>" in markup and "<!--" in markup:
        flushing = False  # The one state that a flush forgets is a comment inside a script.
    reader = VisibleText(Workload())
    pieces = (markup[at : at + size] for at in range(0, len(markup), size))
    text = "".join(reader.feed(piece) + (reader.flush() if flushing else "") for piece in pieces) + reader.close()
    assert split_words(text) == split_words(visible_text(markup))


def words_by_beautifulsoup(markup):
    soup = BeautifulSoup(markup, "html.parser")
    for hidden in soup.select("script, style, template:not([shadowrootmode]), iframe > *, noembed, noframes"):
        hidden.extract()
    labels = [tag[name] for name in ("alt", "placeholder", "aria-label") for tag in soup.find_all(attrs={name: True})]
    labels += [tag.get("value", "") for tag in soup.select("input[type=submit], input[type=button]")]
    labels += {tag.get("content", "") for tag in soup.select("meta[name$=description i], meta[property$=description]")}
    for tag in soup.find_all(BLOCK_TAGS):
        tag.insert_before(" ")
        tag.append(" ")
    return split_words(" ".join([soup.get_text(), *labels]))


@pytest.mark.exhaustive
def test_real_pages_read_as_beautifulsoup_reads_them():
    agreed = total = 0
    for record in shared_records("raw/web_pages"):
        markup = record["html"].replace("json", "plain").replace("JSON", "plain")  # It does not read JSON blocks.
        ours, theirs = Counter(split_words(visible_text(markup))), Counter(words_by_beautifulsoup(markup))
        assert (ours & theirs).total() >= 0.9 * (ours | theirs).total(), record["url"]
        agreed, total = agreed + (ours & theirs).total(), total + (ours | theirs).total()
    assert agreed / total > 0.995
