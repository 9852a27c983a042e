"""Accepted events."""

from typing import NamedTuple

import msgspec

from tactful.model.event import PRIORITIES, Content, Event
from tactful.model.message import Attachment
from tactful.store.drivers.transaction import Row, Transaction

COLUMNS = "e.id, e.topic, e.key, e.thread, e.at, e.cancelled_at, e.weight, e.content"

_decode_content = msgspec.json.Decoder(Content).decode


class NewEvent(NamedTuple):
    id: str
    topic: str
    key: str | None
    key_slot: str
    thread: str | None
    created_at: float
    at: float
    priority: int
    weight: int
    fingerprint: str | None
    content: str
    audience: str
    attachments: str | None


_NEW_COLUMNS = ", ".join(NewEvent._fields)


def from_row(row: Row) -> Event:
    id, topic, key, thread, at, cancelled_at, weight, content = row
    return Event(id, topic, key, thread, at, cancelled_at, weight, _decode_content(content))


def add(tx: Transaction, events: list[NewEvent]) -> int:
    """Leaves out those whose key is taken, without the error that would abort a caller's transaction."""
    return tx.insert("tactful_events", _NEW_COLUMNS, events, "DO NOTHING")


def key_holders(tx: Transaction, topic: str, keys: list[str]) -> dict[str, tuple[str, str]]:
    """By key, the id and the audience's fingerprint of the event that holds it."""
    sql = "SELECT key, id, fingerprint FROM tactful_events WHERE topic = ? AND key IN ? AND key_slot = ''"
    return {key: (id, fingerprint) for key, id, fingerprint in tx.rows(sql, topic, keys)}


def take_back(tx: Transaction, events: list[NewEvent]) -> None:
    """Undoes `add` inside the same transaction."""
    for event in events:
        drop_pending(tx, event.id, event.at)
    tx.run("DELETE FROM tactful_events WHERE id IN ?", [event.id for event in events])


def load(tx: Transaction, ids: list[str]) -> dict[str, Event]:
    rows = tx.rows(f"SELECT {COLUMNS} FROM tactful_events e WHERE e.id IN ?", ids) if ids else []
    return {row[0]: from_row(row) for row in rows}


def with_key(tx: Transaction, topic: str, key: str) -> list[tuple[Event, str | None]]:
    """The events to cancel, with their fingerprints. A feed may have used the key more than once."""
    sql = f"SELECT {COLUMNS}, fingerprint FROM tactful_events e WHERE topic = ? AND key = ? AND cancelled_at IS NULL"
    return [(from_row(row[:-1]), row[-1]) for row in tx.rows(sql, topic, key)]


def attachments(tx: Transaction, id: str) -> list[Attachment]:
    document = tx.value("SELECT attachments FROM tactful_events WHERE id = ?", id)
    return msgspec.json.decode(document, type=list[Attachment])


def cancel(tx: Transaction, event: Event, now: float) -> None:
    tx.run("UPDATE tactful_events SET cancelled_at = ?, key_slot = id WHERE id = ?", now, event.id)
    drop_pending(tx, event.id, event.at)


PENDING_OF_EVENT = f"priority IN {PRIORITIES} AND at = ? AND event = ?"


def drop_pending(tx: Transaction, id: str, at: float) -> None:
    tx.run(f"DELETE FROM tactful_pending WHERE {PENDING_OF_EVENT}", at, id)
