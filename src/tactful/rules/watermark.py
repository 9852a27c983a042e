"""Which items of a polled feed are news."""

from decimal import Decimal

from msgspec import Struct

from tactful.model.calls.events import FeedItem
from tactful.model.errors import InvalidInput


class Watermark(Struct, frozen=True):
    """With no position, every call so far was empty."""

    kind: str | None = None
    position: Decimal | None = None
    keys: frozenset[str] = frozenset()  # seen at the position


def advance(mark: Watermark | None, items: list[FeedItem]) -> tuple[list[FeedItem], Watermark]:
    """The items to announce, oldest first, and the next watermark. `None` is a feed's first call."""
    if not items:
        return [], mark or Watermark()
    kind = (mark and mark.kind) or items[0].position.kind
    for index, item in enumerate(items):
        if item.position.kind != kind:
            cause = f"is a {item.position.kind}, but this feed's positions are {kind}s"
            raise InvalidInput(cause, f"items[{index}].position")
    items = _once_each(sorted(items, key=lambda item: item.position.value))
    newest = [item for item in items if item.position == items[-1].position]
    reached = Watermark(kind, newest[0].position.value, frozenset(item.key for item in newest if item.key))
    if mark is None:
        return [], reached
    if mark.position is None:
        return newest, reached
    news = [
        item
        for item in items
        if item.position.value > mark.position
        or (item.position.value == mark.position and item.key and item.key not in mark.keys)
    ]
    if newest[0].position.value == mark.position:
        return news, Watermark(kind, mark.position, mark.keys | reached.keys)
    return news, reached if news else mark


def _once_each(items: list[FeedItem]) -> list[FeedItem]:
    # Overlapping pages of a source repeat items. Without a key, nothing says that two are the same.
    return list({(item.position, item.key or index): item for index, item in enumerate(items)}.values())
