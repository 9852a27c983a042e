"""Which notification is in which message."""

from collections.abc import Iterable

from tactful.model.queue import QueuedItem, QueuedMessage
from tactful.store.drivers.transaction import Row, Transaction, to_json
from tactful.store.tables import events

_SELECT = (
    "SELECT i.message, i.notification, i.channel, n.event, n.read_at, n.cancelled_at "
    "FROM tactful_items i JOIN tactful_notifications n ON n.id = i.notification WHERE i.skip IS NULL"
)


def fill(tx: Transaction, messages: list[QueuedMessage]) -> None:
    """Loads all their entries."""
    if messages:
        _attach(tx, messages, tx.rows(f"{_SELECT} AND i.message IN ?", [each.id for each in messages]))


def fill_with(tx: Transaction, messages: list[QueuedMessage], notifications: list[int]) -> None:
    """Loads only the entries of these notifications, for messages too large to load for a small change."""
    if messages:
        ids = {each.id for each in messages}
        rows = tx.rows(f"{_SELECT} AND i.notification IN ?", notifications)
        _attach(tx, messages, [row for row in rows if row[0] in ids])


def _attach(tx: Transaction, messages: list[QueuedMessage], rows: list[Row]) -> None:
    by_id = {each.id: each for each in messages}
    loaded = events.load(tx, list({row[3] for row in rows}))
    for id, notification, channel, event, read_at, cancelled_at in rows:
        message = by_id[id]
        message.entries.append(QueuedItem(notification, channel, loaded[event], read_at, cancelled_at, message))
    for message in messages:
        if len(message.entries) > 1:
            message.entries.sort(key=lambda entry: (entry.event.at, entry.event.id))


def unsent_messages_of(tx: Transaction, notifications: list[int]) -> list[int]:
    # Not a join, which a planner may start from a huge digest's side.
    ids = set(tx.column("SELECT message FROM tactful_items WHERE notification IN ? AND skip IS NULL", notifications))
    return tx.column("SELECT id FROM tactful_messages WHERE id IN ? AND state IN ('waiting', 'queued')", list(ids))


def notifications_in(tx: Transaction, messages: list[int], limit: int = 2**62) -> list[int]:
    sql = "SELECT notification FROM tactful_items WHERE message IN ? AND skip IS NULL LIMIT ?"
    return sorted(set(tx.column(sql, messages, limit))) if messages else []


def add(tx: Transaction, entries: list[QueuedItem]) -> None:
    rows = [(entry.notification, entry.channel, entry.message and entry.message.id) for entry in entries]
    tx.insert("tactful_items", "notification, channel, message", rows)


def update(tx: Transaction, entries: Iterable[QueuedItem]) -> None:
    rows = [
        (
            entry.message and entry.message.id,
            entry.skip and to_json(entry.skip),
            entry.notification,
            entry.channel,
        )
        for entry in entries
    ]
    tx.update("tactful_items", "message, skip", "notification, channel", rows)
