"""Reading a recipient's inbox."""

from typing import NamedTuple

from tactful.model.calls.queries import InboxQuery
from tactful.model.event import Event
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import events
from tactful.store.tables.notifications import HIDDEN, SHOWN, topic_condition


class Shelved(NamedTuple):
    id: int
    read_at: float | None
    pinned: bool
    event: Event


def page(tx: Transaction, query: InboxQuery) -> list[Shelved]:
    """Newest first, and one more than the limit if there is a next page."""
    # The banner shows what is pinned, whether or not its topic is hidden from the list.
    shelves = f"n.shelf >= {HIDDEN}" if query.include_hidden or query.pinned else f"n.shelf = {SHOWN}"
    conditions = ["n.recipient = ?", shelves]
    values: list[object] = [query.id]
    if query.unread is not None:
        conditions.append("n.read_at IS NULL" if query.unread else "n.read_at IS NOT NULL")
    if query.pinned is not None:
        conditions.append(f"n.pinned = {int(query.pinned)}")
    if query.cursor:
        conditions.append("n.id < ?")
        values.append(int(query.cursor))
    if query.topic:
        condition, more = topic_condition(query.topic)
        conditions.append(condition)
        values += more
    rows = tx.rows(
        f"SELECT n.id, n.read_at, n.pinned, {events.COLUMNS} "
        "FROM tactful_notifications n JOIN tactful_events e ON e.id = n.event "
        f"WHERE {' AND '.join(conditions)} ORDER BY n.id DESC LIMIT ?",
        *values,
        query.limit + 1,
    )
    return [Shelved(row[0], row[1], bool(row[2]), events.from_row(row[3:])) for row in rows]


def unread_counts(tx: Transaction, recipients: list[str]) -> dict[str, int]:
    sql = (
        "SELECT recipient, count(*) FROM tactful_notifications "
        f"WHERE recipient IN ? AND shelf = {SHOWN} AND read_at IS NULL GROUP BY recipient"
    )
    return dict.fromkeys(recipients, 0) | dict(tx.rows(sql, recipients))
