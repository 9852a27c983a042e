"""Who is in which group."""

from tactful.store.drivers.transaction import Transaction


def members(tx: Transaction, name: str, after: str | None, limit: int) -> list[str]:
    sql = "SELECT recipient FROM tactful_memberships WHERE name = ? AND recipient > ? ORDER BY recipient LIMIT ?"
    return tx.column(sql, name, after or "", limit)


def of_recipients(tx: Transaction, ids: list[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {id: [] for id in ids}
    for id, name in sorted(tx.rows("SELECT recipient, name FROM tactful_memberships WHERE recipient IN ?", ids)):
        names[id].append(name)
    return names


def add(tx: Transaction, memberships: list[tuple[str, str]]) -> None:
    """Each is a group's name and a recipient."""
    tx.insert("tactful_memberships", "name, recipient", sorted(memberships), "DO NOTHING")


def remove(tx: Transaction, name: str, ids: list[str]) -> None:
    tx.run("DELETE FROM tactful_memberships WHERE name = ? AND recipient IN ?", name, ids)


def leave_all(tx: Transaction, ids: list[str]) -> None:
    if ids:
        tx.run("DELETE FROM tactful_memberships WHERE recipient IN ?", ids)
