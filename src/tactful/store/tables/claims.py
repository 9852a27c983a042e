"""Finding the messages that are due, and keeping each recipient's in line."""

from collections.abc import Collection

from tactful.model.event import NORMAL, URGENT
from tactful.model.queue import QueuedMessage
from tactful.model.recipient import Recipient
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import messages, recipients

_CLAIMABLE = "m.channel = ? AND m.priority = ? AND m.due IS NOT NULL AND m.state <> 'queued'"
# A first attempt that is not urgent is what the recipient's other messages wait behind.
_LEADING = f"state = 'sending' AND attempts = 1 AND priority = {NORMAL}"


def earliest(channel: str) -> list[tuple[str, list[object]]]:
    """Subqueries for the next due time among the channel's urgent messages, and among the rest."""
    sql = f"(SELECT m.due FROM tactful_messages m WHERE {_CLAIMABLE} ORDER BY m.due LIMIT 1)"
    return [(sql, [channel, priority]) for priority in (URGENT, NORMAL)]


def lock_due(
    tx: Transaction, channel: str, priority: int, by: float, limit: int, hold: str | None = None
) -> tuple[list[QueuedMessage], dict[str, Recipient]]:
    """Passes over recipients that another transaction holds."""
    held, holds = (" AND m.hold = ?", [hold]) if hold else ("", [])
    rows = tx.rows(
        "SELECT m.id, r.id, r.profile FROM tactful_messages m JOIN tactful_recipients r ON r.id = m.recipient "
        f"WHERE {_CLAIMABLE} AND m.due <= ?{held} "
        f"ORDER BY m.due, m.id LIMIT ?{tx.locking('r', skip=True)}",
        *(channel, priority, by, *holds, limit),
    )
    if not rows:
        return [], {}
    # Read again, now that the locks are held: another worker may just have taken some.
    found = messages.with_ids(tx, [row[0] for row in rows])
    due = [each for each in found if each.due is not None and each.due <= by and each.state != "queued"]
    due = [each for each in due if hold in (None, each.hold)]
    due.sort(key=lambda each: (each.due, each.id))
    return due, {id: recipients.from_row(id, profile) for id, profile in {row[1:] for row in rows}}


def busy(tx: Transaction, channel: str, ids: Collection[str]) -> set[str]:
    """The recipients who have a message in flight that their next must wait for."""
    sql = f"SELECT recipient FROM tactful_messages WHERE recipient IN ? AND channel = ? AND {_LEADING}"
    return set(tx.column(sql, list(ids), channel)) if ids else set()


def with_due_messages(tx: Transaction, channel: str, ids: Collection[str], now: float) -> set[str]:
    # `coalesce` keeps the planner off the index by due time, where the whole backlog would be read.
    sql = (
        "SELECT DISTINCT recipient FROM tactful_messages "
        "WHERE recipient IN ? AND state = 'waiting' AND channel = ? AND coalesce(due, 0) <= ?"
    )
    return set(tx.column(sql, list(ids), channel, now)) if ids else set()


def advance_lines(tx: Transaction, channel: str, ids: Collection[str]) -> None:
    """Lets the oldest queued message of each recipient come forward, where none is in flight."""
    line = "FROM tactful_messages WHERE recipient = r.id AND channel = ?"
    heads = tx.column(
        f"SELECT (SELECT id {line} AND state = 'queued' ORDER BY oldest, id LIMIT 1) FROM tactful_recipients r "
        f"WHERE r.id IN ? AND EXISTS (SELECT 1 {line} AND state = 'queued') "
        f"AND NOT EXISTS (SELECT 1 {line} AND {_LEADING})",
        *(channel, list(ids), channel, channel),
    )
    if heads:
        tx.run("UPDATE tactful_messages SET state = 'waiting' WHERE id IN ?", heads)


def hurry_retries(tx: Transaction, channel: str, now: float) -> None:
    """Takes no recipient's lock: it only brings a time forward, and the claim decides again."""
    for priority in (URGENT, NORMAL):
        tx.run(
            "UPDATE tactful_messages SET due = ?, not_before = ? WHERE id IN (SELECT id FROM tactful_messages m "
            f"WHERE {_CLAIMABLE} AND m.due > ? AND m.hold = 'retry'{tx.locking('m', skip=True)})",
            *(now, now, channel, priority, now),
        )


def lock_rate(tx: Transaction, channel: str) -> float:
    """When the channel may next send, by its `rate`."""
    tx.lock(f"rate {channel}")
    return float(tx.value("SELECT next_free FROM tactful_rates WHERE channel = ?", channel) or 0.0)


def save_rate(tx: Transaction, channel: str, next_free: float) -> None:
    upsert = "(channel) DO UPDATE SET next_free = excluded.next_free"
    tx.insert("tactful_rates", "channel, next_free", [(channel, next_free)], upsert)
