"""Each feed's watermark, and the keys that it has seen."""

from collections.abc import Collection
from decimal import Decimal

import msgspec

from tactful.rules.watermark import Watermark
from tactful.store.drivers.transaction import Row, Transaction, to_json

NOWHERE = Decimal("-Infinity")  # lies before every position


def watermark(tx: Transaction, tenant: str, name: str) -> Watermark | None:
    document = tx.value("SELECT watermark FROM tactful_feeds WHERE tenant = ? AND name = ?", tenant, name)
    return msgspec.json.decode(document, type=Watermark) if document else None


def lock(tx: Transaction, tenant: str, name: str) -> Watermark | None:
    tx.lock(f"feed {tenant} {name}")
    return watermark(tx, tenant, name)


def save(tx: Transaction, tenant: str, name: str, mark: Watermark) -> None:
    upsert = "(tenant, name) DO UPDATE SET watermark = excluded.watermark"
    tx.insert("tactful_feeds", "tenant, name, watermark", [(tenant, name, to_json(mark))], upsert)


def seen_among(tx: Transaction, tenant: str, name: str, keys: Collection[str]) -> dict[str, Decimal]:
    """Each with the position that the feed had reached when the key was noted."""
    sql = "SELECT key, reached FROM tactful_feed_keys WHERE tenant = ? AND feed = ? AND key IN ?"
    return _by_key(tx.rows(sql, tenant, name, list(keys))) if keys else {}


def note_seen(tx: Transaction, tenant: str, name: str, keys: Collection[str], mark: Watermark, now: float) -> None:
    rows = [(tenant, name, key, now, str(NOWHERE if mark.position is None else mark.position)) for key in sorted(keys)]
    upsert = "(tenant, feed, key) DO UPDATE SET at = excluded.at, reached = excluded.reached"
    tx.insert("tactful_feed_keys", "tenant, feed, key, at, reached", rows, upsert)


def forget_seen(tx: Transaction, tenant: str, name: str, before: float, limit: int) -> Decimal:
    """Deletes the oldest keys that were noted before that time, and returns the furthest position among them."""
    sql = "SELECT key, reached FROM tactful_feed_keys WHERE tenant = ? AND feed = ? AND at < ? ORDER BY at LIMIT ?"
    old = _by_key(tx.rows(sql, tenant, name, before, limit))
    tx.delete("tactful_feed_keys", "tenant, feed, key", [(tenant, name, key) for key in old])
    return max(old.values(), default=NOWHERE)


def _by_key(rows: list[Row]) -> dict[str, Decimal]:
    return {key: Decimal(reached) for key, reached in rows}
