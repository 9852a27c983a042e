"""The ids of providers' callbacks, kept so that a repeat changes nothing."""

from collections.abc import Collection, Mapping

from tactful.store.drivers.transaction import Transaction


def lock_and_find(tx: Transaction, ids: Collection[str]) -> set[str]:
    """Returns the ids that are known. The lock keeps another server from taking the same callback meanwhile."""
    if not ids:
        return set()
    tx.lock("callbacks")
    return set(tx.column("SELECT id FROM tactful_callbacks WHERE id IN ?", list(ids)))


def add(tx: Transaction, expiries: Mapping[str, float]) -> None:
    tx.insert("tactful_callbacks", "id, expires_at", sorted(expiries.items()))
