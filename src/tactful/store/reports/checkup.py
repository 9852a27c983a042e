"""Counts of messages, for `doctor` and for a command that sends by itself."""

from collections import Counter

from tactful.model.queue import QueuedMessage
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import messages


def waiting(tx: Transaction) -> dict[str, int]:
    """By channel, whether or not it is still configured."""
    sql = "SELECT channel, count(*) FROM tactful_messages WHERE state = '{}' GROUP BY channel"
    return Counter(dict(tx.rows(sql.format("waiting")))) + Counter(dict(tx.rows(sql.format("queued"))))


def waiting_tasks(tx: Transaction) -> dict[str, int]:
    return dict(tx.rows("SELECT kind, count(*) FROM tactful_tasks WHERE due IS NOT NULL GROUP BY kind"))


def last_id(tx: Transaction) -> int:
    return int(tx.value("SELECT max(id) FROM tactful_messages") or 0)


def sent_after(tx: Transaction, id: int) -> int:
    return int(tx.value("SELECT count(*) FROM tactful_messages WHERE id > ? AND state = 'sent'", id))


def troubled(tx: Transaction, since: float, after: int, limit: int) -> list[QueuedMessage]:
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
