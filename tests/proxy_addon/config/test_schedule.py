"""Times of the week."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.config.schedule import parse_moment, parse_times

MONDAY = datetime(2027, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("when", "inside", "outside"),
    [
        ("mon-fri 20:00-06:00", "sat 05:59|mon 20:00|tue 00:00", "sat 06:00|mon 05:00|sat 20:00"),
        ("09:00-12:00", "sun 09:00|wed 11:59", "wed 12:00"),
        ("Sunday – Thursday 21:00 - 06:00", "mon 05:00|fri 05:00", "sun 05:00|fri 21:00"),
        ("sat,sun 8:00-10:00, 13:00-24:00", "sat 08:00|sun 23:59", "sat 11:00|mon 00:00"),
        ("sun", "sun 00:00|sun 23:59", "mon 00:00"),
    ],
)
def test_times(when, inside, outside):
    covers = lambda text: parse_times(when).covers(parse_moment(text, MONDAY, UTC))  # noqa: E731
    assert all(map(covers, inside.split("|"))) and not any(map(covers, outside.split("|")))


@pytest.mark.parametrize(
    "when", ["", "mon-fri 8-3", "mon 8:00-3:00", "25:00-26:00", "09:00-09:00", "m 09:00-10:00", "9:00-10:00 mon"]
)
def test_bad_times(when):
    with pytest.raises(ValueError, match="24-hour times"):
        parse_times(when)


@given(st.text() | st.text("monsat-:, 0129"))
def test_any_text_is_times_or_a_plain_error(text):
    with suppress(ValueError):
        assert 0 < parse_times(text).minutes < 1 << 10_080
