"""Leafing through events and recipients, a page at a time along their keys."""

from tactful.model.event import Event
from tactful.model.recipient import Recipient
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import events, recipients


def newest_events(tx: Transaction, before: str | None, limit: int) -> list[Event]:
    sql = f"SELECT {events.COLUMNS} FROM tactful_events e WHERE e.id < ? ORDER BY e.id DESC LIMIT ?"
    return list(map(events.from_row, tx.rows(sql, before or "~", limit)))


def recipients_after(tx: Transaction, after: str | None, limit: int) -> list[Recipient]:
    sql = "SELECT id, profile FROM tactful_recipients WHERE id > ? ORDER BY id LIMIT ?"
    return [recipients.from_row(*row) for row in tx.rows(sql, after or "", limit)]


def topics_by_thread(tx: Transaction, recipient: str, threads: list[str]) -> dict[str, list[str]]:
    """Under which topics the recipient has heard of each thread."""
    found: dict[str, list[str]] = {}
    sql = (
        "SELECT DISTINCT e.thread, e.topic FROM tactful_notifications n JOIN tactful_events e ON e.id = n.event "
        "WHERE n.recipient = ? AND e.thread IN ?"
    )
    for thread, topic in tx.rows(sql, recipient, threads) if threads else ():
        found.setdefault(thread, []).append(topic)
    return found
