"""What became of events and messages: the queries behind `explain`, `messages` and `retry`."""

from typing import NamedTuple

import msgspec

from tactful.model.calls.queries import MessagesQuery
from tactful.model.event import Event
from tactful.model.queue import QueuedMessage, Skip
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import events, messages


class Told(NamedTuple):
    """A notification, with what fan-out decided for it and, by channel, its message and any later skip."""

    id: int
    cancelled_at: float | None
    verdicts: dict[str, Skip | None]
    places: dict[str, tuple[int, Skip | None]]


def recipients_of(tx: Transaction, event: str, after: str, limit: int) -> list[str]:
    sql = "SELECT recipient FROM tactful_notifications WHERE event = ? AND recipient > ? ORDER BY recipient LIMIT ?"
    return tx.column(sql, event, after, limit)


def audience_of(tx: Transaction, event: str) -> list[str]:
    return msgspec.json.decode(tx.value("SELECT audience FROM tactful_events WHERE id = ?", event), type=list[str])


def told(tx: Transaction, event: str, recipients: list[str]) -> dict[str, Told]:
    found: dict[str, Told] = {}
    for recipient, id, cancelled_at, verdicts, channel, message, skip in tx.rows(
        "SELECT n.recipient, n.id, n.cancelled_at, n.verdicts, i.channel, i.message, i.skip "
        "FROM tactful_notifications n LEFT JOIN tactful_items i ON i.notification = n.id "
        "WHERE n.event = ? AND n.recipient IN ?",
        event,
        recipients,
    ):
        if recipient not in found:
            found[recipient] = Told(id, cancelled_at, msgspec.json.decode(verdicts, type=dict[str, Skip | None]), {})
        if channel:
            found[recipient].places[channel] = message, msgspec.json.decode(skip, type=Skip) if skip else None
    return found


def already_told(tx: Transaction, recipient: str, event_ids: list[str]) -> list[str]:
    sql = "SELECT event FROM tactful_notifications WHERE event IN ? AND recipient = ?"
    return tx.column(sql, event_ids, recipient) if event_ids else []


def page(tx: Transaction, query: MessagesQuery) -> list[QueuedMessage]:
    """Newest first, and one more than the limit if there is a next page."""
    order = "id + 0" if query.recipient else "id"  # the sum keeps the planner from walking everybody's by id
    conditions = [f"{order} < ?"]
    values: list[object] = [int(query.cursor or 2**62)]
    if query.state == "waiting":
        conditions.append("(state = 'waiting' OR state = 'queued')")
    elif query.state:
        conditions.append(f"state = '{query.state}'")  # a literal, for the partial indexes; the model checked it
    if query.channel:
        conditions.append("channel = ?")
        values.append(query.channel)
    if query.recipient:
        conditions.append(f"id IN ({MESSAGES_OF_RECIPIENT})")
        values.append(query.recipient)
    return messages.select(tx, f"{' AND '.join(conditions)} ORDER BY {order} DESC LIMIT ?", *values, query.limit + 1)


MESSAGES_OF_RECIPIENT = (
    "SELECT i.message FROM tactful_notifications n JOIN tactful_items i ON i.notification = n.id WHERE n.recipient = ?"
)


def first_events(tx: Transaction, ids: list[int]) -> dict[int, Event]:
    rows = tx.rows(
        f"SELECT m.id, {events.COLUMNS} FROM tactful_messages m JOIN tactful_notifications n ON n.id = "
        "coalesce((SELECT notification FROM tactful_items WHERE message = m.id AND skip IS NULL LIMIT 1), "
        "(SELECT notification FROM tactful_items WHERE message = m.id LIMIT 1)) "
        "JOIN tactful_events e ON e.id = n.event WHERE m.id IN ?",
        ids,
    )
    return {row[0]: events.from_row(row[1:]) for row in rows}


def revive(tx: Transaction, ids: list[int] | None, channel: str | None, now: float) -> int:
    """Failed messages start their retry list again, with the newest template and at every address."""
    sql = (
        "UPDATE tactful_messages SET state = 'waiting', hold = 'retry', due = ?, not_before = ?, failures = 0, "
        "finished_at = NULL, settled = NULL, template = NULL WHERE state = 'failed'"
    )
    filters = {" AND id IN ?": ids, " AND channel = ?": channel}
    given = {clause: value for clause, value in filters.items() if value is not None}
    return tx.run(sql + "".join(given), now, now, *given.values())
