"""Times of the week."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proxy_addon.config.schedule import Period, minutes_of, parse_moment, parse_times, periods_of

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


PERIODS = st.builds(
    lambda days, start, length: Period(tuple(days), start, start + length),
    st.sets(st.integers(0, 6)),
    st.integers(0, 1439) | st.sampled_from([0, 720]),
    st.integers(1, 1440) | st.sampled_from([720, 1440]),
)


@given(st.lists(PERIODS, max_size=4))
def test_any_times_can_be_written_and_read_again(periods):
    minutes = minutes_of(periods)
    assert minutes_of(parse_times(period.text) for period in periods_of(minutes)) == minutes


@pytest.mark.parametrize(
    "text", ["sun-thu 21:00-06:30", "daily 08:00-15:30", "mon,wed-thu", "daily", "sat 22:00-24:00"]
)
def test_times_are_written_as_a_person_would(text):
    assert [period.text for period in periods_of(parse_times(text).minutes)] == [text]
