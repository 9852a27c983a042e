"""Messages and explanations, for people to read."""

import shlex
from itertools import groupby

from tactful.cli.output import local_time, note, say, say_table, short
from tactful.model.results import Explanation, MessagePage, MessageReport, WaitingMessage

_COLOURS = {"sent": "green", "failed": "red", "waiting": "yellow"}


def explanation(event: Explanation, zone: str) -> None:
    say(f"{short(event.title)} ({event.topic}), accepted {local_time(event.accepted_at, zone)}", bold=True)
    if event.cancelled_at:
        say(f"Cancelled {local_time(event.cancelled_at, zone)}")
    for recipient, fates in groupby(event.fates, key=lambda fate: fate.recipient):
        say(recipient, bold=True)
        for fate in fates:
            say(f"  {fate.channel}: {fate.text}", _COLOURS.get(fate.state))
            if fate.attempts and fate.message:
                say(f"    message {fate.message}" + (f", template {fate.template}" if fate.template else ""))
            for attempt in fate.attempts:
                line = f"    {local_time(attempt.time, zone)}  {attempt.status}  {attempt.address}  {attempt.detail}"
                say(line.rstrip())
    if not event.fates:
        say("Nobody here is in its audience.")
    _point_on(event.cursor)


def waiting(id: str, coming: list[WaitingMessage]) -> None:
    for message in coming:
        say(f"{message.channel}: {message.text}", bold=True)
        for title in message.titles:
            say(f"  • {short(title)}")
        if more := message.count - len(message.titles):
            say(f"  …and {more:,} more")
    if not coming:
        say(f"Nothing waits for {id}.")


def messages(page: MessagePage, zone: str) -> None:
    if page.items:
        header = ["MESSAGE", "TIME", "TO", "CHANNEL", "STATE", "TITLE", "EVENT", "LAST ATTEMPT"]
        say_table(header, [_row(message, zone) for message in page.items])
    else:
        say("No messages.")
    _point_on(page.cursor)


def _row(message: MessageReport, zone: str) -> list[str]:
    return [
        message.id,
        local_time(message.finished_at or message.due or message.created_at, zone),
        message.recipient,
        message.channel,
        message.state + (f" ({message.hold})" if message.hold else ""),
        short(message.title, 40) + (f" +{message.count - 1:,}" if message.count > 1 else ""),
        message.event or "",
        message.attempts[-1].detail if message.attempts else "",
    ]


def _point_on(cursor: str | None) -> None:
    if cursor:
        note(f"There is more: add --cursor {shlex.quote(cursor)}")
