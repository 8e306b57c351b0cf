from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.runs.schedule_syntax import parse
from workspace.errors import Refused

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = "2026-06-01T10:00+02:00"


def times(when, after=MONDAY, count=3, zone=BERLIN):
    upcoming = parse(when).upcoming(datetime.fromisoformat(after), zone)
    return [time.strftime("%a %d %H:%M%z")[:-2] for time in islice(upcoming, count)]


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["30m", "30 Minutes", "every 30 min", "0.5h"], ["Mon 01 10:30+02", "Mon 01 11:00+02"]),
        (["2h", "every 2 hours", "1h 60m"], ["Mon 01 12:00+02", "Mon 01 14:00+02"]),
        (
            ["daily 09:00", "Daily at 9", "every day 9.00 a.m.", "9am daily", "0 9 * * *", "daily 9h00"],
            ["Tue 02 09:00+02", "Wed 03 09:00+02"],
        ),
        (["daily 12am", "daily at midnight"], ["Tue 02 00:00+02", "Wed 03 00:00+02"]),
        (["daily 12pm, 5:30 PM", "daily noon and 17:30"], ["Mon 01 12:00+02", "Mon 01 17:30+02"]),
        (
            ["mon,thu 16:00", "Mondays and Thursdays at 4pm", "thurs, mon 16:00", "0 16 * * MON,THU"],
            ["Mon 01 16:00+02", "Thu 04 16:00+02"],
        ),
        (["weekends 8:15", "sat-sun 8:15"], ["Sat 06 08:15+02", "Sun 07 08:15+02"]),
    ],
)
def test_spellings(spellings, expected):
    assert {when: times(when, count=2) for when in spellings} == dict.fromkeys(spellings, expected)


@pytest.mark.parametrize("when", ["weekdays 9am", "Mon - Fri 09:00", "monday to friday at 9"])
def test_weekdays_skip_the_weekend(when):
    assert times(when, "2026-06-04T10:00+02:00", 2) == ["Fri 05 09:00+02", "Mon 08 09:00+02"]


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("4m", "5 minutes apart"),
        ("0m", "5 minutes apart"),
        ("* * * * *", "5 minutes apart"),
        ("*/7 * * * *", "5 minutes apart"),
        ("0,58 0,23 * * *", "5 minutes apart"),
        ("0,2 9 1 1 *", "5 minutes apart"),
        ("daily 9:00, 9:03", "5 minutes apart"),
        ("0 0 9 * * *", "five fields"),
        ("0 9 31 2 *", "not a valid cron"),
        ("61 * * * *", "not a valid cron"),
        ("daily 25:00", "not a time of day"),
        ("daily 13pm", "not a time of day"),
        ("daily", "a time of day"),
        ("9999999w", "a year apart"),
        ("every 2 days at 9:00", "not a schedule"),
        ("every 2 day at 9:00", "not a schedule"),
        ("every 2 weekdays 9:00", "not a schedule"),
        ("", "not a schedule"),
        ("sometimes 9:00", "not a schedule"),
    ],
)
def test_refusals_name_the_cause(when, cause):
    with pytest.raises(Refused, match=cause):
        parse(when)


def test_a_skipped_time_runs_once():
    assert times("daily 02:30", "2026-03-28T12:00+01:00", 2) == ["Sun 29 03:00+02", "Mon 30 02:30+02"]


def test_a_repeated_time_runs_once():
    assert times("daily 02:30", "2026-10-24T12:00+02:00", 2) == ["Sun 25 02:30+02", "Mon 26 02:30+01"]


def test_inside_the_repeated_hour_no_past_time_is_offered():
    assert times("daily 02:30", "2026-10-25T02:10+01:00", 1) == ["Mon 26 02:30+01"]


def test_a_span_is_real_time():
    assert times("2h", "2026-10-25T01:00+02:00", 1) == ["Sun 25 02:00+01"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe"]),
    st.integers(0, 3),
    st.sampled_from([0, 15, 30, 45]),
    st.sampled_from([(3, 6), (3, 27), (4, 2), (9, 3), (10, 2), (10, 23), (10, 30)]),
)
def test_a_daily_time_runs_once_on_every_day_around_a_clock_change(zone, hour, minute, day):
    upcoming = parse(f"daily {hour}:{minute:02}").upcoming(datetime(2026, *day, tzinfo=UTC), ZoneInfo(zone))
    days = [time.date() for time in islice(upcoming, 6)]
    assert {later - earlier for earlier, later in pairwise(days)} == {timedelta(days=1)}


CRON_FIELDS = st.sampled_from(["*", "*", "0", "1", "2", "5", "29", "31", "*/2", "*/7", "1-3", "0,58", "L"])
PIECES = [
    "every",
    "daily",
    "mon",
    "fri-mon",
    "weekdays",
    "2:30",
    "2:33",
    "23:59",
    "0:01",
    "9pm",
    "5m",
    "0.5h",
]


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(CRON_FIELDS, min_size=5, max_size=5)
    | st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=4),
    st.datetimes(datetime(2026, 1, 1), datetime(2028, 1, 1), timezones=st.just(UTC)),  # noqa: DTZ001
)
def test_any_text_is_refused_or_fires_in_order_and_five_minutes_apart(words, start):
    try:
        timing = parse(" ".join(words))
    except Refused:
        return
    times = list(islice(timing.upcoming(start, ZoneInfo("Asia/Kolkata")), 8))
    assert times[0] > start
    assert all(later - earlier >= timedelta(minutes=5) for earlier, later in pairwise(times))
