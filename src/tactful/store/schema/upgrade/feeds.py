"""Feeds' watermarks. One with no `start` starts at its position, so only a stuck one changes."""

import time
from decimal import Decimal

import msgspec

from tactful.model.tenant import NO_TENANT
from tactful.rules.watermark import Watermark
from tactful.store.drivers.transaction import Transaction, to_json
from tactful.store.schema import bulk
from tactful.store.schema.upgrade.events import normal_topic

_YEAR = 366 * 86400


def copy(tx: Transaction) -> None:
    last_event_at = tx.value("SELECT created_at FROM tactful_events ORDER BY id DESC LIMIT 1") or time.time()
    # Of two spellings of one name, the watermark of the normal one stands.
    upsert = "(tenant, name) DO UPDATE SET watermark = excluded.watermark"
    for rows in bulk.pages(tx, "SELECT name, watermark FROM tactful_old_feeds"):
        for name, document in rows:
            mark = _unstuck(msgspec.json.decode(document, type=Watermark), last_event_at)
            conflict = upsert if normal_topic(name) == name else "DO NOTHING"
            tx.insert(
                "tactful_feeds", "tenant, name, watermark", [(NO_TENANT, normal_topic(name), to_json(mark))], conflict
            )


def _unstuck(mark: Watermark, last_event_at: float) -> Watermark:
    """An item dated over a year ahead had silenced its feed, which goes on from the last event of any kind."""
    if mark.kind != "time" or mark.position is None or mark.position <= max(last_event_at, time.time()) + _YEAR:
        return mark
    announced = tuple(f"{mark.position} {key}" for key in ("", *sorted(mark.keys)))
    return Watermark("time", Decimal(str(last_event_at)), far_ahead=announced)
