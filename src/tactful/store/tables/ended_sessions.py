"""Console sessions that were signed out of, kept among the named values until they would have expired."""

from tactful.store.drivers.transaction import Transaction
from tactful.store.tables import meta

_PREFIX = "ended session "


def add(tx: Transaction, id: str, expires_at: float, now: float) -> None:
    kept = tx.rows("SELECT name, value FROM tactful_meta WHERE name LIKE ?", f"{_PREFIX}%")
    tx.delete("tactful_meta", "name", [(name,) for name, expiry in kept if float(expiry) < now])
    meta.put(tx, _PREFIX + id, str(expires_at))


def has(tx: Transaction, id: str) -> bool:
    return meta.get(tx, _PREFIX + id) is not None
