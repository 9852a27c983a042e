"""Messages and explanations, for people to read."""

import shlex
from itertools import groupby

from tactful.cli.output import local_time, note, say, say_table, short
from tactful.model.results import Explanation, MessagePage, MessageReport, SuppressionPage, WaitingMessage

_COLOURS = {"sent": "green", "failed": "red", "waiting": "yellow"}
_OPTIONAL_OF_MESSAGES = {"TENANT", "PROVIDER", "DELIVERY"}


def explanation(event: Explanation, zone: str) -> None:
    about = event.topic + _of_tenant(event.tenant)
    say(f"{short(event.title)} ({about}), accepted {local_time(event.accepted_at, zone)}", bold=True)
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
            for each in (each for each in fate.delivery if each.status != "sent"):
                say(f"    {local_time(each.time, zone)}  {each.status}  {each.address}  {each.detail or ''}".rstrip())
    if event.note or not event.fates:
        say(event.note or "Nobody here is in its audience.")
    _point_on(event.cursor)


def waiting(id: str, coming: list[WaitingMessage]) -> None:
    for message in coming:
        say(f"{message.channel}{_of_tenant(message.tenant)}: {message.text}", bold=True)
        for title in message.titles:
            say(f"  • {short(title)}")
        if more := message.count - len(message.titles):
            say(f"  …and {more:,} more")
    if not coming:
        say(f"Nothing waits for {id}.")


def messages(page: MessagePage, zone: str) -> None:
    _table([_message_row(message, zone) for message in page.items], _OPTIONAL_OF_MESSAGES, "No messages.")
    _point_on(page.cursor)


def _message_row(message: MessageReport, zone: str) -> dict[str, str]:
    why = message.hold or message.reason
    return {
        "MESSAGE": message.id,
        "TIME": local_time(message.finished_at or message.due or message.created_at, zone),
        "TO": message.recipient,
        "TENANT": message.tenant or "",
        "CHANNEL": message.channel,
        "PROVIDER": ", ".join(sorted({each.provider or "" for each in message.attempts if each.status == "sent"})),
        "STATE": message.state + (f" ({why})" if why else ""),
        "DELIVERY": ", ".join(sorted({each.status for each in message.delivery} - {"sent"})),
        "TITLE": short(message.title, 40) + (f" +{message.count - 1:,}" if message.count > 1 else ""),
        "EVENT": message.event or "",
        "LAST ATTEMPT": message.attempts[-1].detail if message.attempts else "",
    }


def suppressions(page: SuppressionPage, zone: str) -> None:
    rows = [
        {
            "CHANNEL": each.channel,
            "ADDRESS": each.address or "(erased)",
            "REASON": each.reason,
            "SINCE": local_time(each.time, zone),
            "TENANT": each.tenant or "",
            "TOPIC": each.topic or "",
            "DETAIL": each.detail or "",
        }
        for each in page.items
    ]
    _table(rows, {"TENANT", "TOPIC"}, "No suppressions.")
    _point_on(page.cursor)


def _table(rows: list[dict[str, str]], optional: set[str], if_empty: str) -> None:
    """An optional column shows only if it holds something."""
    if not rows:
        return say(if_empty)
    header = [name for name in rows[0] if name not in optional or any(row[name] for row in rows)]
    say_table(header, [[row[name] for name in header] for row in rows])
    return None


def _of_tenant(tenant: str | None) -> str:
    return f", tenant {tenant}" if tenant else ""


def _point_on(cursor: str | None) -> None:
    if cursor:
        note(f"There is more: add --cursor {shlex.quote(cursor)}")
