import gzip
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.text import reader as reader_module
from model.text.codings import MAX_MEMBERS, zstd
from model.text.fast import split_runs
from model.text.media import parse_content_type
from model.text.reader import BodyReader
from model.text.words import split_words
from tests.support import streams
from tests.support.samples import BAD, BAD_PT, GOOD
from tests.support.streams import EVENTS, JSON, LINES, PLAIN, SERVICES, data


def read(content_type, events, *, pausing=True):
    reader, words = BodyReader(parse_content_type(content_type), [], split_runs), []
    for event in events:
        words += [word for step in reader.feed(event if isinstance(event, bytes) else event.encode()) for word in step]
        words += reader.flush() if pausing else []
    return words + reader.close()


@pytest.mark.parametrize("cut", [streams.words, streams.words_then_spaces, streams.tokens, streams.slices, list])
@pytest.mark.parametrize("name", SERVICES)
def test_an_answer_gives_its_words_once_and_nothing_else(name, cut):
    content_type, events = SERVICES[name]
    for text in BAD, GOOD, BAD_PT:
        words, expected = read(content_type, events(cut(text))), split_words(text)
        # Until a piece has had a space at one end, it cannot be told from a message of its own.
        assert words[-len(expected) + 25 :] == expected[25:] if cut is streams.slices else words == expected


@given(st.sampled_from(list(SERVICES)), st.integers(1, 300), st.booleans())
def test_where_the_bytes_are_cut_does_not_matter(name, size, pausing):
    content_type, events = SERVICES[name]
    text = GOOD[-90:]
    body = "".join(events(streams.tokens(text))).encode()
    first = 0 if content_type in (EVENTS, LINES) else 600  # enough to know it for a stream
    pieces = [body[:first], *(body[at : at + size] for at in range(first, len(body), size))]
    assert read(content_type, pieces, pausing=pausing) == split_words(text)


BARE = {
    "data": lambda word: f"data: {word}\n\n",
    "data with no space": lambda word: f"data:{word}\n\n",
    "data with no blank line": lambda word: f"data: {word}\n",
    "data between pings": lambda word: f"id: 7\ndata: {word}\n\n: hello\n\nevent: ping\ndata: ping\n\n",
    "a field": lambda word: data({"word": word, "lang": "en"}),
}


@pytest.mark.parametrize("name", BARE)
@pytest.mark.parametrize("text", [BAD, BAD_PT], ids=["en", "pt"])
def test_words_that_come_without_their_spaces_are_kept_apart(name, text):
    assert read(EVENTS, map(BARE[name], text.split())) == split_words(text)


def test_a_space_after_the_colon_is_text_where_the_server_adds_none():
    assert read(EVENTS, streams.plain_data(streams.tokens(BAD), "data:")) == split_words(BAD)


@pytest.mark.parametrize("content_type", [EVENTS, LINES, JSON])
def test_a_feed_gives_each_message_once(content_type):
    messages = [" ".join(sentence.split()) for sentence in GOOD.split(".")[:-1]]
    lines = (json.dumps({"id": f"m{n}", "text": text}) + "\n" for n, text in enumerate(messages * 2))
    events = (f"data: {line}\n" if content_type == EVENTS else line for line in lines)
    assert read(content_type, events) == split_words(GOOD)


def test_a_question_that_every_event_repeats_counts_once():
    question = "what is the best way to bake a loaf"
    events = (data([{"content": question}, {"content": GOOD[:end]}]) for end in range(3, len(GOOD) + 7, 7))
    assert Counter(read(EVENTS, events)) == Counter(split_words(f"{question} {GOOD}"))


def test_each_word_beside_the_answer_so_far_counts_once():
    pieces = streams.words(GOOD)
    events = (data({"delta": piece, "text": "".join(pieces[: n + 1])}) for n, piece in enumerate(pieces))
    assert read(EVENTS, events) == split_words(GOOD)


def test_ids_labels_addresses_and_comments_are_no_words():
    events = [
        data({"id": word, "userName": word, "url": f"https://a.test/{word}", "ref": f"{word}_{n}", "side": "ab"[n % 2]})
        + f": {word} is a comment\nid: {word}\ndata: tick {n}\n\n"
        for n, word in enumerate(split_words(BAD))
    ]
    assert read(EVENTS, events) == []


@pytest.mark.parametrize("line", ["{}", ": {}", "id: {}", 'data: "{}', 'data: ["{}', "data: [09:00] {}", "data: <p>{}"])
def test_plain_text_cannot_hide_behind_a_first_event(line):
    assert read(PLAIN, ["data: 1\n\n", line.format(" ".join(BAD.split()))]) == split_words(BAD)


@pytest.mark.parametrize("line", ['data: {{"image": "{}", "text": "{}"}}\n\n', "data: {} {}\n\n"])
def test_a_long_line_is_read_without_being_kept(line):
    body = line.format("0" * 3_000_000, " ".join(BAD.split())).encode()
    reader = BodyReader(parse_content_type(EVENTS), [], split_runs)
    words, memory = zip(*((step, reader.memory) for step in reader.feed(body)), strict=True)
    assert [word for step in words for word in step][-len(split_words(BAD)) :] == split_words(BAD)
    assert max(memory) < 2 << 20


def test_a_json_string_that_comes_a_word_at_a_time_is_read_before_it_ends():
    reader, words = BodyReader(parse_content_type(JSON), [], split_runs), []
    for piece in ['{"a_long_name_for_it": "', *streams.words_then_spaces(" ".join(BAD.split()) + " ")]:
        words += [word for step in [*reader.feed(piece.encode()), reader.flush()] for word in step]
    assert words == split_words(BAD)


@pytest.mark.parametrize(("codings", "encode"), [([], bytes), (["gzip"], gzip.compress), (["zstd"], zstd.compress)])
def test_a_live_stream_is_read_past_the_ceiling_in_little_memory(codings, encode):
    reader = BodyReader(parse_content_type(EVENTS), codings, split_runs)
    heartbeat = encode(b":" + b" " * 8200 + b"\n\n")
    for _ in range(MAX_MEMBERS + 100):
        assert not any(list(reader.feed(heartbeat)))
    assert reader.size > reader_module.MAX_BYTES and not reader.stopped
    assert reader.memory < 40_000 or codings == ["zstd"]  # Its window is the server's choice.
    assert [word for step in reader.feed(encode(data({"a": BAD}).encode())) for word in step] == split_words(BAD)[:-1]


def test_a_bomb_in_a_stream_still_meets_the_ceiling():
    reader = BodyReader(parse_content_type(EVENTS), ["gzip"], split_runs)
    bomb = gzip.compress(b":" + b" " * (4 << 20) + b"\n")
    for _ in range(9):
        list(reader.feed(bomb))
    assert reader.at_ceiling


def test_ever_new_fields_and_messages_take_bounded_memory():
    reader = BodyReader(parse_content_type(EVENTS), [], split_runs)
    for n in range(5000):
        list(reader.feed(data({f"key{n}": f"this is a message that has the number {n}"}, f"event{n}").encode()))
    assert reader.memory < 100_000


@given(st.lists(st.sampled_from([*'"\\{}[]:, \n\raé', "data: ", "0:", "event:", '"v"', "one two three", "<p>"])))
def test_no_stream_raises(pieces):
    assert all(word.split() == [word] for word in read(EVENTS, pieces))
