"""The queue of what is still to fan out. A trigger fills it as events are accepted."""

from typing import NamedTuple

from tactful.model.event import BULK, NORMAL, PRIORITIES, Event
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables.events import PENDING_OF_EVENT


class Target(NamedTuple):
    """An id or a group that an event has yet to reach."""

    priority: int
    at: float
    event: str
    target: str
    weight: int
    is_first: int
    reached: str | None


INDEXED = "target <> ''"  # admits the index by target
_KEY = "priority, at, event, target"
_SELECT = f"SELECT {', '.join(Target._fields)} FROM tactful_pending"

EARLIEST = [f"(SELECT at FROM tactful_pending WHERE priority = {each} ORDER BY at LIMIT 1)" for each in PRIORITIES]


def lock(tx: Transaction, *, wait: bool = True) -> bool:
    """One fan-out at a time keeps events in order, and lets a cancel be final."""
    return tx.lock("fan-out", wait=wait)


def due(tx: Transaction, priority: int, now: float, limit: int) -> list[Target]:
    sql = f"{_SELECT} WHERE priority = ? AND at <= ? ORDER BY at, event, target LIMIT ?"
    return list(map(Target._make, tx.rows(sql, priority, now, limit)))


def aimed_at(tx: Transaction, names: list[str], ready_by: float) -> list[Target]:
    """Oldest first."""
    rows = tx.rows(f"{_SELECT} WHERE {INDEXED} AND target IN ? AND ready_at <= ?", names, ready_by)
    return sorted(map(Target._make, rows), key=lambda target: (target.at, target.event))


def next_aimed_at(tx: Transaction, name: str, limit: int) -> list[str]:
    """The ids of the next events, scheduled ones too."""
    sql = f"SELECT event FROM tactful_pending WHERE {INDEXED} AND target = ? ORDER BY priority, at, event LIMIT ?"
    return tx.column(sql, name, limit)


def of_event(tx: Transaction, event: Event) -> list[Target]:
    return list(map(Target._make, tx.rows(f"{_SELECT} WHERE {PENDING_OF_EVENT}", event.at, event.id)))


def remove(tx: Transaction, targets: list[Target]) -> None:
    tx.delete("tactful_pending", _KEY, [target[:4] for target in targets])


def note_progress(tx: Transaction, target: Target, reached: str) -> None:
    """The rest of a large group gives way to the events behind it."""
    tx.run(
        "UPDATE tactful_pending SET reached = ?, is_first = 0, priority = ? "
        "WHERE priority = ? AND at = ? AND event = ? AND target = ?",
        reached,
        BULK if target.priority == NORMAL else target.priority,
        *target[:4],
    )


def still_there(tx: Transaction, targets: list[Target]) -> dict[tuple[str, str], Target]:
    """Those not yet fanned out, as they are now, by event and target."""
    rows = tx.rows(
        f"{_SELECT} WHERE {INDEXED} AND target IN ? AND priority IN {PRIORITIES} AND at BETWEEN ? AND ?",
        list({target.target for target in targets}),
        min(target.at for target in targets),
        max(target.at for target in targets),
    )
    return {(target.event, target.target): target for target in map(Target._make, rows)}
