"""Each feed's watermark."""

import msgspec

from tactful.rules.watermark import Watermark
from tactful.store.drivers.transaction import Transaction, to_json


def lock(tx: Transaction, name: str) -> Watermark | None:
    tx.lock(f"feed {name}")
    document = tx.value("SELECT watermark FROM tactful_feeds WHERE name = ?", name)
    return msgspec.json.decode(document, type=Watermark) if document else None


def save(tx: Transaction, name: str, watermark: Watermark) -> None:
    upsert = "(name) DO UPDATE SET watermark = excluded.watermark"
    tx.insert("tactful_feeds", "name, watermark", [(name, to_json(watermark))], upsert)
