"""Quiet hours as the preferences page's controls hold them."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from tactful.model.hours import Span, spans_of

_WEEK = tuple(range(7))


class QuietTimes(NamedTuple):
    """One span for every day, whole days, and the spans that those controls cannot express."""

    start: str = ""
    end: str = ""
    days: frozenset[int] = frozenset()
    others: tuple[str, ...] = ()

    @classmethod
    def of(cls, quiet_hours: str | None) -> "QuietTimes":
        spans = _spans(quiet_hours)
        daily = _daily(spans)
        days = frozenset(day for span in spans if _is_whole_days(span) for day in span.days)
        others = tuple(str(span) for span in spans if span != daily and not _is_whole_days(span))
        return cls(daily.start, daily.end, days, others) if daily else cls(days=days, others=others)


def merged(quiet_hours: str | None, shown: QuietTimes, sent: QuietTimes) -> list[Span]:
    """Applies what the person changed on their page to the quiet hours as they are now, which may differ."""
    now = QuietTimes.of(quiet_hours)
    start = now.start if sent.start == shown.start else sent.start
    end = now.end if sent.end == shown.end else sent.end
    if not (start and end) and sent[:2] != shown[:2]:  # the other end was removed elsewhere
        start, end = sent.start, sent.end
    days = (now.days | (sent.days - shown.days)) - (shown.days - sent.days)
    removed = set(shown.others) - set(sent.others)
    spans = [span for span in _spans(quiet_hours) if str(span) not in removed]
    if (start, end) != now[:2]:
        position = spans.index(daily) if (daily := _daily(spans)) else 0
        spans[position : position + bool(daily)] = [Span(_WEEK, start, end)] if start else []
    if days != now.days:
        spans = [*(span for span in spans if not _is_whole_days(span)), *_runs(days)]
    return spans


def _spans(quiet_hours: str | None) -> list[Span]:
    return list(dict.fromkeys(spans_of(quiet_hours))) if quiet_hours else []


def _daily(spans: list[Span]) -> Span | None:
    return next((span for span in spans if len(span.days) == 7 and not _is_whole_days(span)), None)


def _is_whole_days(span: Span) -> bool:
    return span.start == span.end


def _runs(days: frozenset[int]) -> Iterator[Span]:
    """Days that follow each other are one span, also from Sunday to Monday."""
    firsts = [0] if len(days) == 7 else [day for day in sorted(days) if (day - 1) % 7 not in days]
    for first in firsts:
        yield Span(tuple(takewhile(days.__contains__, ((first + offset) % 7 for offset in _WEEK))))
