"""What a recipient has been told of, as their notifications show."""

from tactful.store.drivers.transaction import Transaction


def anything(tx: Transaction, recipient: str) -> bool:
    return bool(tx.rows("SELECT 1 FROM tactful_notifications WHERE recipient = ? LIMIT 1", recipient))


def topics_by_thread(tx: Transaction, recipient: str, tenant: str, threads: list[str]) -> dict[str, list[str]]:
    """Under which topics they have heard of each of a tenant's threads."""
    found: dict[str, list[str]] = {}
    sql = (
        "SELECT DISTINCT n.thread, e.topic FROM tactful_notifications n JOIN tactful_events e ON e.id = n.event "
        "WHERE n.recipient = ? AND n.tenant = ? AND n.thread IN ?"
    )
    for thread, topic in tx.rows(sql, recipient, tenant, threads) if threads else ():
        found.setdefault(thread, []).append(topic)
    return found
