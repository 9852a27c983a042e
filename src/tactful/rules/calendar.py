"""Wall times in a recipient's zone: digest hours and quiet hours."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from tactful.model.times import DAY_NAMES, DayName


@lru_cache(maxsize=4096)
def _instant(day: date, wall_time: str, zone: str) -> float:
    # The default fold moves a skipped time forward by the gap, and takes the first of a repeated one.
    return datetime.combine(day, time.fromisoformat(wall_time), ZoneInfo(zone)).timestamp()


def _day_of(instant: float, zone: str) -> date:
    return datetime.fromtimestamp(instant, ZoneInfo(zone)).date()


def next_occurrence(after: float, wall_time: str, zone: str, weekday: DayName | None = None) -> float:
    """The first such time strictly after `after`."""
    day = _day_of(after, zone) - timedelta(1)  # a gap can push yesterday's time past midnight
    while True:
        if weekday in (None, DAY_NAMES[day.weekday()]) and (instant := _instant(day, wall_time, zone)) > after:
            return instant
        day += timedelta(1)


def end_of_span(instant: float, span: str, zone: str) -> float | None:
    """When a daily span such as `22:00-08:00` ends, if `instant` is inside it."""
    start, end = span.split("-")
    length = timedelta(1 if end <= start else 0)
    today = _day_of(instant, zone)
    for offset in (-2, -1, 0, 1):  # a clock change at midnight puts an instant in a neighbouring day's span
        day = today + timedelta(offset)
        if _instant(day, start, zone) <= instant < (ending := _instant(day + length, end, zone)):
            return ending
    return None
