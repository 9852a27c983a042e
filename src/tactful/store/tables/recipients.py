"""Each person's passing state, and the lock that whoever changes their notifications or messages must hold.

Locks are taken in one order: a profile, the fan-out lock, recipients by id, and only then what is theirs.
"""

from collections.abc import Collection, Iterable

from tactful.model.recipient import Recipient
from tactful.model.words import Presence
from tactful.store.drivers.transaction import Transaction


def lock(tx: Transaction, ids: Collection[str]) -> None:
    """An unknown id gets a bare row to hold its lock. SQLite has one writer at a time, and needs neither."""
    if not (clause := tx.locking("r")):
        return
    missing = sorted(ids)
    while missing:
        locked = set(tx.column(f"SELECT id FROM tactful_recipients r WHERE id IN ? ORDER BY id{clause}", missing))
        missing = [id for id in missing if id not in locked]
        if tx.insert("tactful_recipients", "id", [(id,) for id in missing], "DO NOTHING") == len(missing):
            return


def lock_existing(tx: Transaction, ids: Collection[str], *, skip: bool = False) -> list[str]:
    """Leaves no row behind for someone who has been erased. With `skip`, it waits for nobody. Returns whom it got."""
    if not ids or not (clause := tx.locking("r", skip=skip)):
        return list(ids)
    return tx.column(f"SELECT id FROM tactful_recipients r WHERE id IN ? ORDER BY id{clause}", list(ids))


def lock_known(tx: Transaction, id: str) -> bool:
    """Locks without leaving a row behind. If it returns false, the person has no notification."""
    return bool(lock_existing(tx, [id]))


def presences(tx: Transaction, ids: list[str]) -> list[tuple[str, Presence, float]]:
    """People who have never had a presence are left out."""
    sql = "SELECT id, presence, presence_since FROM tactful_recipients WHERE id IN ? AND presence IS NOT NULL"
    return tx.rows(sql, ids)


def save_presence(tx: Transaction, people: Iterable[Recipient]) -> None:
    upsert = "(id) DO UPDATE SET presence = excluded.presence, presence_since = excluded.presence_since"
    rows = [(each.id, each.presence, each.presence_since) for each in people]
    tx.insert("tactful_recipients", "id, presence, presence_since", rows, upsert)


def note_inbox_change(tx: Transaction, ids: Collection[str]) -> None:
    upsert = "(id) DO UPDATE SET revision = coalesce(tactful_recipients.revision, 0) + 1"
    tx.insert("tactful_recipients", "id, revision", [(id, 1) for id in sorted(ids)], upsert)
