"""Which rows nothing needs any more, and deleting them a page at a time."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from tactful.model.priority import PRIORITIES
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import meta, pending, recipients
from tactful.store.tables.notifications import Box

KEY_LIFE = 30 * 86400.0
_DEAD_WORKER_LIFE = 3600.0
_NEXT_SWEEP, _OWN_TERMS = "next sweep", "own terms"


class Term(NamedTuple):
    """How long the topics under one pattern are kept."""

    pattern: str
    keep: float
    keep_read: float  # no longer than `keep`


class Chore(NamedTuple):
    what: str
    row: str  # a table and its alias
    is_spent: str
    remove: Callable[[Transaction, list[Any]], dict[str, int]]
    # Ids grow with this time, so a walk can end at the first page that is too young.
    born: str = "0"
    before_all: int | str = ""
    lock: Callable[[Transaction, list[Any]], None] = lambda tx, ids: None
    at_once: int = 500


def _term(column: str) -> str:
    matches = "pattern IN (e.topic, substr(e.topic, 1, length(pattern) - 1) || '*')"
    return f"(SELECT {column} FROM terms WHERE {matches} ORDER BY place LIMIT 1)"


# While an event fans out, its notifications are what keeps anyone from being told twice.
_FANNED_OUT = (
    f"NOT EXISTS (SELECT 1 FROM tactful_pending p WHERE p.priority IN {PRIORITIES} AND p.at = e.at AND p.event = e.id)"
)
_ITS_MESSAGES = (
    "SELECT 1 FROM tactful_items i JOIN tactful_messages s ON s.id = i.message "
    "WHERE i.notification = n.id AND i.skip IS NULL"
)
_EXPIRED = (
    f"n.pinned = 0 AND EXISTS (SELECT 1 FROM tactful_events e WHERE e.id = n.event AND {_FANNED_OUT} "
    f"AND e.at <= $now - CASE WHEN n.read_at IS NULL THEN {_term('keep')} ELSE {_term('keep_read')} END) "
    f"AND NOT EXISTS ({_ITS_MESSAGES} AND s.state IN ('waiting', 'queued', 'sending'))"
)


def _none_left(condition: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM tactful_notifications n WHERE {condition} AND $stays)"


def _deleting(what: str) -> Callable[[Transaction, list[Any]], dict[str, int]]:
    return lambda tx, ids: {what: tx.run(f"DELETE FROM tactful_{what} WHERE id IN ?", ids)}


def _lock_notifications(tx: Transaction, ids: list[int]) -> None:
    recipients.lock(tx, set(tx.column("SELECT recipient FROM tactful_notifications WHERE id IN ?", ids)))
    # `retry` revives failed messages without their recipients' locks.
    sql = "SELECT id FROM tactful_messages m WHERE id IN ? AND state = 'failed' ORDER BY id"
    tx.rows(
        sql + tx.locking("m"), list(set(tx.column("SELECT message FROM tactful_items WHERE notification IN ?", ids)))
    )


def _remove_notifications(tx: Transaction, ids: list[int]) -> dict[str, int]:
    gone = tx.rows("DELETE FROM tactful_notifications WHERE id IN ? RETURNING recipient, shelf", ids)
    recipients.note_inbox_change(tx, {recipient for recipient, shelf in gone if shelf != Box.VOID})
    items = tx.rows("DELETE FROM tactful_items WHERE notification IN ? RETURNING message, skip", ids)
    emptied = tx.run(
        "DELETE FROM tactful_messages AS m WHERE id IN ? "
        "AND NOT EXISTS (SELECT 1 FROM tactful_items WHERE message = m.id)",
        list({message for message, _ in items}),
    )
    # What `retry` could still resend of a failed message is what is left of it.
    taken = Counter(message for message, skip in items if skip is None)
    failed = tx.rows("SELECT id, count FROM tactful_messages WHERE id IN ? AND state = 'failed'", list(taken))
    left = [(count - taken[id], "failed" if count > taken[id] else "skipped", id) for id, count in failed]
    tx.update("tactful_messages", "count, state", "id", left)
    return {"notifications": len(gone), "messages": emptied}


def _remove_attachments(tx: Transaction, ids: list[str]) -> dict[str, int]:
    return {"attachments": tx.run("UPDATE tactful_events SET attachments = NULL WHERE id IN ?", ids)}


def _lock_recipients(tx: Transaction, ids: list[str]) -> None:
    pending.lock(tx)
    recipients.lock(tx, ids)


CHORES = (
    Chore(
        "attachments",
        "tactful_events e",
        f"e.attachments IS NOT NULL AND {_FANNED_OUT} AND NOT EXISTS (SELECT 1 FROM tactful_notifications n "
        f"WHERE n.event = e.id AND EXISTS ({_ITS_MESSAGES} AND s.state NOT IN ('sent', 'skipped')))",
        _remove_attachments,
        at_once=10,
    ),
    Chore(
        "notifications",
        "tactful_notifications n",
        _EXPIRED,
        _remove_notifications,
        born="coalesce((SELECT at FROM tactful_events WHERE id = n.event), 0)",
        before_all=0,
        lock=_lock_notifications,
    ),
    Chore(
        "messages",
        "tactful_messages m",
        "m.finished_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tactful_items own "
        "JOIN tactful_notifications n ON n.id = own.notification WHERE own.message = m.id AND $stays)",
        _deleting("messages"),
        born="oldest",
        before_all=0,
    ),
    Chore(
        "events",
        "tactful_events e",
        f"e.at <= $now - {_term('keep_read')} AND (e.key IS NULL OR e.key_slot <> '' OR e.at <= $now - {KEY_LIFE}) "
        f"AND {_FANNED_OUT} AND {_none_left('n.event = e.id')}",
        _deleting("events"),
        born="created_at",
    ),
    Chore(
        "recipients",
        "tactful_recipients r",
        # Every unsent message has a notification that stays, and so keeps the row that its claim locks.
        f"r.profile IS NULL AND {_none_left('n.recipient = r.id')} "
        "AND NOT EXISTS (SELECT 1 FROM tactful_tabs WHERE recipient = r.id)",
        _deleting("recipients"),
        lock=_lock_recipients,
    ),
    Chore("tasks", "tactful_tasks t", f"t.finished_at <= $now - {KEY_LIFE}", _deleting("tasks")),
    Chore("workers", "tactful_workers w", f"w.seen_at <= $now - {_DEAD_WORKER_LIFE}", _deleting("workers")),
)


def page(tx: Transaction, chore: Chore, after: object, limit: int) -> list[tuple[Any, float]]:
    """The next ids, each with the time of its birth."""
    return tx.rows(f"SELECT id, {chore.born} FROM {chore.row} WHERE id > ? ORDER BY id LIMIT ?", after, limit)


def spent(tx: Transaction, chore: Chore, ids: list[Any], terms: list[Term], now: float, dry_run: bool) -> list[Any]:
    """`terms` has the most specific first. A dry run sees expired notifications as deleted already."""
    condition = chore.is_spent.replace("$stays", f"NOT ({_EXPIRED})" if dry_run else "TRUE").replace("$now", repr(now))
    places = ", ".join(f"({place}, ?, ?, ?)" for place in range(len(terms)))
    return tx.column(
        f"WITH terms (place, pattern, keep, keep_read) AS (VALUES {places}) "
        f"SELECT id FROM {chore.row} WHERE id IN ? AND {condition}",
        *(value for term in terms for value in term),
        ids,
    )


def note_own_terms(tx: Transaction) -> None:
    meta.keep(tx, _OWN_TERMS, "yes")


def has_own_terms(tx: Transaction) -> bool:
    return meta.get(tx, _OWN_TERMS) is not None


def next_sweep(tx: Transaction) -> float:
    return float(meta.get(tx, _NEXT_SWEEP) or 0)


def put_off_sweep(tx: Transaction, until: float) -> None:
    meta.put(tx, _NEXT_SWEEP, repr(until))
