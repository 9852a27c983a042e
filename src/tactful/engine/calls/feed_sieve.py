"""Reading a feed of any length, and keeping only the items that can matter."""

from collections.abc import Iterable

from tactful.engine.core import Engine
from tactful.model.calls.events import FeedItem
from tactful.rules.watermark import Watermark
from tactful.store.tables import feeds


def sift(engine: Engine, feed: str, numbered: Iterable[tuple[int, FeedItem]]) -> list[tuple[int, FeedItem]]:
    """Those at or beyond the watermark, or the newest if there is none. No lock is held: a watermark only rises."""
    mark = engine.write(lambda work: feeds.lock(work.tx, feed)) or Watermark()
    kind, floor = mark.kind, mark.position
    kept: list[tuple[int, FeedItem]] = []
    for number, item in numbered:
        kind = kind or item.position.kind
        if item.position.kind != kind:  # cannot be compared, and `notify_new` says so
            return [*kept, (number, item)]
        if floor is None or (mark.position is None and item.position.value > floor):
            floor, kept = item.position.value, []
        if item.position.value >= floor:
            kept.append((number, item))
    return kept
