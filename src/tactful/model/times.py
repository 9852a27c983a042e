"""Instants, durations, wall times and zones, as people write them. Inside, time is Unix seconds."""

import re
from datetime import UTC, datetime, time, timedelta
from functools import cache, lru_cache
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator

from tactful.model.input import shown

DayName = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
DAY_NAMES: tuple[DayName, ...] = get_args(DayName)

_UNITS = {
    "ms": 0.001,
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    **dict.fromkeys(["w", "week", "weeks"], 7 * 86400),
}
_LONGEST = 100 * 365 * 86400
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_AMOUNT = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_WALL_TIME = re.compile(r"([0-9]{1,2})(?:[:.]([0-9]{2})(?::00)?)?\s*(am|pm)?")


@lru_cache(maxsize=256)  # the messages of one claim share their time
def as_datetime(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def optional_time(seconds: float | None) -> datetime | None:
    return None if seconds is None else as_datetime(seconds)


def parse_duration(value: object) -> float:
    seconds = None
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif isinstance(value, str) and len(text := value.strip().lower()) < 100:
        if re.fullmatch(rf"\s*{_NUMBER}\s*M\s*", value):
            raise ValueError(f'{shown(value)} could mean minutes or months: write "m" for minutes, or days as "30d"')
        amounts = _AMOUNT.findall(text)
        if re.fullmatch(_NUMBER, text):
            seconds = float(text)
        elif amounts and not _AMOUNT.sub("", text) and all(unit in _UNITS for _, unit in amounts):
            seconds = sum(float(number) * _UNITS[unit] for number, unit in amounts)
    if seconds is None or not 0 <= seconds <= _LONGEST:
        raise ValueError(f'{shown(value)} is not a duration: use seconds, or text such as "15m" or "1h30m"')
    return float(seconds)


def parse_wall_time(value: object) -> str:
    """`9:00`, `9am` and the like, as `09:00`."""
    found = _WALL_TIME.fullmatch(str(value).strip().lower()) if isinstance(value, str | time) else None
    if found and (found[2] or found[3]):
        hour, minute, half = int(found[1]), int(found[2] or 0), found[3]
        if half and 1 <= hour <= 12 and minute < 60:
            return f"{hour % 12 + (12 if half == 'pm' else 0):02}:{minute:02}"
        if not half and minute < 60 and (hour, minute) <= (24, 0):
            return f"{hour % 24:02}:{minute:02}"
    raise ValueError(f'{shown(value)} is not a time of day, such as "08:00"')


def _parse_day(value: object) -> DayName:
    for day in DAY_NAMES:
        if isinstance(value, str) and len(text := value.strip().lower()) >= 3 and day.startswith(text):
            return day
    raise ValueError(f'{shown(value)} is not a day of the week, such as "monday"')


@cache
def _zones_by_lower_name() -> dict[str, str]:
    # "localtime" is whatever zone the host has, which must never matter.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def parse_zone(value: object) -> str:
    if value == "UTC":  # the default, spared the listing of all zones
        return "UTC"
    zones = _zones_by_lower_name()
    text = str(value).strip() if isinstance(value, str | ZoneInfo) else ""
    if zone := zones.get(text.lower().replace(" ", "_")):
        return zone
    from tactful.model.zone_hints import zone_hint

    raise ValueError(f"{shown(value)} is not a known time zone{zone_hint(text)}")


def _refuse_number(value: object) -> object:
    # Taken as Unix time, `expires_at=3600` would quietly expire in 1970.
    if not isinstance(value, datetime) and not (isinstance(value, str) and re.match(r"\s*[0-9]{4}-", value)):
        raise ValueError(f'{shown(value)} is not a time with an offset, such as "2027-01-31T08:00:00Z"')
    return value.strip() if isinstance(value, str) else value


def check_offset(value: datetime) -> None:
    if value.utcoffset() is None:
        raise ValueError(f"{value.isoformat()} has no offset: add one, such as Z or +01:00")


def _check_instant(value: datetime) -> datetime:
    check_offset(value)
    if not 1970 <= value.year <= 9000:
        raise ValueError("should be between the years 1970 and 9000")
    return value


Duration = Annotated[float, BeforeValidator(parse_duration)]
WallTime = Annotated[str, BeforeValidator(parse_wall_time)]
Day = Annotated[DayName, BeforeValidator(_parse_day)]
Zone = Annotated[str, BeforeValidator(parse_zone)]
Instant = Annotated[datetime, BeforeValidator(_refuse_number), AfterValidator(_check_instant)]
