"""Wall times in every IANA zone, checked against a walk along that zone's clock."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import pytest

from tactful.model.times import parse_zone
from tactful.rules.calendar import end_of_spans, next_occurrence
from tests.support.world import DAY, HOUR, World, clock

ZONES = sorted(available_timezones() - {"localtime"})
STEP = 900  # every offset in use is a multiple of this
NEW_YEAR = int(datetime.fromisoformat("2026-01-01T00:00:00Z").timestamp())


def wall(instant, zone):
    return datetime.fromtimestamp(instant, ZoneInfo(zone)).replace(tzinfo=None, fold=0)


def offset(instant, zone):
    return datetime.fromtimestamp(instant, ZoneInfo(zone)).utcoffset()


def days_of_change(zone):
    weeks = range(NEW_YEAR, NEW_YEAR + 365 * DAY, 7 * DAY)
    changing = [week for week in weeks if offset(week, zone) != offset(week + 7 * DAY, zone)]
    days = [day for week in changing for day in range(week, week + 7 * DAY, DAY)]
    return [day for day in days if offset(day, zone) != offset(day + DAY, zone)]


def walk(start, end, zone):
    """When each wall time comes: the first time it shows or, if it is skipped, as much later as the gap."""
    instants, step = {}, timedelta(seconds=STEP)
    for instant in range(start, end, STEP):
        shown, expected = wall(instant, zone), wall(instant - STEP, zone) + step
        instants.setdefault(shown, instant)
        for skipped in range((shown - expected) // step):
            instants[expected + skipped * step] = instant + skipped * STEP
    return instants


@pytest.fixture(scope="module")
def walks():
    """For each zone, the days around each of a year's clock changes, or around New Year if it has none."""
    days = [(zone, day) for zone in ZONES for day in days_of_change(zone) or [NEW_YEAR]]
    assert len(days) > len(ZONES) + 100
    return [(zone, day, walk(day - 2 * DAY, day + 3 * DAY, zone)) for zone, day in days]


def times_of(wall_time, instants):
    hour, minute = map(int, wall_time.split(":"))
    return {shown.date(): at for shown, at in instants.items() if (shown.hour, shown.minute) == (hour, minute)}


def test_every_zone_is_accepted_in_any_letter_case():
    assert [parse_zone(zone.upper()) for zone in ZONES] == ZONES


def test_a_digest_hour_comes_once_a_day_in_every_zone(walks):
    for zone, day, instants in walks:
        for wall_time in ("00:00", "00:30", "01:30", "02:00", "02:45", "03:30", "23:30"):
            after = day - DAY
            for date, expected in sorted(times_of(wall_time, instants).items()):
                if expected > after:
                    assert next_occurrence(after, wall_time, zone) == expected, (zone, date, wall_time)
                    weekday = [date.weekday()]
                    assert next_occurrence(expected - 1, wall_time, zone, weekday) == expected, (zone, date, wall_time)
                    after = expected


def test_quiet_hours_start_and_end_by_the_wall_clock_in_every_zone(walks):
    for zone, day, instants in walks:
        for span, days in ("22:00-02:30", 1), ("00:00-08:00", 0), ("01:30-06:00", 0), ("23:30-07:00", 1):
            starts, ends = (times_of(each, instants) for each in span.split("-"))
            for date, start in starts.items():
                if day - DAY < start < day + DAY:
                    end = ends[date + timedelta(days)]
                    found = [end_of_spans(at, span, zone) for at in (start - 1, start, end - 1, end)]
                    assert found == [None, end, end, None], (zone, date, span)


def test_a_day_that_a_zone_skipped_moves_to_the_next():
    before = datetime.fromisoformat("2011-12-29T12:00:00-10:00").timestamp()
    assert wall(next_occurrence(before, "08:00", "Pacific/Apia", [4]), "Pacific/Apia").isoformat() == (
        "2011-12-31T08:00:00"
    )


@pytest.mark.parametrize("host_zone", ["Pacific/Kiritimati", "America/St_Johns"])
def test_the_hosts_zone_never_matters(host_zone):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", f":{host_zone}")
            time.tzset()
            with World('[topics.report]\ndigest = "weekly"') as w:
                w.set_recipient("ada", quiet_hours="09:00-10:00")
                report = w.tell("report", topic="report")
                w.notify_new("bills", [{"position": "2027-01-04T00:00:00Z"}], to="ada")
                w.notify_new("bills", [{"position": "2027-01-04"}, {"position": "2027-01-05"}], to="ada")
                assert w.fate(report).text.startswith("waits until Mon 11 Jan 2027 00:00 UTC")
                assert w.got() == [(HOUR, "bills"), (clock("00:00", 7), "report")]
    finally:
        time.tzset()
