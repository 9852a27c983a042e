"""Cron expressions, and the instants that they mean in a zone."""

import math
import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, StrictStr

from tactful.model.input import shown

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_EXAMPLE = '"0 9 * * mon" (minute, hour, day of the month, month, day of the week)'
_DAY = 86400
_SPANS = (("minute", 60), ("hour", 24), ("day of the month", 31), ("month", 12), ("day of the week", 7))
_FULL_NAME = re.compile(
    "(?:mon|tues|wednes|thurs|fri|satur|sun)day|january|february|march|april|june|july|august|"
    "(?:septem|octo|novem|decem)ber"
)


def _fields(cron: str) -> list[str]:
    """Names may be written out, `?` is Quartz's `*`, and Sunday may end a range, as in `sat-sun`."""
    text = _FULL_NAME.sub(lambda name: name[0][:3], cron.strip().lower()).replace("?", "*")
    return re.sub(r"(?<!sun)-sun\b", "-7", _NICKNAMES.get(text, text)).split()


def _check(cron: str) -> str:
    if len(_fields(cron)) != 5:
        raise ValueError(f"{shown(cron)} should have five fields, as in {_EXAMPLE}")
    try:
        never = next_time(cron, "UTC", 0.0) == math.inf
    except CronSimError as error:
        raise ValueError(f"{shown(cron)} has a {str(error).lower()}; write it as in {_EXAMPLE}") from None
    for field, (name, span) in zip(_fields(cron), _SPANS, strict=True):
        # Cron would run `*/90` minutes every hour, and say nothing.
        if any(int(step) > span for step in re.findall(r"/([0-9]+)", field)):
            raise ValueError(f"{shown(cron)} has a step of over {span} in the {name}, which cron cannot count")
    if never:
        raise ValueError(f"{shown(cron)} names a day that never comes")
    return cron


Cron = Annotated[StrictStr, Field(max_length=500), AfterValidator(_check)]


@lru_cache(maxsize=4096)
def next_time(cron: str, zone: str, after: float) -> float:
    """The first time strictly after `after`, or infinity.

    Clock changes count as for digests. What runs in every hour goes on through them. Otherwise a skipped time moves
    forward by the gap, and a repeated one counts the first time. The library would run a skipped time at the gap's
    end, so it is given wall times without a zone.
    """
    fields, tz = _fields(cron), ZoneInfo(zone)
    local = datetime.fromtimestamp(after, tz)
    if fields[1] in ("*", "*/1", "0-23"):
        times = (each.timestamp() for each in CronSim(" ".join([fields[0], "*", *fields[2:]]), local))
        return next((each for each in times if each > after), math.inf)
    recent_gap = max(timedelta(), _offset(after, tz) - _offset(after - _DAY, tz))
    first = math.inf
    for wall in CronSim(" ".join(fields), local.replace(tzinfo=None, fold=0) - recent_gap):
        if (instant := wall.replace(tzinfo=tz).timestamp()) > after:
            first = min(first, instant)
            # A skipped time may have moved past one that follows it on the clock.
            if datetime.fromtimestamp(instant, tz).replace(tzinfo=None) == wall:
                break
    return first


@lru_cache(maxsize=4096)
def latest_time(cron: str, zone: str, first: float, until: float) -> float:
    """The last time from `first`, which is one, up to `until`. It looks back in growing spans, and not at each."""
    if next_time(cron, zone, first) > until:
        return first
    span = 60.0
    while (latest := next_time(cron, zone, max(first, until - span))) > until:
        span *= 2
    while (following := next_time(cron, zone, latest)) <= until:
        latest = following
    return latest


def _offset(instant: float, tz: ZoneInfo) -> timedelta:
    return datetime.fromtimestamp(instant, tz).utcoffset() or timedelta()
