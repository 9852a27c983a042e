"""Leafing through events and recipients, a page at a time along their keys."""

from tactful.model.event import Event
from tactful.model.recipient import Recipient
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import events, profiles


def newest_events(tx: Transaction, before: int | None, limit: int) -> list[Event]:
    sql = f"SELECT {events.COLUMNS} FROM tactful_events e WHERE e.id < ? ORDER BY e.id DESC LIMIT ?"
    return list(map(events.from_row, tx.rows(sql, before or 2**63 - 1, limit)))


def recipients_after(tx: Transaction, after: str | None, limit: int) -> list[Recipient]:
    ids = tx.column("SELECT id FROM tactful_profiles WHERE id > ? ORDER BY id LIMIT ?", after or "", limit)
    return list(profiles.load(tx, ids).values())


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
