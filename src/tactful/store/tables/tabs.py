"""Open pages. Whoever adds, changes or removes one holds its recipient's lock."""

from collections.abc import Collection

from tactful.store.drivers.transaction import Transaction

# A recipient's id and a tab's.
TabKey = tuple[str, str]

_KEYS = "recipient, id"


def put(tx: Transaction, tabs: dict[TabKey, bool], expires_at: float) -> None:
    tx.delete("tactful_tabs", _KEYS, list(tabs))
    rows = [(*key, int(visible), expires_at) for key, visible in tabs.items()]
    tx.insert("tactful_tabs", f"{_KEYS}, visible, expires_at", rows)


def set_visible(tx: Transaction, key: TabKey, visible: bool) -> bool:
    return bool(tx.update("tactful_tabs", "visible", _KEYS, [(int(visible), *key)]))


def set_expiry(tx: Transaction, keys: Collection[TabKey], expires_at: float) -> int:
    return tx.update("tactful_tabs", "expires_at", _KEYS, [(expires_at, *key) for key in keys])


def of_recipients(tx: Transaction, ids: Collection[str]) -> dict[TabKey, bool]:
    rows = tx.rows(f"SELECT {_KEYS}, visible FROM tactful_tabs WHERE recipient IN ?", list(ids))
    return {(recipient, id): bool(visible) for recipient, id, visible in rows}


def with_expired(tx: Transaction, now: float, limit: int) -> list[str]:
    return tx.column("SELECT DISTINCT recipient FROM tactful_tabs WHERE expires_at <= ? LIMIT ?", now, limit)


def remove_expired(tx: Transaction, ids: list[str], now: float) -> None:
    tx.run("DELETE FROM tactful_tabs WHERE recipient IN ? AND expires_at <= ?", ids, now)
