"""Finding the messages that are due, and keeping each recipient's first attempts in line."""

from collections.abc import Collection
from typing import NamedTuple

from tactful.model.priority import NORMAL
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables.jobs import CLAIMABLE

# A first attempt that is not urgent is what the recipient's other messages wait behind.
_IN_LINE = f"FROM tactful_queue WHERE recipient = people.id AND channel = ? AND priority + 0 >= {NORMAL}"
# The subquery hides the state from the planner, which would walk all of the channel's leases for each person.
_LEADING = f"SELECT 1 {_IN_LINE} AND state = (SELECT 'sending') AND log IS NULL"


class Line(NamedTuple):
    """One recipient's first attempts on one channel."""

    is_busy: bool  # one is in flight
    oldest_due: int | None


def lock_due(tx: Transaction, channel: str, priority: int, by: float, limit: int) -> list[int]:
    condition = f"{CLAIMABLE} AND q.channel = ? AND q.priority = ? AND q.due <= ? ORDER BY q.due, q.id"
    return _lock(tx, condition, channel, priority, by, limit)


def lock_lapsed(tx: Transaction, channel: str, now: float) -> list[int]:
    """Finds one message whose worker never reported back, and locks its recipient."""
    return _lock(tx, "q.state = 'sending' AND q.channel = ? AND q.due <= ? ORDER BY q.due", channel, now, 1)


def lock_retries(tx: Transaction, channel: str, priority: int, limit: int) -> list[int]:
    """Messages that wait for their time on the retry list."""
    condition = f"{CLAIMABLE} AND q.channel = ? AND q.priority = ? AND q.hold = 'retry' ORDER BY q.due, q.id"
    return _lock(tx, condition, channel, priority, limit)


def _lock(tx: Transaction, condition: str, *values: object) -> list[int]:
    """Locks their recipients, and passes over those that another transaction holds."""
    clause = tx.locking("r", skip=True)
    join = clause and " JOIN tactful_recipients r ON r.id = q.recipient"
    return tx.column(f"SELECT q.id FROM tactful_queue q{join} WHERE {condition} LIMIT ?{clause}", *values)


def lines_of(tx: Transaction, channel: str, recipients: Collection[str], now: float) -> dict[str, Line]:
    """Returns the lines that have a first attempt due or in flight. The cost is the same however long a line is."""
    oldest_due = f"SELECT id {_IN_LINE} AND state = 'waiting' AND due + 0 <= ? ORDER BY oldest, id LIMIT 1"
    sql = (
        f"SELECT people.id, EXISTS ({_LEADING}), ({oldest_due}) FROM {tx.listed('people', 'id')} "
        "WHERE (SELECT 1 FROM tactful_queue WHERE recipient = people.id AND channel = ? LIMIT 1) = 1"
    )
    rows = tx.rows(sql, channel, channel, now, list(recipients), channel) if recipients else []
    return {id: Line(bool(is_busy), oldest) for id, is_busy, oldest in rows if is_busy or oldest}


def advance(tx: Transaction, channel: str, recipients: Collection[str], now: float) -> None:
    """Lets the oldest queued message of each recipient come forward, where none is in flight.

    It is due from now, and so takes its turn behind other people's messages.
    """
    head = f"SELECT id {_IN_LINE} AND state = 'queued' ORDER BY oldest, id LIMIT 1"
    sql = f"SELECT ({head}) FROM {tx.listed('people', 'id')} WHERE ({head}) IS NOT NULL AND NOT EXISTS ({_LEADING})"
    has_any = tx.value("SELECT 1 FROM tactful_queue WHERE state = 'queued' AND channel = ? LIMIT 1", channel)
    if has_any and (heads := tx.column(sql, channel, list(recipients), channel, channel)):
        tx.run("UPDATE tactful_queue SET state = 'waiting', due = ? WHERE id IN ?", now, heads)
