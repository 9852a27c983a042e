"""Schedules, `hours` and the hourly digest on the nights when Berlin's clocks change."""

import pytest

from tests.support.world import World

SPRING, AUTUMN = "2027-03-28", "2027-10-31"  # both at 01:00 UTC, on a Sunday
CALL = {"topic": "news", "to": "ada", "title": "A", "key": "report"}


def utc_times(w):
    return " ".join(f"{each.time:%H:%M}" for each in w.settle())


@pytest.mark.parametrize(
    ("day", "cron", "expected"),
    [
        (SPRING, "30 2 * * *", "01:30"),
        (SPRING, "30 2,3 * * *", "01:30"),
        (SPRING, "30 * * * *", "00:30 01:30 02:30"),
        (AUTUMN, "30 2 * * *", "00:30"),
        (AUTUMN, "30 * * * *", "00:30 01:30 02:30"),
    ],
)
def test_a_schedule_moves_a_skipped_time_forward_and_takes_a_repeated_one_once(day, cron, expected):
    with World("[topics.news]\nbatch = 0") as w:
        w.advance_to(f"{day}T00:00:00Z")
        w.set_schedule("report", cron, CALL, timezone="Europe/Berlin", until=f"{day}T02:30:00Z")
        assert utc_times(w) == expected


@pytest.mark.parametrize(
    ("day", "key", "expected"),
    [
        (SPRING, 'hours = "sun 02:30-09:00"', "01:30"),
        (SPRING, 'hours = "sun 09:00-10:00"', "07:00"),
        (SPRING, 'digest = "hourly"', "01:00"),
        (AUTUMN, 'hours = "sun 02:30-09:00"', "00:30"),
        (AUTUMN, 'hours = "sun 09:00-10:00"', "08:00"),
        (AUTUMN, 'digest = "hourly"', "01:00"),
    ],
)
def test_hours_and_the_hourly_digest_follow_the_recipients_clock(day, key, expected):
    with World(f"[topics.news]\n{key}") as w:
        w.set_recipient("ada", timezone="Europe/Berlin")
        w.advance_to(f"{day}T00:10:00Z")
        w.tell("A")
        assert utc_times(w) == expected
