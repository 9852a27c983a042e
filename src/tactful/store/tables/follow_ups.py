"""What calls in callers' own transactions have left for after their commit."""

from tactful.store.drivers.transaction import Transaction

ANY = "(SELECT 1 FROM tactful_follow_ups LIMIT 1)"


def add(tx: Transaction, document: str) -> None:
    tx.run("INSERT INTO tactful_follow_ups (document) VALUES (?)", document)


def exist(tx: Transaction) -> bool:
    return bool(tx.value(f"SELECT {ANY}"))


def take_first(tx: Transaction) -> str | None:
    """Waits for whoever is carrying one out, so that nobody goes on before that is done."""
    tx.lock("follow-ups")
    sql = "DELETE FROM tactful_follow_ups WHERE id = (SELECT min(id) FROM tactful_follow_ups) RETURNING document"
    document: str | None = tx.value(sql)
    return document
