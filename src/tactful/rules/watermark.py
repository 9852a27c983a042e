"""Which items of a polled feed are news."""

from collections.abc import Container
from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from tactful.model.calls.events import FeedItem
from tactful.model.errors import InvalidInput

_YEAR = 366 * 86400
_MOST_FAR_AHEAD = 1000


class Watermark(Struct, frozen=True):
    """How far a feed has come. With no position, every call so far was empty."""

    kind: str | None = None
    position: Decimal | None = None
    keys: frozenset[str] = frozenset()  # seen at the position
    start: Decimal | None = None  # its first position; what lies at or before it is history
    # The items dated more than a year ahead that have been seen, each as its position and key.
    far_ahead: tuple[str, ...] = ()


class Poll(NamedTuple):
    """What one look at a feed comes to."""

    news: list[FeedItem]  # oldest first
    watermark: Watermark
    keys: set[str]  # to remember, so that their items never count as late arrivals


def is_far_ahead(item: FeedItem, now: float) -> bool:
    return item.position.kind == "time" and item.position.value > now + _YEAR


def advance(mark: Watermark | None, items: list[FeedItem], seen: Container[str], now: float) -> Poll:
    """`None` is a feed's first call. `seen` has the keys that the feed has seen before."""
    if not items:
        return Poll([], mark or Watermark(), set())
    before = mark or Watermark()
    kind = before.kind or items[0].position.kind
    for index, item in enumerate(items):
        if item.position.kind != kind:
            cause = f"is a {item.position.kind}, but this feed's positions are {kind}s"
            raise InvalidInput(cause, f"items[{index}].position")
    items = _once_each(sorted(items, key=lambda item: item.position.value))
    far = [item for item in items if is_far_ahead(item, now)]
    near = items[: len(items) - len(far)]
    news = [item for item in (*_near_news(before, near, seen), *far) if _label(item) not in before.far_ahead]
    far_ahead = tuple(dict.fromkeys([*before.far_ahead, *map(_label, far)]))[-_MOST_FAR_AHEAD:]
    position, keys = before.position, before.keys
    if near and (position is None or near[-1].position.value >= position):
        keys = keys if near[-1].position.value == position else frozenset()
        position = near[-1].position.value
        keys |= {item.key for item in near if item.key and item.position.value == position}
    start = next((each for each in (before.start, before.position, position) if each is not None), None)
    remembered = {item.key for item in items if item.key} | before.keys
    return Poll(news if mark else [], Watermark(kind, position, keys, start, far_ahead), remembered)


def _near_news(mark: Watermark, items: list[FeedItem], seen: Container[str]) -> list[FeedItem]:
    if mark.position is None:
        return [item for item in items if item.position == items[-1].position]
    start = mark.position if mark.start is None else mark.start
    news, keys = [], set()
    for item in reversed(items):
        value, key = item.position.value, item.key
        is_late = key is not None and start < value < mark.position and key not in seen and key not in keys
        if value > mark.position or is_late or (value == mark.position and key and key not in mark.keys):
            news.append(item)
        keys.add(key)
    return news[::-1]


def _label(item: FeedItem) -> str:
    return f"{item.position.value} {item.key or ''}"


def _once_each(items: list[FeedItem]) -> list[FeedItem]:
    # Overlapping pages of a source repeat items. Without a key, nothing says that two are the same.
    return list({(item.position, item.key or index): item for index, item in enumerate(items)}.values())
