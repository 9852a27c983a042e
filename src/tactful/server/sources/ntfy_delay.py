"""ntfy's `Delay`: a Unix time, a duration, or words such as "tomorrow, 10am"."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from tactful.model.errors import InvalidInput
from tactful.model.input import shown
from tactful.model.times import DAY_NAMES, parse_duration, parse_wall_time

_DAYS = "|".join(["today", "tomorrow", *DAY_NAMES, *(day[:3] for day in DAY_NAMES)])
_DAY = re.compile(rf"\b(?:(?:on|next) )?({_DAYS})\b")
_NAMED_TIMES = {"noon": "12:00", "midnight": "00:00"}


def delayed_until(text: str, now: datetime) -> datetime:
    """`now` is in the zone that words are read in."""
    words = " ".join(text[:100].lower().replace(",", " ").split())
    if re.fullmatch("[0-9]{1,11}", words):
        if int(words) < now.timestamp() - 60:
            raise InvalidInput(
                f'{shown(text)} is a Unix time in the past; a duration needs a unit, as in "30m"', "delay"
            )
        return datetime.fromtimestamp(int(words), UTC)
    with suppress(ValueError):
        if not words.isdigit():
            return now.astimezone(UTC) + timedelta(seconds=parse_duration(words.removeprefix("in ")))
    with suppress(ValueError):
        return _from_words(words, now)
    raise InvalidInput(f'{shown(text)} is not a Unix time, a duration such as "30m", or "tomorrow, 10am"', "delay")


def _from_words(words: str, now: datetime) -> datetime:
    """The next such moment. A day with no time keeps the present one."""
    day = found[1] if (found := _DAY.search(words)) else "today"
    clock = _DAY.sub("", words, count=1).strip().removeprefix("at ")
    at = time.fromisoformat(parse_wall_time(_NAMED_TIMES.get(clock, clock))) if clock or not found else now.time()
    if day in ("today", "tomorrow"):
        ahead, period = int(day == "tomorrow"), 1
    else:
        ahead, period = ([name[:3] for name in DAY_NAMES].index(day[:3]) - now.weekday()) % 7, 7
    moment = datetime.combine(now.date() + timedelta(ahead), at, now.tzinfo)
    return moment if moment > now else moment + timedelta(period)
