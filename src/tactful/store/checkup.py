"""Counts of messages, for `doctor` and for a command that sends by itself."""

from typing import NamedTuple

from tactful.model.envelope import Envelope
from tactful.store import messages
from tactful.store.transaction import Transaction


class Waiting(NamedTuple):
    channel: str
    hold: str | None
    messages: int
    first_due: float


def waiting(tx: Transaction) -> list[Waiting]:
    sql = "SELECT channel, hold, count(*), min(due) FROM tactful_messages WHERE due IS NOT NULL GROUP BY channel, hold"
    return list(map(Waiting._make, tx.rows(sql + " ORDER BY channel, hold")))


def failed(tx: Transaction) -> int:
    return int(tx.value("SELECT count(*) FROM tactful_messages WHERE state = 'failed'"))


def last_id(tx: Transaction) -> int:
    return int(tx.value("SELECT max(id) FROM tactful_messages") or 0)


def sent_after(tx: Transaction, id: int) -> int:
    return int(tx.value("SELECT count(*) FROM tactful_messages WHERE id > ? AND state = 'sent'", id))


def troubled(tx: Transaction, since: float, after: int, limit: int) -> list[Envelope]:
    """Those that failed for good since then, and all that await a retry."""
    return messages.select(
        tx,
        "id IN (SELECT id FROM tactful_messages WHERE state = 'failed' AND finished_at >= ? "
        "UNION ALL SELECT id FROM tactful_messages WHERE state = 'waiting' AND attempts > 0) "
        "AND id > ? ORDER BY id LIMIT ?",
        since,
        after,
        limit,
    )
