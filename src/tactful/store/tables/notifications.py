"""One event for one recipient: creating, marking and cancelling."""

import re
from typing import NamedTuple

from tactful.model.calls.people import Mark
from tactful.store.drivers.transaction import Transaction

# Where a notification is in the inbox.
ABSENT, HIDDEN, SHOWN = 0, 1, 2


class NewNotification(NamedTuple):
    id: int
    recipient: str
    event: str
    shelf: int
    pinned: int
    cancelled_at: float | None
    verdicts: str


# A recipient's id and a notification's.
Addressed = tuple[str, int]

_NEW_COLUMNS = ", ".join(NewNotification._fields)
# For each state: the change, and the rows that need it.
_MARKS = {
    "read": ("read_at = ?", "n.read_at IS NULL"),
    "unread": ("read_at = NULL", "n.read_at IS NOT NULL"),
    "pinned": ("pinned = 1", f"n.pinned = 0 AND n.shelf <> {ABSENT}"),
    "dismissed": ("pinned = 0", "n.pinned = 1"),
}


def add(tx: Transaction, new: list[NewNotification]) -> set[int]:
    """Returns the ids left out, because their recipient has that event already."""
    if tx.insert("tactful_notifications", _NEW_COLUMNS, new, "DO NOTHING") == len(new):
        return set()
    ids = [each.id for each in new]
    return set(ids).difference(tx.column("SELECT id FROM tactful_notifications WHERE id IN ?", ids))


def topic_condition(pattern: str) -> tuple[str, list[object]]:
    if pattern.endswith("*"):
        return "substr(e.topic, 1, ?) = ?", [len(pattern) - 1, pattern[:-1]]
    return "e.topic = ?", [pattern]


def mark(tx: Transaction, call: Mark, now: float) -> list[int]:
    """Returns the ids that changed."""
    change, needed = _MARKS[call.state]
    # Given ids, the empty text keeps the planner from reading all of the recipient's instead.
    conditions = ["n.recipient = ?" if call.ids is None else "n.recipient || '' = ?", needed]
    values: list[object] = [call.id]
    for column, value in ("e.thread", call.thread), ("e.key", call.key):
        if value is not None:
            conditions.append(f"{column} = ?")
            values.append(value)
    if call.topic:
        condition, more = topic_condition(call.topic)
        conditions.append(condition)
        values += more
    join = " JOIN tactful_events e ON e.id = n.event" if call.thread or call.key or call.topic else ""
    select = f"SELECT n.id FROM tactful_notifications n{join} WHERE {' AND '.join(conditions)}"
    if call.ids is None:
        ids = tx.column(select, *values)
    else:  # a receipt's event id serves as well as an inbox item's
        numbers = [int(id) for id in call.ids if re.fullmatch("[0-9]{1,18}", id)]
        ids = tx.column(f"{select} AND n.id IN ?", *values, numbers)
        if events := [id for id in call.ids if id.startswith("evt_")]:
            ids += tx.column(f"{select} AND n.event IN ? AND n.recipient = ?", *values, events, call.id)
    if ids:
        times = [now] if call.state == "read" else []
        tx.run(f"UPDATE tactful_notifications SET {change} WHERE id IN ?", *times, ids)
    return ids


def cancel(tx: Transaction, event: str, recipients: list[str] | None, now: float) -> list[Addressed]:
    sql = (
        f"UPDATE tactful_notifications SET shelf = {ABSENT}, pinned = 0, cancelled_at = ? "
        "WHERE event = ? AND cancelled_at IS NULL{} RETURNING recipient, id"
    )
    if recipients is None:
        return tx.rows(sql.format(""), now, event)
    return tx.rows(sql.format(" AND recipient IN ?"), now, event, recipients)
