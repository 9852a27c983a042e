"""A simulation's messages, drawn per recipient."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tactful.cli.output import note, say, short
from tactful.cli.replay import Run
from tactful.model.counts import counted

_ITEMS_SHOWN = 3


class Line(NamedTuple):
    """One message on a timeline."""

    time: datetime
    channel: str
    text: str
    titles: tuple[str, ...] = ()


def draw(run: Run) -> None:
    for recipient, lines in sorted(_lines(run).items()):
        _draw_one(recipient, run.zones[recipient], [(line, "●") for line in lines])
    say(_totals(run), bold=True)
    if run.why_unsent:
        note(f"Nothing was sent: {run.why_unsent}")


def compare(run: Run, other: Run) -> None:
    """Draws only the messages that differ: - for those that go, + for those that come."""
    ours, theirs, changed = _lines(run), _lines(other), 0
    for recipient, zone in sorted((other.zones | run.zones).items()):
        before, after = Counter(ours[recipient]), Counter(theirs[recipient])
        marked = [(line, "-") for line in (before - after).elements()]
        marked += [(line, "+") for line in (after - before).elements()]
        if marked:
            changed += 1
            _draw_one(recipient, zone, marked)
    say(f"- {run.name}: {_totals(run)}", "red")
    say(f"+ {other.name}: {_totals(other)}", "green")
    say(f"The messages differ for {counted(changed, 'recipient')}." if changed else "Nothing changes.", bold=True)


def _lines(run: Run) -> dict[str, list[Line]]:
    lines = defaultdict(list)
    for message in run.sent:
        waited = timedelta(seconds=round((message.time - message.items[0].created_at).total_seconds()))
        text = _titled(message.title, message.tenant) + (f"  (waited {_span(waited)})" if waited else "")
        titles = tuple(item.title for item in message.items)
        lines[message.recipient].append(
            Line(message.time, message.channel, text, () if titles == (message.title,) else titles)
        )
    for failure in run.failed:
        cause = failure.attempts[-1].detail if failure.attempts else "no attempt"
        text = f"FAILED: {_titled(failure.title, failure.tenant)}  ({cause})"
        lines[failure.recipient].append(Line(failure.finished_at or failure.created_at, failure.channel, text))
    return lines


def _titled(title: str, tenant: str | None) -> str:
    return (f"[{tenant}] " if tenant else "") + short(title)


def _draw_one(recipient: str, zone: str, marked: list[tuple[Line, str]]) -> None:
    say(f"{recipient} ({zone})", bold=True)
    width = max(len(line.channel) for line, _ in marked)
    for line, mark in sorted(marked, key=lambda each: each[0].time):
        lead = f"  {mark} {line.time.astimezone(ZoneInfo(zone)):%a %d %b %H:%M:%S}  {line.channel:<{width}}  "
        say(lead + line.text, {"-": "red", "+": "green"}.get(mark))
        if line.titles:
            more = len(line.titles) - _ITEMS_SHOWN
            listed = " · ".join(short(title, 30) for title in line.titles[:_ITEMS_SHOWN])
            say("  │".ljust(len(lead)) + listed + (f" · and {more:,} more" if more > 0 else ""))
    say()


def _span(waited: timedelta) -> str:
    """Writes a duration in its two largest units, such as `1h 30m`."""
    minutes, seconds = divmod(waited.seconds, 60)
    amounts = zip((waited.days, *divmod(minutes, 60), seconds), "dhms", strict=True)
    return " ".join([f"{amount}{unit}" for amount, unit in amounts if amount][:2])


def _totals(run: Run) -> str:
    channels = Counter(message.channel for message in run.sent)
    shares = ", ".join(f"{name} {count:,}" for name, count in channels.most_common())
    text = f"{counted(run.events, 'event')} became {counted(len(run.sent), 'message')}"
    return text + (f" ({shares})" if shares else "") + (f"; {len(run.failed):,} failed" if run.failed else "")
