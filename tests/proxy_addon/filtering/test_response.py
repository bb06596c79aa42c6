"""Each row is a conversation with the state machine: an event, the command that it gives, and so on."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.filtering import content
from proxy_addon.filtering.commands import Abort, Hold, RefetchWhole, Release, Replace, Resend
from proxy_addon.filtering.failures import Failure
from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import ResponseInfo
from proxy_addon.filtering.own_pages import BlockPage, UnreachablePage
from proxy_addon.filtering.response import HOLD_BYTES, ResponseFilter, State
from tests.support.filtering import decide, summary
from tests.support.samples import BAD_PAGE as BAD
from tests.support.samples import GOOD_PAGE as GOOD

VIOLENCE = "block content violence"
END, TIMER, PRESSURE, TRUNCATED = "on_end", "on_timer", "on_memory_pressure", Failure.HUNG_UP
HOLD_FOR_A_WHILE, HOLD, BLOCK, FINISH = Hold(5.0), Hold(), Replace(BlockPage()), Release(is_end=True)
LARGE, VIDEO = GOOD.ljust(HOLD_BYTES + 1), bytes(range(256)) * 8


def head(content_type="text/html; charset=utf-8", status=200, **more):
    fields = {"content-type": content_type} | {name.replace("_", "-"): value for name, value in more.items()}
    return ResponseInfo(status, Headers.of(fields.items()))


def a_slice(content_type="text/html", content_range="bytes 0-9/5000"):
    return head(content_type, 206, content_range=content_range, content_length="10")


def unreachable(failure):
    return Replace(UnreachablePage(failure, "why"))


def step(response_filter, event):
    if isinstance(event, ResponseInfo):
        return response_filter.on_headers(event)
    if isinstance(event, Failure):
        return response_filter.on_failure(event, "why", can_resend=True)
    if isinstance(event, bytes):
        *steps, command = response_filter.on_data(event)
        assert not any(steps)
        return command
    return getattr(response_filter, event)()


def assert_conversation(rules, who, line, conversation, verdict):
    response_filter = ResponseFilter(rules, decide(rules, who, line))
    commands = [step(response_filter, event) for event in conversation[::2]]
    assert (commands, summary(response_filter.close().verdict)) == (conversation[1::2], verdict)


HELD = [head(), HOLD_FOR_A_WHILE]
RELEASED = [*HELD, GOOD, HOLD, TIMER, Release([GOOD])]
FEED = [head("text/plain"), Hold(0.75)]
CONVERSATIONS = {
    "a good page": ([*HELD, GOOD[:99], HOLD, GOOD[99:], HOLD, END, Release([GOOD], True)], "allow content"),
    "a bad page": ([*HELD, BAD, HOLD, END, BLOCK], VIOLENCE),
    "a short page": ([*HELD, b"<p>Murder", HOLD, END, Release([b"<p>Murder"], True)], "allow too_little_text"),
    "a bad page that pauses": ([*HELD, BAD, HOLD, TIMER, BLOCK], VIOLENCE),
    "a slow good page": ([*RELEASED, b"more ", Release([b"more "]), END, FINISH], "allow content"),
    "a page that turns bad": ([*RELEASED, BAD * 3, Abort(), GOOD, Abort(), END, Abort()], VIOLENCE),
    "an empty piece would end a chunked body": ([*RELEASED, b"", Release()], "allow content"),
    "a late timer": ([*RELEASED, TIMER, Release()], "allow content"),
    "a large page": ([*HELD, LARGE, Release([LARGE]), BAD * 3, Abort()], VIOLENCE),
    "pressure on a held good page": ([*HELD, GOOD, HOLD, PRESSURE, Release([GOOD])], "allow content"),
    "pressure on a held bad page": ([*HELD, BAD, HOLD, PRESSURE, BLOCK], VIOLENCE),
    "pressure on a released page": ([*RELEASED, PRESSURE, Abort(), GOOD, Abort()], "block unreadable"),
    "a bad page cut short": ([*HELD, BAD, HOLD, TRUNCATED, BLOCK], VIOLENCE),
    "a good page cut short": ([*HELD, GOOD, HOLD, TRUNCATED, Release([GOOD])], "allow content"),
    "cut short before its body": ([*HELD, TRUNCATED, unreachable(TRUNCATED)], "allow no_response"),
    "no such name": ([Failure.NAME, unreachable(Failure.NAME)], "allow no_response"),
    "a stale connection": ([Failure.STALE, Resend(), *HELD, BAD, HOLD, END, BLOCK], VIOLENCE),
    "two of them": ([Failure.STALE, Resend(), Failure.STALE, unreachable(Failure.STALE)], "allow no_response"),
    "a feed of lines": ([*FEED, b"tick\n", HOLD, TIMER, Release([b"tick\n"]), BAD * 3, Abort()], VIOLENCE),
    "a feed with no line ends": (
        [*FEED, b"tick ", HOLD, TIMER, Hold(4.25), b"tock ", Release([b"tick tock "])],
        "allow too_little_text",
    ),
    "a feed that starts late": ([*FEED, TIMER, Hold(4.25), b"tick\n", Release([b"tick\n"])], "allow too_little_text"),
    "text that pauses in a line": ([*FEED, b"Once upon", HOLD, TIMER, Hold(4.25), b" " + BAD, BLOCK], VIOLENCE),
    "JSON that pauses": (
        [head("application/json"), Hold(0.75), b'{"a": "}",\n', HOLD, TIMER, Hold(4.25)],
        "allow no_response",
    ),
    "a page with no type that pauses": (
        [head(""), Hold(0.75), b"<p>Hello\n", HOLD, TIMER, Hold(4.25), b"<p>again\n", HOLD],
        "allow no_response",
    ),
    "cut short after its release": ([*RELEASED, TRUNCATED, Abort()], "allow content"),
    "an image": (
        [head("image/png"), Release(), BAD, Release([BAD]), PRESSURE, Release(), END, FINISH],
        "allow not_text",
    ),
    "a video with no type": ([head(""), Hold(0.75), VIDEO, Release([VIDEO])], "allow not_text"),
    "JSON lines": ([head("application/x-ndjson"), Hold(0), TIMER, Release()], "allow too_little_text"),
    "a 304": ([head(status=304), Release(), END, FINISH], "allow no_body"),
    "a WebSocket": ([head(status=101), Release()], "allow websocket"),
    "a DNS answer": ([head("application/dns-message"), BLOCK], "block dns_over_https"),
    "gzip": ([head(content_encoding="gzip"), HOLD_FOR_A_WHILE, gzip.compress(BAD), HOLD, END, BLOCK], VIOLENCE),
    "damaged gzip": ([head(content_encoding="gzip"), HOLD_FOR_A_WHILE, GOOD, BLOCK], "block unreadable"),
    "an unknown coding": ([head(content_encoding="dcz"), BLOCK], "block unreadable"),
    "a slice of a page": ([a_slice(), RefetchWhole(), *HELD, BAD, HOLD, END, BLOCK], VIOLENCE),
    "only ever a slice": ([a_slice(), RefetchWhole(), a_slice(), BLOCK], "block unreadable"),
    "a slice that is the whole": ([a_slice(content_range="bytes 0-9/10"), HOLD_FOR_A_WHILE], "allow no_response"),
    "a slice past the ceiling": ([a_slice(content_range="bytes 99000000-99000001/*"), Release()], "allow ceiling"),
    "a slice of plain text": ([a_slice("text/plain"), HOLD_FOR_A_WHILE, b"words", RefetchWhole()], "allow no_response"),
    "a slice of video as text": ([a_slice("text/plain"), HOLD_FOR_A_WHILE, VIDEO, Release([VIDEO])], "allow not_text"),
    "a slice after its release": (
        [a_slice("text/plain"), HOLD_FOR_A_WHILE, TIMER, Release(), b"words", Abort()],
        "block unreadable",
    ),
}


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_conversations(school, name):
    assert_conversation(school, "pupil", "http://news.test/", *CONVERSATIONS[name])


@pytest.mark.parametrize(
    ("who", "line", "conversation", "verdict"),
    [
        ("staff", "http://news.test/", [*HELD, BAD, HOLD, END, Release([BAD], True)], "log content violence"),
        ("staff", "http://games.test/", [head(), Release()], "log listed games"),
        ("pupil", "http://school.test/", [head(), Release(), BAD, Release([BAD])], "allow allowed_site"),
        ("pupil", "http://school.test/", [head("application/dns-message"), BLOCK], "block dns_over_https"),
        ("amy", "http://news.test/", [head(), Release()], "allow no_category"),
        ("pupil", "HEAD http://news.test/", [head(), Release()], "allow no_body"),
        ("pupil", "POST http://news.test/", [a_slice(), BLOCK], "block unreadable"),
        ("pupil", "POST http://news.test/", [Failure.STALE, unreachable(Failure.STALE)], "allow no_response"),
        ("pupil", "POST http://news.test/", [Failure.GOING_AWAY, Resend()] * 9, "allow no_response"),
        ("staff", "http://news.test/", [Failure.OUT_OF_BOUNDS, BLOCK], "block local_address"),
    ],
)
def test_what_the_request_decided_counts(school, who, line, conversation, verdict):
    assert_conversation(school, who, line, conversation, verdict)


@pytest.mark.parametrize(
    "conversation",
    [
        [head(content_encoding="dcz"), Release(), BAD, Release([BAD])],
        [*RELEASED, PRESSURE, Release(), BAD, Release([BAD])],
    ],
)
def test_the_unreadable_can_be_allowed(lenient_school, conversation):
    assert_conversation(lenient_school, "pupil", "http://news.test/", conversation, "allow unreadable")


@pytest.mark.parametrize("broken", ["feed", "judge"])
def test_a_bug_of_ours_falls_under_on_unreadable(school, monkeypatch, broken):
    monkeypatch.setattr(content.ContentScan, broken, None)
    response_filter = ResponseFilter(school, decide(school, "pupil", "http://news.test/"))
    assert BLOCK in [step(response_filter, event) for event in (head(), GOOD, END)]
    assert isinstance(response_filter.close().fault, TypeError)


def test_so_does_a_bug_in_the_front_end(school, lenient_school):
    filters = [ResponseFilter(rules, decide(rules, "pupil", "http://news.test/")) for rules in (school, lenient_school)]
    assert [response_filter.on_fault(KeyError()) for response_filter in filters] == [BLOCK, Release()]


def test_memory_is_reported_and_then_freed(school):
    response_filter = ResponseFilter(school, decide(school, "pupil", "http://news.test/"))
    step(response_filter, head()), step(response_filter, GOOD * 9)
    held, decoders = response_filter.memory
    assert held == 9 * len(GOOD) and decoders > 0
    step(response_filter, END)
    assert "bread" in response_filter.close().page.text
    assert (response_filter.memory, response_filter.exchange.page) == ((0, 0), None)


@given(st.lists(st.sampled_from([GOOD, GOOD[:7], b"", BAD * 3, TIMER, PRESSURE]), max_size=8))
def test_in_any_order_no_bad_piece_is_released_and_no_good_one_is_lost(school, events):
    response_filter = ResponseFilter(school, decide(school, "pupil", "http://news.test/"))
    commands = [step(response_filter, event) for event in (head(), *events, END)]
    sent = b"".join(piece for command in commands if isinstance(command, Release) for piece in command.pieces)
    body = b"".join(event for event in events if isinstance(event, bytes))
    assert b"gunman" not in sent and body.startswith(sent) and response_filter.state is State.DONE
    assert sent == body or response_filter.close().verdict.blocked
    kinds = [type(command) for command in commands]
    assert not (Replace in kinds and Release in kinds)
