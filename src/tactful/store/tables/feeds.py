"""Each feed's watermark, and the keys that it has seen."""

from collections.abc import Collection

import msgspec

from tactful.rules.watermark import Watermark
from tactful.store.drivers.transaction import Transaction, to_json


def watermark(tx: Transaction, tenant: str, name: str) -> Watermark | None:
    document = tx.value("SELECT watermark FROM tactful_feeds WHERE tenant = ? AND name = ?", tenant, name)
    return msgspec.json.decode(document, type=Watermark) if document else None


def lock(tx: Transaction, tenant: str, name: str) -> Watermark | None:
    tx.lock(f"feed {tenant} {name}")
    return watermark(tx, tenant, name)


def save(tx: Transaction, tenant: str, name: str, mark: Watermark) -> None:
    upsert = "(tenant, name) DO UPDATE SET watermark = excluded.watermark"
    tx.insert("tactful_feeds", "tenant, name, watermark", [(tenant, name, to_json(mark))], upsert)


def seen_among(tx: Transaction, tenant: str, name: str, keys: Collection[str]) -> set[str]:
    sql = "SELECT key FROM tactful_feed_keys WHERE tenant = ? AND feed = ? AND key IN ?"
    return set(tx.column(sql, tenant, name, list(keys))) if keys else set()


def note_seen(tx: Transaction, tenant: str, name: str, keys: Collection[str]) -> None:
    tx.insert("tactful_feed_keys", "tenant, feed, key", [(tenant, name, key) for key in sorted(keys)], "DO NOTHING")
