"""The routing rules that processes have run with."""

from typing import NamedTuple

from tactful.store.drivers.transaction import Transaction


class Known(NamedTuple):
    """A stored configuration, without its document."""

    id: int
    loaded_at: float
    worked_at: float | None


def add(tx: Transaction, id: int, loaded_at: float, document: str) -> None:
    if not tx.value("SELECT 1 FROM tactful_configurations WHERE id = ?", id):
        tx.insert("tactful_configurations", "id, loaded_at, document", [(id, loaded_at, document)], "DO NOTHING")


def note_worker(tx: Transaction, id: int, now: float) -> None:
    tx.run("UPDATE tactful_configurations SET worked_at = ? WHERE id = ?", now, id)


def known(tx: Transaction) -> dict[int, Known]:
    rows = tx.rows("SELECT id, loaded_at, worked_at FROM tactful_configurations")
    return {each.id: each for each in map(Known._make, rows)}


def document(tx: Transaction, id: int) -> str:
    return str(tx.value("SELECT document FROM tactful_configurations WHERE id = ?", id))
