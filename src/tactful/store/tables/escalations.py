"""Which events carry their thread's escalation: the one that has it now, and scheduled ones that will take it over."""

from collections.abc import Collection
from typing import NamedTuple

from tactful.model.ids import key_of
from tactful.store.drivers.transaction import Transaction
from tactful.store.tables.notifications import Box

# A tenant, and a thread of theirs.
Thread = tuple[str, str]

_LOCKS = 64


class Carrier(NamedTuple):
    """An event that carries its thread's escalation, with the time and the id of the event that started it."""

    event: int
    thread_key: int
    started_at: float
    started_by: int


_COLUMNS = ", ".join(Carrier._fields)


def lock(tx: Transaction, threads: Collection[Thread]) -> list[Carrier]:
    """Locks the threads' escalations, which comes after the fan-out lock and before recipients'."""
    keys = [key_of(*thread) for thread in threads]
    tx.lock_shards("escalations", {key % _LOCKS for key in keys})
    return list(map(Carrier._make, tx.rows(f"SELECT {_COLUMNS} FROM tactful_escalations WHERE thread_key IN ?", keys)))


def replace(tx: Transaction, before: list[Carrier], after: list[Carrier]) -> None:
    tx.delete("tactful_escalations", "event", [(each.event,) for each in before])
    tx.insert("tactful_escalations", _COLUMNS, after)


def last_acknowledged(tx: Transaction, threads: Collection[Thread], since: int) -> dict[Thread, int]:
    """Returns each thread's newest acknowledged event, if its id is larger than `since`."""
    sql = (
        "SELECT tenant, thread, max(id) FROM tactful_events WHERE thread IN ? AND tenant IN ? AND id > ? "
        "AND acknowledged_at >= at GROUP BY tenant, thread"
    )
    tenants, names = ({thread[part] for thread in threads} for part in (0, 1))
    return {(tenant, thread): id for tenant, thread, id in tx.rows(sql, list(names), list(tenants), since)}


def told_of(tx: Transaction, events: list[int]) -> set[str]:
    """Returns the people who have a notification of one of these events, unless it was cancelled."""
    sql = f"SELECT recipient FROM tactful_notifications WHERE event IN ? AND box + 0 <> {Box.VOID}"
    return set(tx.column(sql, events))
