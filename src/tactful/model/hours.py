"""Spans of the week, such as `22:00-08:00, sat-sun`, as people write them for `quiet_hours` and `hours`."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator

from tactful.model.input import shown
from tactful.model.times import DAY_NAMES, parse_wall_time

_MOST_SPANS = 28
_DAY_MINUTES = 24 * 60
_TO = r"\s*(?:[-–—]|\bto\b)\s*"
_DAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DAYS = re.compile(rf"\b({_DAY})(?:{_TO}({_DAY}))?")
_NAMED_DAYS = {"weekdays": "mon-fri", "weekends?": "sat-sun"}


class Span(NamedTuple):
    """From `start` on each of `days` to the next `end`. With neither time given, both are midnight."""

    days: tuple[int, ...]  # Monday is 0
    start: str = "00:00"
    end: str = "00:00"

    def __str__(self) -> str:
        times = "" if self.start == self.end else f"{self.start}-{self.end}"
        ends = dict.fromkeys(DAY_NAMES[day][:3] for day in (self.days[0], self.days[-1]))
        return times if times and len(self.days) == 7 else f"{'-'.join(ends)} {times}".strip()


@lru_cache(maxsize=4096)
def spans_of(text: str) -> tuple[Span, ...]:
    if len(parts := text.split(",")) > _MOST_SPANS:
        raise ValueError(f"has more than {_MOST_SPANS} spans")
    return tuple(_parse_span(part, text) for part in parts)


def _parse_span(part: str, whole: str) -> Span:
    part = part.lower()
    for name, meant in _NAMED_DAYS.items():
        part = re.sub(name, meant, part)
    days = tuple(range(7))
    if found := _DAYS.search(part):
        first, last = _day_number(found[1]), _day_number(found[2] or found[1])
        days = tuple((first + offset) % 7 for offset in range((last - first) % 7 + 1))
        if not (part := part.replace(found[0], "", 1).strip()):
            return Span(days)
    if len(ends := re.split(_TO, part)) != 2:
        raise ValueError(f'{shown(whole)} is not a span of hours, such as "22:00-08:00" or "mon-fri 09:00-18:00"')
    start, end = map(parse_wall_time, ends)
    if start == end and not (found and start == "00:00"):
        raise ValueError(f"{shown(whole)} starts when it ends, which could mean never or always")
    return Span(days, start, end)


def _day_number(word: str) -> int:
    for number, name in enumerate(DAY_NAMES):
        if name.startswith(word.removesuffix("s")):
            return number
    raise ValueError(f'{shown(word)} is not a day of the week, such as "mon"')


def _parse_spans(value: object) -> str:
    if not isinstance(value, str) or len(value) > 1000:
        raise ValueError(f'{shown(value)} is not a span of hours, such as "22:00-08:00"')
    return ", ".join(map(str, spans_of(value)))


@lru_cache(maxsize=4096)
def _leaves_some_time(text: str) -> str:
    covered: set[int] = set()
    for span in spans_of(text):
        start, end = (int(time[:2]) * 60 + int(time[3:]) for time in (span.start, span.end))
        for day in span.days:
            first = day * _DAY_MINUTES + start
            length = (end - start) % _DAY_MINUTES or _DAY_MINUTES
            covered.update(minute % (7 * _DAY_MINUTES) for minute in range(first, first + length))
    if len(covered) == 7 * _DAY_MINUTES:
        raise ValueError(f"{shown(text)} fills the whole week, so nothing would ever be sent")
    return text


Hours = Annotated[str, BeforeValidator(_parse_spans)]
QuietHours = Annotated[Hours, AfterValidator(_leaves_some_time)]
